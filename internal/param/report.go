package param

import (
	"fmt"
	"strings"

	"github.com/billet/billet/internal/diag"
)

// Report holds what decoding found. Later checks add to it by path, such as
// "steps[0].name" or "tags.team", and it supplies the position.
type Report struct {
	Diagnostics diag.List
	// Secrets are the values of all secret parameters, for scrubbing what services say.
	Secrets []string

	root   diag.Pos
	given  map[string]diag.Pos
	faulty map[string]bool
}

// Given reports whether the input has a value, even an empty one, at path. Paths use names, never aliases.
func (r *Report) Given(path string) bool {
	_, given := r.given[path]
	return given
}

// Faulty reports whether the value at path, or anything in it, has a fault already.
func (r *Report) Faulty(path string) bool { return r.faulty[path] }

// Errorf reports a fault as "path: message", unless that value has one already:
// a check that ran on a value which failed to decode has nothing to add.
func (r *Report) Errorf(path, format string, args ...any) {
	if !r.faulty[path] {
		r.add(diag.Error, r.Pos(path), path, labelled(path, format, args))
	}
}

// Warnf reports a warning as "path: message".
func (r *Report) Warnf(path, format string, args ...any) {
	r.add(diag.Warning, r.Pos(path), path, labelled(path, format, args))
}

// Pos returns the position of the value at path, or else of the nearest thing that contains it.
func (r *Report) Pos(path string) diag.Pos {
	for ; path != ""; path = parent(path) {
		if pos, given := r.given[path]; given {
			return pos
		}
	}
	return r.root
}

func (r *Report) add(severity diag.Severity, pos diag.Pos, path, message string) {
	r.Diagnostics = append(r.Diagnostics, diag.Diagnostic{Pos: pos, Severity: severity, Path: path, Message: message})
}

// reject records a fault found while decoding, which leaves the value at path unusable.
func (r *Report) reject(pos diag.Pos, path, message string) {
	r.add(diag.Error, pos, path, message)
	for ; path != ""; path = parent(path) {
		r.faulty[path] = true
	}
}

func labelled(path, format string, args []any) string {
	if path == "" {
		return fmt.Sprintf(format, args...)
	}
	return path + ": " + fmt.Sprintf(format, args...)
}

func parent(path string) string { return path[:max(strings.LastIndexAny(path, ".["), 0)] }

func join(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

// Top returns the first name of a path.
func Top(path string) string {
	if end := strings.IndexAny(path, ".["); end >= 0 {
		return path[:end]
	}
	return path
}
