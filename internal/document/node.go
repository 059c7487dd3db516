// Package document reads YAML and JSON into one kind of tree, which keeps the exact text
// and the position of every value, and writes such trees out again.
package document

import (
	"github.com/billet/billet/internal/diag"
)

// Kind is the shape of a Node.
type Kind int

// The shapes.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

func (k Kind) String() string { return [...]string{"nothing", "a single value", "a list", "a map"}[k] }

// Node is one value. Nodes reached through a YAML alias are shared, so treat a tree as read-only.
type Node struct {
	Kind Kind
	Pos  diag.Pos
	// Text is a scalar as it was written, less its quotes: "0123" and "1.10" stay as they are.
	Text string
	// Literal is set on an unquoted number or boolean.
	Literal bool
	Items   []*Node
	Entries []Entry
}

// Entry is one key of a map, in the order written.
type Entry struct {
	Key   string
	Pos   diag.Pos
	Value *Node
}

// String returns a scalar that holds text.
func String(text string) *Node { return &Node{Kind: Scalar, Text: text} }

// NewMap returns a map with the given entries.
func NewMap(entries ...Entry) *Node { return &Node{Kind: Map, Entries: entries} }

// IsNull reports whether the node is missing or holds nothing.
func (n *Node) IsNull() bool { return n == nil || n.Kind == Null }

// Get returns the value of key, or nil. It may be called on nil.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for _, entry := range n.Entries {
		if entry.Key == key {
			return entry.Value
		}
	}
	return nil
}

// TextOf returns the text of the scalar under key, or "".
func (n *Node) TextOf(key string) string {
	if value := n.Get(key); value != nil {
		return value.Text
	}
	return ""
}

// With returns a copy of the map in which key has value. A nil value removes the key.
func (n *Node) With(key string, value *Node) *Node {
	out := &Node{Kind: Map, Pos: n.Pos}
	for _, entry := range n.Entries {
		if entry.Key != key {
			out.Entries = append(out.Entries, entry)
		}
	}
	if value != nil {
		out.Entries = append(out.Entries, Entry{Key: key, Pos: value.Pos, Value: value})
	}
	return out
}
