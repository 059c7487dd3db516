// Package diag collects faults in users' input, each with the place it was found.
package diag

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Pos is a place in a file. Lines and columns count from 1; the zero Pos is no place.
type Pos struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

// Start is the beginning of file, for faults that concern all of it.
func Start(file string) Pos { return Pos{File: file, Line: 1, Column: 1} }

func (p Pos) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// Severity says whether a Diagnostic stops the run.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Diagnostic is one fault or warning.
type Diagnostic struct {
	Pos
	Severity Severity `json:"severity"`
	// Path is the parameter concerned, such as "steps[0].name", if there is one.
	Path    string `json:"path,omitempty"`
	Message string `json:"message"`
}

// String gives "file:line:col: message", or the message alone for input that has no file.
func (d Diagnostic) String() string {
	text := d.Message
	if d.Severity == Warning {
		text = "warning: " + text
	}
	if d.File != "" {
		text = d.Pos.String() + ": " + text
	}
	return Printable(text)
}

// List is the faults found so far.
type List []Diagnostic

// Errorf adds a fault.
func (l *List) Errorf(pos Pos, format string, args ...any) {
	*l = append(*l, Diagnostic{Pos: pos, Severity: Error, Message: fmt.Sprintf(format, args...)})
}

// Warnf adds a warning.
func (l *List) Warnf(pos Pos, format string, args ...any) {
	*l = append(*l, Diagnostic{Pos: pos, Severity: Warning, Message: fmt.Sprintf(format, args...)})
}

// Only returns the entries of one severity.
func (l List) Only(severity Severity) List {
	return slices.DeleteFunc(slices.Clone(l), func(d Diagnostic) bool { return d.Severity != severity })
}

// HasErrors reports whether anything worse than a warning was found.
func (l List) HasErrors() bool {
	return slices.ContainsFunc(l, func(d Diagnostic) bool { return d.Severity == Error })
}

// Sorted returns the entries in reading order, without repeats.
func (l List) Sorted() List {
	return slices.Compact(slices.SortedStableFunc(slices.Values(l), func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	}))
}

func (l List) String() string {
	lines := make([]string, len(l))
	for i, d := range l {
		lines[i] = d.String()
	}
	return strings.Join(lines, "\n")
}

// Err returns the faults as one error, a line each, or nil if there are only warnings.
func (l List) Err() error {
	if !l.HasErrors() {
		return nil
	}
	return errors.New(l.Only(Error).Sorted().String())
}
