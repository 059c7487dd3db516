package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	v1 "github.com/billet/billet/api/v1"
)

// concurrency bounds the plans, and the steps, in flight at once.
const concurrency = 32

// Engine serves one run. Its clients may remember what they have read, so make a new one for each.
// Several goroutines may plan on it at once, and then share those reads.
type Engine struct {
	access Access

	mutex   sync.Mutex
	clients map[*Definition]untypedClient
}

// New returns an engine that reaches services through access.
func New(access Access) *Engine {
	return &Engine{access: access, clients: map[*Definition]untypedClient{}}
}

func (e *Engine) client(kind *Definition) untypedClient {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.clients[kind] == nil {
		e.clients[kind] = kind.kind.connect(kind, e.access)
	}
	return e.clients[kind]
}

// Consent is what the user allows beyond safe changes.
type Consent struct {
	// Replace holds the targets that may be replaced.
	Replace []*Target
	// OnlyIfNeeded keeps those targets when no change needs a new resource.
	OnlyIfNeeded bool
	// Disruption allows updates that restart services or wipe nodes.
	Disruption  bool
	Adopt       bool
	RetryFailed bool
}

// Plan reads each target's live state, and returns what apply would do. It writes nothing.
func (e *Engine) Plan(ctx context.Context, targets []*Target, consent Consent) *Run {
	replaceable := map[*Target]bool{}
	for _, target := range consent.Replace {
		replaceable[target] = true
	}
	run := e.planEach(targets, func(client untypedClient, target *Target) (*Plan, error) {
		return client.plan(ctx, target, Options{
			Replace: replaceable[target] && !consent.OnlyIfNeeded, Adopt: consent.Adopt, RetryFailed: consent.RetryFailed,
		})
	})
	for _, item := range run.Items {
		item.mayReplace, item.mayDisrupt = replaceable[item.Target], consent.Disruption
	}
	run.order(false)
	return run
}

// PlanDelete returns what it takes to delete the targets, dependents first.
func (e *Engine) PlanDelete(ctx context.Context, targets []*Target) *Run {
	run := e.planEach(targets, func(client untypedClient, target *Target) (*Plan, error) {
		if target.keep {
			return &Plan{Action: None, Notes: []string{"kept, because " + v1.DeleteResourceName + " is false"}}, nil
		}
		return client.planDelete(ctx, target)
	})
	slices.Reverse(run.Items)
	run.order(true)
	return run
}

// PlanPause returns what it takes to stop or start the targets.
func (e *Engine) PlanPause(ctx context.Context, targets []*Target, stop bool) *Run {
	return e.planEach(targets, func(client untypedClient, target *Target) (*Plan, error) {
		return client.planPause(ctx, target, stop)
	})
}

func (e *Engine) planEach(targets []*Target, plan func(untypedClient, *Target) (*Plan, error)) *Run {
	for kind, ofKind := range byKind(targets) {
		e.client(kind).expect(ofKind)
	}
	run := &Run{Items: make([]*Item, len(targets))}
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i, target := range targets {
		group.Go(func() error {
			item := &Item{Target: target}
			if item.Plan, item.planErr = plan(e.client(target.Kind), target); item.planErr != nil {
				item.Plan = &Plan{Action: None}
			}
			item.fail(item.planErr)
			item.see(item.Plan.State)
			run.Items[i] = item
			return nil
		})
	}
	_ = group.Wait() // Each item keeps its own error.
	return run
}

// Leftovers lists what we own beside the targets that none of them mentions. Call it after Plan.
func (e *Engine) Leftovers(ctx context.Context, targets []*Target) ([]string, error) {
	var all []string
	var failures []error
	for kind, ofKind := range byKind(targets) {
		lines, err := e.client(kind).leftovers(ctx, ofKind)
		all, failures = append(all, lines...), append(failures, err)
	}
	slices.Sort(all)
	return all, errors.Join(failures...)
}

func byKind(targets []*Target) map[*Definition][]*Target {
	groups := map[*Definition][]*Target{}
	for _, target := range targets {
		groups[target.Kind] = append(groups[target.Kind], target)
	}
	return groups
}

// Find returns everything of ours of one kind that name fits, or all of it if name is empty.
func (e *Engine) Find(ctx context.Context, kind *Definition, name string) ([]*Item, error) {
	items, err := e.client(kind).find(ctx, name)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(items, func(a, b *Item) int { return strings.Compare(a.Name+" "+a.Key, b.Name+" "+b.Key) })
	return items, nil
}

// Export reads a resource back, with notes on what the service does not return.
func (e *Engine) Export(ctx context.Context, kind *Definition, name string) (*Target, []string, error) {
	return e.client(kind).export(ctx, name)
}

// ErrNotFound is wrapped by the error for a name that fits nothing.
var ErrNotFound = errors.New("not found")

// One returns the only match for ref. If there are several, the error offers their keys.
func One[T any](ref Ref, matches []T, key func(T) string) (T, error) {
	var none T
	switch len(matches) {
	case 0:
		return none, fmt.Errorf("%s: %w", ref, ErrNotFound)
	case 1:
		return matches[0], nil
	}
	names := make([]string, len(matches))
	for i, match := range matches {
		names[i] = Ref{ref.Kind, key(match)}.String()
	}
	return none, fmt.Errorf("%s fits %d things; name one of %s", ref, len(matches), strings.Join(names, ", "))
}
