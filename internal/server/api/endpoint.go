package api

import (
	"reflect"
	"slices"

	"github.com/billet/billet/internal/tenancy/wire"
)

// Endpoint is a route with all that is needed to serve it and to document it.
type Endpoint struct {
	Route   wire.Route
	Summary string
	// Callers are the kinds of token that it takes.
	Callers []string
	Query   []string
	// Body and Data are the types of the request's JSON and the reply's data, or nil for none.
	Body, Data reflect.Type
	// Upload says that it takes a form with a tenancy file in place of the JSON.
	Upload bool

	serve func(*call) (any, error)
}

// Endpoints returns every endpoint.
func (a *API) Endpoints() []Endpoint { return slices.Concat(a.outsideEndpoints(), a.insideEndpoints()) }

// gives makes an endpoint that reads no body. Like the others, it is the superadministrator's alone until it says otherwise.
func gives[Data any](route wire.Route, summary string, serve func(*call) (Data, error)) Endpoint {
	return Endpoint{
		Route: route, Summary: summary, Callers: []string{wire.AdminToken}, Data: reflect.TypeFor[Data](),
		serve: func(c *call) (any, error) { return serve(c) },
	}
}

// trades makes an endpoint that reads JSON.
func trades[Body, Data any](route wire.Route, summary string, serve func(*call, Body) (Data, error)) Endpoint {
	endpoint := gives(route, summary, func(c *call) (data Data, err error) {
		var body Body
		if err := c.readJSON(&body); err != nil {
			return data, err
		}
		return serve(c, body)
	})
	endpoint.Body = reflect.TypeFor[Body]()
	return endpoint
}

// takes makes an endpoint that reads JSON and returns no data.
func takes[Body any](route wire.Route, summary string, serve func(*call, Body) error) Endpoint {
	endpoint := trades(route, summary, func(c *call, body Body) (any, error) { return nil, serve(c, body) })
	endpoint.Data = nil
	return endpoint
}

// does makes an endpoint that has neither body nor data.
func does(route wire.Route, summary string, serve func(*call) error) Endpoint {
	endpoint := gives(route, summary, func(c *call) (any, error) { return nil, serve(c) })
	endpoint.Data = nil
	return endpoint
}

// submits makes an endpoint that reads a spec or a file.
func submits[Data any](route wire.Route, summary string, serve func(*call, submission) (Data, error)) Endpoint {
	endpoint := gives(route, summary, func(c *call) (data Data, err error) {
		s, err := c.readSubmission()
		if err != nil {
			return data, err
		}
		return serve(c, s)
	})
	endpoint.Body, endpoint.Upload = reflect.TypeFor[wire.Change](), true
	return endpoint
}

func (e Endpoint) also(kinds ...string) Endpoint {
	e.Callers = append(e.Callers, kinds...)
	return e
}

func (e Endpoint) only(kind string) Endpoint {
	e.Callers = []string{kind}
	return e
}

func (e Endpoint) query(names ...string) Endpoint {
	e.Query = names
	return e
}
