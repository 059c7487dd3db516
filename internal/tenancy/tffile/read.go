// Package tffile evaluates a tenancy file.
package tffile

import (
	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
)

// MaxBytes is the size of the largest file.
const MaxBytes = 1 << 20

// Input gives values to variables.
type Input struct{}

// Result is an evaluated file.
type Result struct{ Spec *document.Node }

// Restate puts faults of the spec in the file's own terms.
func (r *Result) Restate(diag.List) diag.List { return nil }

// Read evaluates a file.
func Read(name string, _ []byte, _ []Input) (result *Result, faults diag.List) {
	faults.Errorf(diag.Start(name), "tenancy files cannot be read yet")
	return &Result{Spec: document.NewMap()}, faults
}
