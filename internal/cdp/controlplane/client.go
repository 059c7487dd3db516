// Package controlplane is a client for the CDP control plane: it finds credentials, signs and
// retries requests, classes errors, and reads environments and workspaces.
package controlplane

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/google/uuid"

	"github.com/billet/billet/internal/diag"
)

const (
	requestTimeout = time.Minute
	maxReplyBytes  = 64 << 20
	// A throttled read gets more tries than one that fails, because it will succeed in the end.
	throttledTries = 10
	failedTries    = 5
)

// Operation is a service and a call, such as "ml/listWorkspaces".
type Operation string

// Name is the call alone.
func (o Operation) Name() string { return path.Base(string(o)) }

// Object is a request, or a reply that is passed on as it came.
type Object = map[string]any

// Client calls one control plane as one user. It is safe for concurrent use.
type Client struct {
	endpoint  *url.URL
	authorize authorizer
	headers   http.Header
	transport http.RoundTripper
	debug     io.Writer
	// listings is nil in a client that is Forgetful.
	listings  *listings
	immediate bool
}

// Host names the control plane.
func (c *Client) Host() string { return c.endpoint.Host }

// Forgetful returns a client that lists afresh every time, for use once something may have changed.
func (c *Client) Forgetful() *Client {
	forgetful := *c
	forgetful.listings = nil
	return &forgetful
}

// Immediate returns a Forgetful client that never sleeps, for callers that do their own waiting.
func (c *Client) Immediate() *Client {
	immediate := c.Forgetful()
	immediate.immediate = true
	return immediate
}

// Read makes a call that changes nothing, and repeats it if that may help.
func (c *Client) Read(ctx context.Context, operation Operation, request Object, reply any) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, MaxInterval: 2 * time.Second, Multiplier: 2, RandomizationFactor: 0.3}
	tries := 0
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := c.call(ctx, operation, request, reply)
		tries++
		worthIt := (Throttled(err) && tries < throttledTries) || (Interrupted(err) && tries < failedTries)
		if err != nil && (c.immediate || !worthIt) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(2*requestTimeout))
	return err
}

// Write makes a call exactly once, because no write has an idempotency token.
// It returns the id of the operation that the call began, if the service gives one.
func (c *Client) Write(ctx context.Context, operation Operation, request Object) (string, error) {
	var reply struct{ OperationID string }
	err := c.call(ctx, operation, request, &reply)
	return reply.OperationID, err
}

func (c *Client) call(ctx context.Context, operation Operation, request Object, reply any) error {
	began := time.Now()
	outcome := &Error{Operation: operation}
	err := c.exchange(ctx, request, reply, outcome)
	if c.debug != nil {
		// Neither body is logged, nor the service's message, which may quote a password.
		fmt.Fprintln(c.debug, diag.Printable(fmt.Sprintf("POST %s/api/v1/%s: HTTP %d in %s, request %s",
			c.endpoint.Redacted(), operation, outcome.Status, time.Since(began).Round(time.Millisecond), outcome.RequestID)))
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		outcome.cause = err
		return outcome
	case outcome.Status >= http.StatusMultipleChoices:
		return outcome
	}
	return nil
}

// exchange fills in outcome as far as it gets, and fails only if it has no usable answer.
func (c *Client) exchange(ctx context.Context, body Object, reply any, outcome *Error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := c.request(ctx, outcome.Operation, body)
	if err != nil {
		return err
	}
	// Not an http.Client: a redirect would carry the signature, which covers no host, to another server.
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("no answer from %s: %w", c.Host(), err)
	}
	defer response.Body.Close()
	outcome.Status, outcome.RequestID = response.StatusCode, requestID(response.Header)
	data, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReplyBytes))
	switch {
	case err != nil:
		return fmt.Errorf("cannot read the reply: %w", err)
	case response.StatusCode >= http.StatusMultipleChoices:
		outcome.explain(data)
	case decode(data, reply) != nil:
		return errors.New("the reply is not the JSON that CDP sends")
	}
	return nil
}

func (c *Client) request(ctx context.Context, operation Operation, body Object) (*http.Request, error) {
	if body == nil {
		body = Object{}
	}
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint.String()+"/api/v1/"+string(operation), bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	for name, values := range c.headers {
		if request.Header[name] = values; strings.EqualFold(values[0], "generate::uuid") {
			request.Header.Set(name, uuid.NewString())
		}
	}
	request.Header.Set("Content-Type", "application/json")
	return request, c.authorize(request)
}

// decode keeps numbers as they were written, since documents are passed on to users.
func decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}
