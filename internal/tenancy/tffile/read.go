// Package tffile evaluates a tenancy file, in Terraform's native or JSON syntax, into a spec.
//
// It knows the language and the file's blocks; the rules of a tenancy are in package spec.
// A file can reach nothing outside itself, and its evaluation is metered (see meter).
package tffile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
)

// Limits on one file.
const (
	MaxBytes = 512 << 10
	// MaxDepth bounds the nesting of brackets, and of values.
	MaxDepth = document.MaxDepth
	// MaxChain bounds the operators of one expression, and the pieces of one string.
	MaxChain = 2000
	// MaxWord bounds the length of a name or a number.
	MaxWord = 256
	// MaxSteps bounds evaluation. A step is about the work of handling one short string.
	MaxSteps = 2_000_000
	// MaxCount bounds the count of one resource.
	MaxCount = 50_000
	// MaxFaults bounds the faults that are listed.
	MaxFaults = 200
)

// Input gives values to variables. A later one overrides an earlier.
type Input struct {
	// Assignment is "NAME=VALUE". If it is empty, the input is the .tfvars file that follows.
	Assignment string
	File       string
	Data       []byte
}

// Result is an evaluated file.
type Result struct {
	// Spec has the keys of the Tenancy kind that the file gave and that could be evaluated.
	Spec *document.Node

	// addresses has the file's own name for each entry of the spec's lists.
	addresses map[string]string
	// reported has the paths that are absent from the spec because of a fault already reported.
	reported map[string]bool
	// abandoned is set if evaluation did not reach the end.
	abandoned bool
}

// Restate puts faults found in the Spec in the file's own terms, and drops those that follow from a fault of Read.
func (r *Result) Restate(faults diag.List) (restated diag.List) {
	for _, fault := range faults {
		if r.abandoned || r.reported[fault.Path] {
			continue
		}
		if entry, _, _ := strings.Cut(fault.Path, "."); r.addresses[entry] != "" {
			fault.Message = strings.Replace(fault.Message, entry, r.addresses[entry], 1)
		}
		restated = append(restated, fault)
	}
	return shorten(restated)
}

// reader is the state of one Read.
type reader struct {
	Result
	file      string
	faults    diag.List
	meter     meter
	functions map[string]function.Function
	// symbols has everything that can be referred to, by address, such as "var.size".
	symbols map[string]*symbol
}

// Read evaluates a file. The result is never nil.
func Read(name string, data []byte, inputs []Input) (*Result, diag.List) {
	r := &reader{file: name, symbols: map[string]*symbol{}, Result: Result{
		Spec:      &document.Node{Kind: document.Map, Pos: diag.Start(name)},
		addresses: map[string]string{}, reported: map[string]bool{}, abandoned: true,
	}}
	r.meter.at = hcl.Range{Filename: name, Start: hcl.InitialPos}
	r.functions = functions(&r.meter)
	r.run(data, inputs)
	return &r.Result, shorten(r.faults)
}

func (r *reader) run(data []byte, inputs []Input) {
	defer func() {
		// The meter stops evaluation with a panic. So does HCL on a few values, such as infinity less itself.
		switch cause := recover(); {
		case r.meter.refusal != "":
			r.errorf(r.meter.at, "%s", r.meter.refusal)
		case cause != nil:
			r.errorf(r.meter.at, "this expression cannot be evaluated: %.200v", cause)
		}
	}()
	if body := r.parseFile(r.file, data); body != nil {
		r.evaluateFile(body, inputs)
		r.abandoned = false
	}
}

func (r *reader) errorf(at hcl.Range, format string, args ...any) {
	r.faults.Errorf(position(at), format, args...)
}

// add records what HCL found, and reports whether none of it was an error.
func (r *reader) add(found hcl.Diagnostics) bool {
	for _, fault := range found {
		at, message := diag.Start(r.file), fault.Summary
		if fault.Subject != nil {
			at = position(*fault.Subject)
		}
		// What follows a blank line is general advice.
		if detail, _, _ := strings.Cut(fault.Detail, "\n\n"); detail != "" {
			message = fmt.Sprintf("%s: %.400s", message, strings.ReplaceAll(detail, "\n", " "))
		}
		if fault.Severity == hcl.DiagError {
			r.faults.Errorf(at, "%s", message)
		} else {
			r.faults.Warnf(at, "%s", message)
		}
	}
	return !found.HasErrors()
}

func position(at hcl.Range) diag.Pos {
	return diag.Pos{File: at.Filename, Line: at.Start.Line, Column: at.Start.Column}
}

// shorten sorts faults, and drops repeats and whatever is past the limit.
func shorten(faults diag.List) diag.List {
	seen := map[diag.Diagnostic]bool{}
	faults = slices.DeleteFunc(faults.Sorted(), func(fault diag.Diagnostic) bool {
		fault.Path = ""
		repeat := seen[fault]
		seen[fault] = true
		return repeat
	})
	if len(faults) <= MaxFaults {
		return faults
	}
	rest := faults[MaxFaults:]
	last := diag.Diagnostic{Pos: rest[0].Pos, Severity: diag.Warning, Message: fmt.Sprintf("and %d more from here on", len(rest))}
	if rest.HasErrors() {
		last.Severity = diag.Error
	}
	return append(faults[:MaxFaults], last)
}
