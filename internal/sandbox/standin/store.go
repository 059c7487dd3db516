// Package standin is what the stand-ins for billet's services are built from.
//
// A stand-in is an http.Handler that keeps all it knows in the tables of one Store, and holds the
// Store's lock while it serves a request. It starts no goroutine and no timer: a state that changes
// with time is worked out from time.Now when it is read. It never puts a user's secret in a table.
// The same code then serves tests from memory, and the sandbox from a folder.
package standin

import (
	"encoding/json"
	"fmt"
	"sync"
)

// Store is a set of tables. The zero value is empty and ready to use.
type Store struct {
	sync.Mutex
	tables   []table
	counter  *Table[int]
	tracking bool
	changed  []func() (Change, error)
}

type table interface {
	name() string
	apply(Change) error
	touchAll()
	reset()
	Len() int
}

// Change is the new value of one row. It has no value if the row was deleted.
type Change struct {
	Table string          `json:"t"`
	Key   string          `json:"k"`
	Value json.RawMessage `json:"v,omitempty"`
}

// Next returns 1, 2, 3... for making ids.
func (s *Store) Next() int {
	next := 1
	if last := s.counters().Get("id"); last != nil {
		next += *last
	}
	s.counters().Put("id", &next)
	return next
}

func (s *Store) counters() *Table[int] {
	if s.counter == nil {
		s.counter = NewTable[int](s, "counters")
	}
	return s.counter
}

// Rows counts the rows of all tables.
func (s *Store) Rows() (rows int) {
	for _, t := range s.tables {
		rows += t.Len()
	}
	return rows
}

// Reset empties every table, and starts to keep track of changes.
func (s *Store) Reset() {
	for _, t := range s.tables {
		t.reset()
	}
	s.tracking, s.changed = true, nil
}

// Apply makes changes that were taken from another Store.
func (s *Store) Apply(changes []Change) error {
	s.counters()
	for _, change := range changes {
		for _, t := range s.tables {
			if t.name() != change.Table {
				continue
			}
			if err := t.apply(change); err != nil {
				return fmt.Errorf("row %q of %s: %w", change.Key, change.Table, err)
			}
		}
	}
	return nil
}

// TakeChanges returns what was put or deleted since it was last called.
func (s *Store) TakeChanges() ([]Change, error) {
	changed := s.changed
	s.changed = nil
	changes := make([]Change, len(changed))
	for i, encode := range changed {
		var err error
		if changes[i], err = encode(); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// Snapshot returns the changes that would build this Store from an empty one.
func (s *Store) Snapshot() ([]Change, error) {
	s.changed = nil
	for _, t := range s.tables {
		t.touchAll()
	}
	return s.TakeChanges()
}
