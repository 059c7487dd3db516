package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/param"
)

// This file adapts Kind[S] and Client[S] to targets. It holds the engine's only type assertion on a spec.

type untypedKind interface {
	specType() *param.Type
	decode(meta Meta, spec *document.Node, options param.Options) (*Target, *param.Report)
	connect(definition *Definition, access Access) untypedClient
}

type untypedClient interface {
	plan(ctx context.Context, target *Target, options Options) (*Plan, error)
	planDelete(ctx context.Context, target *Target) (*Plan, error)
	planPause(ctx context.Context, target *Target, stop bool) (*Plan, error)
	expect(targets []*Target)
	leftovers(ctx context.Context, targets []*Target) ([]string, error)
	find(ctx context.Context, name string) ([]*Item, error)
	export(ctx context.Context, name string) (*Target, []string, error)
}

type typedKind[S any] struct{ Kind[S] }

func (typedKind[S]) specType() *param.Type { return param.TypeOf[S]() }

func (k typedKind[S]) decode(meta Meta, spec *document.Node, options param.Options) (*Target, *param.Report) {
	resource := Resource[S]{Meta: meta, Spec: new(S)}
	report := param.Decode(spec, resource.Spec, options)
	k.Check(resource, report)
	return &Target{Meta: meta, Identity: k.Identify(resource), Spec: resource.Spec}, report
}

func (k typedKind[S]) connect(definition *Definition, access Access) untypedClient {
	return typedClient[S]{Client: k.Connect(access), kind: k.Kind, definition: definition}
}

type typedClient[S any] struct {
	Client[S]
	kind       Kind[S]
	definition *Definition
}

func (typedClient[S]) resource(target *Target) Resource[S] {
	return Resource[S]{Meta: target.Meta, Spec: target.Spec.(*S)}
}

func (c typedClient[S]) resources(targets []*Target) []Resource[S] {
	all := make([]Resource[S], len(targets))
	for i, target := range targets {
		all[i] = c.resource(target)
	}
	return all
}

func (c typedClient[S]) target(r Resource[S]) *Target {
	r.Namespace = cmp.Or(r.Namespace, DefaultNamespace)
	return &Target{Kind: c.definition, Meta: r.Meta, Identity: c.kind.Identify(r), Spec: r.Spec}
}

func (c typedClient[S]) plan(ctx context.Context, target *Target, options Options) (*Plan, error) {
	return c.Plan(ctx, c.resource(target), options)
}

func (c typedClient[S]) planDelete(ctx context.Context, target *Target) (*Plan, error) {
	return c.PlanDelete(ctx, c.resource(target))
}

func (c typedClient[S]) planPause(ctx context.Context, target *Target, stop bool) (*Plan, error) {
	if pauser, ok := c.Client.(Pauser[S]); ok {
		return pauser.PlanPause(ctx, c.resource(target), stop)
	}
	return nil, fmt.Errorf("the kind %s cannot be stopped or started", c.definition.Name)
}

func (c typedClient[S]) expect(targets []*Target) {
	if surveyor, ok := c.Client.(Surveyor[S]); ok {
		surveyor.Expect(c.resources(targets))
	}
}

func (c typedClient[S]) leftovers(ctx context.Context, targets []*Target) ([]string, error) {
	if surveyor, ok := c.Client.(Surveyor[S]); ok {
		return surveyor.Leftovers(ctx, c.resources(targets))
	}
	return nil, nil
}

func (c typedClient[S]) find(ctx context.Context, name string) ([]*Item, error) {
	found, err := c.Find(ctx, name)
	items := make([]*Item, len(found))
	for i, one := range found {
		items[i] = &Item{Target: c.target(one.Resource), Plan: &Plan{Action: None, State: one.State}, State: one.State}
	}
	return items, err
}

func (c typedClient[S]) export(ctx context.Context, name string) (*Target, []string, error) {
	exported, err := c.Export(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	return c.target(exported.Resource), exported.Notes, nil
}
