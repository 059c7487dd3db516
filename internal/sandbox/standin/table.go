package standin

import (
	"cmp"
	"encoding/json"
	"slices"
)

// Table holds rows of T by key, in the order they were first put. T must survive a trip through JSON.
type Table[T any] struct {
	store  *Store
	title  string
	rows   map[string]*row[T]
	order  []*row[T]
	terms  func(*T) []string
	index  map[string][]*row[T]
	serial int
}

type row[T any] struct {
	key    string
	value  *T
	serial int
	terms  []string
}

// NewTable adds a table to a store. A stand-in makes all its tables when it is made, and puts no rows then.
func NewTable[T any](store *Store, name string) *Table[T] {
	t := &Table[T]{store: store, title: name}
	t.reset()
	store.tables = append(store.tables, t)
	return t
}

// Indexed makes Find return the rows for which terms lists the given term.
func (t *Table[T]) Indexed(terms func(*T) []string) *Table[T] {
	t.terms = terms
	return t
}

// Get returns a row, or nil. After changing it, Put it again.
func (t *Table[T]) Get(key string) *T {
	if r := t.rows[key]; r != nil {
		return r.value
	}
	return nil
}

// Put adds a row, or saves the changes made to one.
func (t *Table[T]) Put(key string, value *T) {
	t.set(key, value)
	if t.store.tracking {
		t.touch(key, value)
	}
}

// Delete removes a row, if there is one.
func (t *Table[T]) Delete(key string) { t.Put(key, nil) }

// Len counts the rows.
func (t *Table[T]) Len() int { return len(t.rows) }

// All returns every row, oldest first.
func (t *Table[T]) All() []*T { return values(t.order) }

// Find returns the rows that have any of the terms, oldest first.
func (t *Table[T]) Find(terms ...string) []*T {
	if len(terms) == 1 {
		return values(t.index[terms[0]])
	}
	var found []*row[T]
	for _, term := range terms {
		found = append(found, t.index[term]...)
	}
	slices.SortFunc(found, bySerial)
	return values(slices.Compact(found))
}

// Count is an upper bound on the rows that Find would return, and costs nothing.
func (t *Table[T]) Count(terms ...string) (rows int) {
	for _, term := range terms {
		rows += len(t.index[term])
	}
	return rows
}

func (t *Table[T]) set(key string, value *T) {
	r := t.rows[key]
	if r == nil {
		t.serial++
		r = &row[T]{key: key, serial: t.serial}
		t.rows[key], t.order = r, append(t.order, r)
	}
	var terms []string
	if value != nil && t.terms != nil {
		terms = t.terms(value)
	}
	for _, term := range r.terms {
		if slices.Contains(terms, term) {
			continue
		}
		if t.index[term] = without(t.index[term], r); len(t.index[term]) == 0 {
			delete(t.index, term)
		}
	}
	for _, term := range terms {
		if at, found := slices.BinarySearchFunc(t.index[term], r, bySerial); !found {
			t.index[term] = slices.Insert(t.index[term], at, r)
		}
	}
	if r.value, r.terms = value, terms; value == nil {
		delete(t.rows, key)
		t.order = without(t.order, r)
	}
}

func (t *Table[T]) touch(key string, value *T) {
	t.store.changed = append(t.store.changed, func() (change Change, err error) {
		change = Change{Table: t.title, Key: key}
		if value != nil {
			change.Value, err = json.Marshal(value)
		}
		return change, err
	})
}

func (t *Table[T]) name() string { return t.title }

func (t *Table[T]) apply(change Change) error {
	var value *T
	if change.Value != nil {
		if err := json.Unmarshal(change.Value, &value); err != nil {
			return err
		}
	}
	t.set(change.Key, value)
	return nil
}

func (t *Table[T]) touchAll() {
	for _, r := range t.order {
		t.touch(r.key, r.value)
	}
}

func (t *Table[T]) reset() {
	t.rows, t.index, t.order = map[string]*row[T]{}, map[string][]*row[T]{}, nil
}

func bySerial[T any](a, b *row[T]) int { return cmp.Compare(a.serial, b.serial) }

func without[T any](rows []*row[T], r *row[T]) []*row[T] {
	if at, found := slices.BinarySearchFunc(rows, r, bySerial); found {
		return slices.Delete(rows, at, at+1)
	}
	return rows
}

func values[T any](rows []*row[T]) []*T {
	all := make([]*T, len(rows))
	for i, r := range rows {
		all[i] = r.value
	}
	return all
}
