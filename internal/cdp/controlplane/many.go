package controlplane

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"

	"golang.org/x/sync/errgroup"
)

// pages returns the list under key, from every page of a reply.
func pages[T any](ctx context.Context, client *Client, operation Operation, request Object, key string) ([]T, error) {
	all, tokens := []T{}, map[string]bool{}
	for {
		var reply map[string]json.RawMessage
		if err := client.Read(ctx, operation, request, &reply); err != nil {
			return nil, err
		}
		var page []T
		if list := reply[key]; list != nil && decode(list, &page) != nil {
			return nil, fmt.Errorf("the reply to %s has no list of %s", operation.Name(), key)
		}
		all = append(all, page...)
		var token string
		if json.Unmarshal(reply["nextToken"], &token) != nil || token == "" {
			return all, nil
		}
		if tokens[token] {
			return nil, fmt.Errorf("the pages of %s go round in a circle", operation.Name())
		}
		next := Object{}
		maps.Copy(next, request)
		next["startingToken"], tokens[token], request = token, true, next
	}
}

// each maps items concurrently.
func each[In, Out any](ctx context.Context, items []In, read func(context.Context, In) (Out, error)) ([]Out, error) {
	results := make([]Out, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Parallel)
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = read(ctx, item)
			return err
		})
	}
	return results, group.Wait()
}

// listings holds what a run has listed, so that any number of resources share one call.
type listings = sync.Map

type listing[T any] struct {
	done  chan struct{}
	value T
	err   error
}

func remembered[T any](ctx context.Context, client *Client, operation Operation, read func() (T, error)) (none T, err error) {
	if client.listings == nil {
		return read()
	}
	stored, known := client.listings.LoadOrStore(operation, &listing[T]{done: make(chan struct{})})
	shared := stored.(*listing[T])
	if !known {
		shared.value, shared.err = read()
		close(shared.done)
	}
	select {
	case <-shared.done:
		return shared.value, shared.err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
