package cloud

import (
	"context"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// Pages gathers a listing. fetch gets the token of the page to read, and returns that of the next.
func Pages[T any](fetch func(token *string) ([]T, *string, error)) ([]T, error) {
	var all []T
	var token *string
	for {
		page, next, err := fetch(token)
		if err != nil {
			return nil, err
		}
		if all = append(all, page...); aws.ToString(next) == "" {
			return all, nil
		}
		token = next
	}
}

// Shared is a read that many need and only the first makes. The zero value is ready.
type Shared[T any] struct {
	mutex sync.Mutex
	done  chan struct{}
	value T
	err   error
}

// Get returns the outcome of the first caller's fetch.
func (s *Shared[T]) Get(ctx context.Context, fetch func() (T, error)) (T, error) {
	s.mutex.Lock()
	first := s.done == nil
	if first {
		s.done = make(chan struct{})
	}
	s.mutex.Unlock()
	if first {
		s.value, s.err = fetch()
		close(s.done)
		return s.value, s.err
	}
	select {
	case <-s.done:
		return s.value, s.err
	case <-ctx.Done():
		var none T
		return none, context.Cause(ctx)
	}
}

// Batch reads values by key, fetching each with up to Size others that are expected.
type Batch[V any] struct {
	Size  int
	Fetch func(ctx context.Context, keys []string) (map[string]V, error)

	mutex  sync.Mutex
	chunks map[string]*chunk[V]
	// open is the chunk that still takes keys.
	open *chunk[V]
}

type chunk[V any] struct {
	keys   []string
	values Shared[map[string]V]
}

// Expect announces keys that Get will be asked for.
func (b *Batch[V]) Expect(keys ...string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.chunks == nil {
		b.chunks = map[string]*chunk[V]{}
	}
	for _, key := range keys {
		if b.chunks[key] != nil {
			continue
		}
		if b.open == nil || len(b.open.keys) == b.Size {
			b.open = &chunk[V]{}
		}
		b.open.keys, b.chunks[key] = append(b.open.keys, key), b.open
	}
}

// Get returns the values of keys. One that does not exist has the zero value.
func (b *Batch[V]) Get(ctx context.Context, keys ...string) (map[string]V, error) {
	b.Expect(keys...)
	found := make(map[string]V, len(keys))
	for _, key := range keys {
		b.mutex.Lock()
		holder := b.chunks[key]
		if holder == b.open {
			b.open = nil
		}
		b.mutex.Unlock()
		values, err := holder.values.Get(ctx, func() (map[string]V, error) { return b.Fetch(ctx, holder.keys) })
		if err != nil {
			return nil, err
		}
		found[key] = values[key]
	}
	return found, nil
}

// Turns keeps a value for each key, and lets one caller at a time work with it. The zero value is ready.
type Turns[T any] struct {
	mutex sync.Mutex
	byKey map[string]chan *T
}

// Take waits for the key's turn, and runs work.
func (t *Turns[T]) Take(key string, work func(*T) error) error {
	t.mutex.Lock()
	if t.byKey == nil {
		t.byKey = map[string]chan *T{}
	}
	turn := t.byKey[key]
	if turn == nil {
		turn = make(chan *T, 1)
		turn <- new(T)
		t.byKey[key] = turn
	}
	t.mutex.Unlock()
	value := <-turn
	defer func() { turn <- value }()
	return work(value)
}
