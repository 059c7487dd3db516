// Package manifest turns files into the engine's targets, and reports every fault with its position.
package manifest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
)

// Stdin is the path that means standard input, and stdinName what diagnostics call it.
const (
	Stdin     = "-"
	stdinName = "<stdin>"
)

// Purpose is what the manifests are read for, which decides how much of them must hold.
type Purpose int

// The purposes.
const (
	// Apply needs valid specs and reads their secrets.
	Apply Purpose = iota
	// Validate needs valid specs, but no secret.
	Validate
	// Delete needs only the identity of each resource.
	Delete
)

// Set is what some files hold.
type Set struct {
	Targets []*engine.Target
	// Skipped describes documents and components that belong to other tools.
	Skipped     []string
	Diagnostics diag.List
}

type loader struct {
	Set
	kinds   engine.Kinds
	purpose Purpose
	read    map[string]bool
}

// Load reads files, the files directly inside folders, and Stdin.
// The targets must not be used if the diagnostics have errors.
func Load(paths []string, stdin io.Reader, kinds engine.Kinds, purpose Purpose) Set {
	l := &loader{kinds: kinds, purpose: purpose, read: map[string]bool{}}
	for _, path := range paths {
		if path == Stdin {
			l.stream(stdinName, stdin)
		} else {
			l.path(path)
		}
	}
	l.refuseTwins()
	l.refuseCycles()
	if l.Targets == nil && l.Skipped == nil && !l.Diagnostics.HasErrors() {
		l.Diagnostics.Errorf(diag.Pos{}, "no resources in %s", strings.Join(paths, ", "))
	}
	l.Diagnostics = l.Diagnostics.Sorted()
	return l.Set
}

func (l *loader) path(path string) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		l.file(path)
		return
	}
	entries, err := os.ReadDir(path)
	l.unreadable(path, err)
	for _, entry := range entries {
		name := entry.Name()
		if !entry.IsDir() && !strings.HasPrefix(name, ".") && (l.format(name) != nil || hasSuffix(name, ".yaml", ".yml", ".json")) {
			l.file(filepath.Join(path, name))
		}
	}
}

func (l *loader) file(path string) {
	absolute, _ := filepath.Abs(path)
	if l.read[absolute] {
		return
	}
	l.read[absolute] = true
	file, err := os.Open(path)
	if !l.unreadable(path, err) {
		defer file.Close()
		l.stream(path, file)
	}
}

func (l *loader) stream(name string, r io.Reader) {
	data, err := document.ReadAll(r)
	if l.unreadable(name, err) {
		return
	}
	var documents []*document.Node
	var faults diag.List
	if format := l.format(name); format != nil {
		documents = make([]*document.Node, 1)
		documents[0], faults = format.Read(name, data)
	} else {
		documents, faults = document.Parse(name, data)
	}
	if name == stdinName && (faults.HasErrors() || len(documents) == 1 && documents[0].Kind == document.Scalar) {
		faults.Warnf(diag.Start(name), "standard input is read as YAML or JSON; give a file of any other format by its path")
	}
	l.Diagnostics = append(l.Diagnostics, faults...)
	for _, root := range documents {
		l.document(root)
	}
}

func (l *loader) unreadable(path string, err error) bool {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	if err != nil {
		l.Diagnostics.Errorf(diag.Pos{}, "cannot read %s: %v", path, err)
	}
	return err != nil
}

func (l *loader) format(name string) *engine.FileFormat {
	for _, kind := range l.kinds {
		if kind.Files != nil && hasSuffix(name, kind.Files.Suffixes...) {
			return kind.Files
		}
	}
	return nil
}

func hasSuffix(name string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(strings.ToLower(name), suffix) })
}
