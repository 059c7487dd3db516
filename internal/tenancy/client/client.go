// Package client calls a billet-server.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/tenancy/wire"
)

// The environment variables that name the server and the caller.
const (
	ServerVariable = "BILLET_SERVER"
	TokenVariable  = "BILLET_TOKEN"
)

const (
	callTimeout = time.Minute
	attempts    = 5
	// maxReply is ten times the details of 2,000 tenancies of 20,000 nodes.
	maxReply = 64 << 20
)

// Client is one caller of one server. It may be used concurrently.
type Client struct {
	// Server is the server's address, spelled in one way.
	Server string
	token  string
	http   *http.Client
	debug  io.Writer
	// fault is why no call can be made.
	fault error
}

// New makes no call. network carries the requests, unless the access has a transport of its own.
func New(access engine.Access, network http.RoundTripper) *Client {
	if access.Transport != nil {
		network = access.Transport
	}
	c := &Client{token: strings.TrimSpace(access.Getenv(TokenVariable)), debug: access.Debug, http: &http.Client{
		Transport: network, Timeout: callTimeout,
		// A redirect would turn a write into a read, or take the token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	switch c.Server, c.fault = parseServer(strings.TrimSpace(access.Getenv(ServerVariable))); {
	case c.fault != nil:
	case c.token == "":
		c.fault = fmt.Errorf("set %s to a token of %s", TokenVariable, c.Server)
	case strings.ContainsFunc(c.token, func(r rune) bool { return r < ' ' }):
		c.fault = fmt.Errorf("%s must be one line", TokenVariable)
	}
	return c
}

// parseServer takes an address with no scheme to mean TLS, except on this machine.
func parseServer(text string) (string, error) {
	if text == "" {
		return "", fmt.Errorf("the tenancy server is %w: set %s and %s, or try --sandbox", engine.ErrNotConfigured, ServerVariable, TokenVariable)
	}
	if !strings.Contains(text, "://") {
		scheme := "https://"
		if host, _, _ := net.SplitHostPort(text); host == "localhost" || net.ParseIP(host).IsLoopback() {
			scheme = "http://"
		}
		text = scheme + text
	}
	address, err := url.Parse(text)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Hostname() == "" || address.User != nil || address.RawQuery != "" {
		return "", fmt.Errorf("%s must be an address such as https://billet.example.org:8443, with no user or query", ServerVariable)
	}
	return address.Scheme + "://" + strings.ToLower(address.Host) + strings.TrimSuffix(strings.TrimRight(address.EscapedPath(), "/"), wire.Base), nil
}

// Request is one call.
type Request struct {
	Route wire.Route
	// Path fills the route's placeholders.
	Path  []string
	Query url.Values
	// Name is the value of wire.NameHeader.
	Name string
	Body any
}

// To returns a request with no body.
func To(route wire.Route, path ...string) Request { return Request{Route: route, Path: path} }

// With returns the request with a body.
func (r Request) With(body any) Request {
	r.Body = body
	return r
}

// Do is Call for a reply that says nothing.
func (c *Client) Do(ctx context.Context, request Request) error {
	_, err := Call[json.RawMessage](ctx, c, request)
	return err
}

// Call returns the data of the reply. A refusal is a *wire.Failure. Reads are tried again after a
// passing fault; a write only if the server turned it away unread.
func Call[T any](ctx context.Context, c *Client, request Request) (T, error) {
	method, _ := request.Route.Split()
	reads := method == http.MethodGet || request.Route == wire.PreviewTenancy
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = 100*time.Millisecond, 2
	return backoff.Retry(ctx, func() (T, error) {
		var reply wire.Reply[T]
		err := c.send(ctx, request, &reply, &reply.Success)
		if err != nil && Status(err) != http.StatusTooManyRequests && (!reads || !IsPassing(err)) {
			err = backoff.Permanent(err)
		}
		return reply.Data, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(attempts))
}

func (c *Client) send(ctx context.Context, request Request, reply any, success *bool) error {
	outgoing, err := c.prepare(ctx, request)
	if err != nil {
		return err
	}
	began := time.Now()
	status, body, err := c.exchange(outgoing)
	if c.debug != nil {
		fmt.Fprintf(c.debug, "tenancy: %s %s: %d in %s\n", outgoing.Method, outgoing.URL.EscapedPath(), status, time.Since(began).Round(time.Millisecond))
	}
	failure := &wire.Failure{Status: status}
	switch {
	case err != nil:
		return err
	case status/100 == 2 && json.Unmarshal(body, reply) == nil && *success:
		return nil
	case status/100 == 2 || json.Unmarshal(body, failure) != nil || failure.Reason == "":
		failure.Reason = fmt.Sprintf("%s answered HTTP %d, and not as a billet-server does; check %s", c.Server, status, ServerVariable)
	case status == http.StatusUnauthorized:
		failure.Reason += "; check " + TokenVariable
	}
	failure.Reason = strings.ReplaceAll(failure.Reason, c.token, "(token)")
	return failure
}

func (c *Client) prepare(ctx context.Context, request Request) (*http.Request, error) {
	if c.fault != nil {
		return nil, c.fault
	}
	for _, part := range request.Path {
		if strings.Trim(part, ".") == "" {
			return nil, fmt.Errorf("%q is not a name", part)
		}
	}
	var body bytes.Buffer
	if request.Body != nil {
		if err := json.NewEncoder(&body).Encode(request.Body); err != nil {
			return nil, err
		}
	}
	method, path := request.Route.Fill(request.Path...)
	outgoing, err := http.NewRequestWithContext(ctx, method, c.Server+path, &body)
	if err != nil {
		return nil, err
	}
	outgoing.URL.RawQuery = request.Query.Encode()
	outgoing.Header.Set("Authorization", "Bearer "+c.token)
	outgoing.Header.Set("Content-Type", "application/json")
	if request.Name != "" {
		outgoing.Header.Set(wire.NameHeader, request.Name)
	}
	return outgoing, nil
}

func (c *Client) exchange(request *http.Request) (status int, body []byte, err error) {
	response, err := c.http.Do(request)
	if err == nil {
		defer response.Body.Close()
		status = response.StatusCode
		body, err = io.ReadAll(io.LimitReader(response.Body, maxReply))
	}
	if err != nil {
		return status, nil, unreachableError{c.Server, err}
	}
	return status, body, nil
}
