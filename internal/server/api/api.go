// Package api serves the routes of package wire. It says who may call what, and decides nothing else.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/server/lease"
	"github.com/billet/billet/internal/tenancy/wire"
)

// API is the HTTP face of a Manager.
type API struct {
	// Observe, if set before the first request, is told of each. A request for no route has an empty one.
	Observe func(route wire.Route, status int, took time.Duration)

	manager *lease.Manager
	limits  limits
	// evaluating bounds the memory that uploads take together.
	evaluating *semaphore.Weighted
}

// New returns the API of a manager.
func New(manager *lease.Manager) *API {
	return &API{manager: manager, evaluating: semaphore.NewWeighted(evaluationsAtOnce)}
}

// Handler serves every route.
func (a *API) Handler() http.Handler {
	// The two sets are apart because /tenancy/power/{mac} and /tenancy/{tenancy}/health overlap.
	inside := a.mux(a.insideEndpoints(), nil)
	outside := a.mux(a.outsideEndpoints(), a.unrouted(a.Endpoints()))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := inside.Handler(r); pattern != "" {
			inside.ServeHTTP(w, r)
		} else {
			outside.ServeHTTP(w, r)
		}
	})
}

// TenancyHandler serves only the routes that machines inside a tenancy may reach, to tenancies' tokens.
func (a *API) TenancyHandler() http.Handler {
	endpoints := a.insideEndpoints()
	for i, endpoint := range endpoints {
		endpoints[i] = endpoint.only(wire.TenancyToken)
	}
	return a.mux(endpoints, a.unrouted(endpoints))
}

func (a *API) mux(endpoints []Endpoint, otherwise http.Handler) *http.ServeMux {
	mux := http.NewServeMux()
	for _, endpoint := range endpoints {
		method, pattern := endpoint.Route.Split()
		mux.HandleFunc(method+" "+wire.Base+pattern, func(w http.ResponseWriter, r *http.Request) {
			a.answer(w, r, endpoint.Route, func(c *call) (any, error) { return a.serve(c, endpoint) })
		})
	}
	if otherwise != nil {
		mux.Handle("/", otherwise)
	}
	return mux
}

// unrouted refuses in the API's own form, where ServeMux would use plain text.
func (a *API) unrouted(endpoints []Endpoint) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.answer(w, r, "", func(*call) (any, error) {
			var allowed []string
			for _, endpoint := range endpoints {
				if method, pattern := endpoint.Route.Split(); fits(wire.Base+pattern, r.URL.Path) && !slices.Contains(allowed, method) {
					allowed = append(allowed, method)
				}
			}
			if allowed == nil {
				return nil, wire.Refuse(http.StatusNotFound, "there is no such route")
			}
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			return nil, wire.Refuse(http.StatusMethodNotAllowed, "this route takes only %s", strings.Join(allowed, ", "))
		})
	})
}

func fits(pattern, path string) bool {
	return slices.EqualFunc(strings.Split(pattern, "/"), strings.Split(path, "/"), func(want, got string) bool {
		return want == got || (strings.HasPrefix(want, "{") && got != "")
	})
}

// call is one request.
type call struct {
	*http.Request
	ctx      context.Context
	caller   lease.Caller
	warnings diag.List
}

func (a *API) serve(c *call, endpoint Endpoint) (any, error) {
	if err := a.identify(c); err != nil {
		return nil, err
	}
	if !slices.Contains(endpoint.Callers, c.caller.Kind) {
		return nil, wire.Refuse(http.StatusForbidden, "this needs the token of a %s, not of a %s", strings.Join(endpoint.Callers, " or "), c.caller.Kind)
	}
	return endpoint.serve(c)
}

// identify finds the caller, and holds all but the superadministrator to the rate limit.
func (a *API) identify(c *call) error {
	var err error = wire.Refuse(http.StatusUnauthorized, "send a token in the header Authorization: Bearer TOKEN")
	if words := strings.Fields(c.Header.Get("Authorization")); len(words) > 1 && strings.EqualFold(words[0], "Bearer") {
		c.caller, err = a.manager.Authenticate(c.ctx, strings.Join(words[1:], " "))
	}
	switch {
	case err != nil && !a.limits.allow(host(c.RemoteAddr)):
		return tooOften()
	case err == nil && c.caller.Kind != wire.AdminToken && !a.limits.allow(c.caller.Owner):
		return tooOften()
	}
	return err
}

func (a *API) answer(w http.ResponseWriter, r *http.Request, route wire.Route, serve func(*call) (any, error)) {
	started := time.Now()
	if r.Body == nil {
		r.Body = http.NoBody
	}
	r.Body = http.MaxBytesReader(w, r.Body, MaxBodyBytes)
	c := &call{Request: r, ctx: r.Context()}
	data, err := serve(c)
	status, body := http.StatusOK, any(wire.Reply[any]{Success: true, Data: data, Diagnostics: c.warnings})
	if err != nil {
		failure := a.failure(c, err)
		status, body = failure.Status, failure
	}
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	switch status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone
	if a.Observe != nil {
		a.Observe(route, status, time.Since(started))
	}
}

// failure takes any error that is not a refusal to be the database's.
func (a *API) failure(c *call, err error) *wire.Failure {
	if failure, refused := errors.AsType[*wire.Failure](err); refused {
		return failure
	}
	if c.ctx.Err() == nil {
		a.manager.Log.Error("the database failed", "route", c.Pattern, "error", err)
	}
	failure := wire.Refuse(http.StatusServiceUnavailable, "the server cannot use its database")
	if c.caller.Kind == wire.AdminToken {
		failure.Reason += ": " + err.Error()
	}
	return failure
}
