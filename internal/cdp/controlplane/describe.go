package controlplane

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/billet/billet/api/v1"
)

// Ref names an environment, or a workspace in one. Either field may be a CRN.
type Ref struct{ Environment, Name string }

// String is NAME, or ENVIRONMENT/NAME.
func (r Ref) String() string { return strings.TrimPrefix(r.Environment+"/"+r.Name, "/") }

// IsCRN reports whether name is a Cloudera resource name.
func IsCRN(name string) bool { return strings.HasPrefix(name, "crn:") }

// Description is what environments and workspaces have in common. T holds the rest.
type Description[T any] struct {
	Ref
	CRN            string
	Status, Reason string
	Class          Class
	// Partial is set if this is only the summary from a listing.
	Partial bool
	Details T
	// Document is the service's own description. Secrets are the values that were masked in it.
	Document Object
	Secrets  []string

	environmentCRN string
}

// Fits reports whether ref could mean this resource. An empty field fits anything.
func (d *Description[T]) Fits(ref Ref) bool {
	return slices.Contains([]string{"", d.Name, d.CRN}, ref.Name) &&
		slices.Contains([]string{"", d.Environment, d.environmentCRN}, ref.Environment)
}

// Conceal masks secrets in the reason for the status.
func (d *Description[T]) Conceal(secrets []string) {
	reason := d.Reason
	for _, secret := range secrets {
		d.Reason = strings.ReplaceAll(d.Reason, secret, v1.Masked)
	}
	for key := range d.Document {
		if reason != d.Reason && Text(d.Document, key) == reason {
			d.Document[key] = d.Reason
		}
	}
}

// Catalog reads one sort of resource.
type Catalog[T any] struct {
	client         *Client
	describe, list Operation
	// noun is the key of a description in a reply.
	noun    string
	request func(Ref) Object
	// summarize fills in the fields of a Description that come from its Document.
	summarize func(*Description[T])
	// mayBeAbsent reports whether an error is one that the service gives for a missing resource.
	mayBeAbsent func(error) bool
}

// Get describes a resource, or returns nil if there is none. No error from describe is taken
// for absence: the service says "not found" of things it has just created, so the listing decides.
func (c Catalog[T]) Get(ctx context.Context, ref Ref) (*Description[T], error) {
	return c.get(ctx, ref, true)
}

// GetDeparting is Get for a resource that is being deleted, of which "not found" is believed.
func (c Catalog[T]) GetDeparting(ctx context.Context, ref Ref) (*Description[T], error) {
	return c.get(ctx, ref, false)
}

func (c Catalog[T]) get(ctx context.Context, ref Ref, doubt bool) (*Description[T], error) {
	var reply map[string]json.RawMessage
	err := c.client.Read(ctx, c.describe, c.request(ref), &reply)
	switch {
	case err == nil:
		return c.parse(reply[c.noun], false)
	case notFound(err) && !doubt:
		return nil, nil
	case !c.mayBeAbsent(err):
		return nil, err
	}
	listed, listErr := c.List(ctx, ref)
	switch {
	case listErr != nil && notFound(err):
		return nil, listErr
	case listErr == nil && len(listed) == 0:
		return nil, nil
	case len(listed) == 1 && notFound(err):
		return listed[0], nil
	}
	return nil, err
}

// List returns the summaries that fit ref.
func (c Catalog[T]) List(ctx context.Context, ref Ref) ([]*Description[T], error) {
	all, err := remembered(ctx, c.client, c.list, func() ([]*Description[T], error) {
		items, err := pages[json.RawMessage](ctx, c.client, c.list, nil, c.noun+"s")
		if err != nil {
			return nil, err
		}
		summaries := make([]*Description[T], len(items))
		for i, item := range items {
			if summaries[i], err = c.parse(item, true); err != nil {
				return nil, err
			}
		}
		return summaries, nil
	})
	var fitting []*Description[T]
	for _, summary := range all {
		if summary != nil && summary.Fits(ref) {
			fitting = append(fitting, summary)
		}
	}
	return fitting, err
}

// Find describes in full everything that fits ref, in the order of the listing.
func (c Catalog[T]) Find(ctx context.Context, ref Ref) ([]*Description[T], error) {
	refs := []Ref{ref}
	if c.request(ref) == nil {
		listed, err := c.List(ctx, ref)
		if err != nil {
			return nil, err
		}
		refs = nil
		for _, summary := range listed {
			refs = append(refs, summary.Ref)
		}
	}
	found, err := each(ctx, refs, c.Get)
	return slices.DeleteFunc(found, func(d *Description[T]) bool { return d == nil }), err
}

func (c Catalog[T]) parse(data json.RawMessage, partial bool) (*Description[T], error) {
	d := &Description[T]{Partial: partial}
	err := errors.Join(decode(data, &d.Document), json.Unmarshal(data, &d.Details))
	if c.summarize(d); err == nil && (d.Name == "" || d.Status == "") {
		err = errors.New("it has no name or no status")
	}
	if err != nil {
		return nil, fmt.Errorf("CDP's description of the %s cannot be read: %s", c.noun, OneLine(err.Error()))
	}
	if d.Secrets = mask(d.Document); d.Class == Gone {
		return nil, nil
	}
	return d, nil
}

// Text returns the string under key, or "".
func Text(object Object, key string) string {
	text, _ := object[key].(string)
	return text
}

// mask replaces the secrets in a decoded reply, and returns them.
func mask(value any) (secrets []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			secrets = append(secrets, mask(item)...)
		}
	case Object:
		for key, item := range value {
			if text, _ := item.(string); text != "" && namesSecret(key) {
				value[key], secrets = v1.Masked, append(secrets, text)
			} else if key != "tags" {
				secrets = append(secrets, mask(item)...)
			}
		}
	}
	return secrets
}

func namesSecret(key string) bool {
	return containsAny(strings.ToLower(key)+".", "password.", "secret.", "secretkey.", "privatekey.", "token.")
}
