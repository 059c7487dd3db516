package spec

import (
	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/param"
	"github.com/billet/billet/internal/tenancy/tffile"
)

// File is a tenancy file with what the file itself cannot say.
type File struct {
	// Name is used in positions.
	Name            string
	Data            []byte
	Tenant, Tenancy string
	Inputs          []tffile.Input
}

// FromFile reads a file in Terraform's native or JSON syntax and applies every rule, and those
// of the site unless that is nil. The spec is nil if there are errors.
func FromFile(file File, site *Site) (*v1.TenancySpec, diag.List) {
	_, spec, faults := ReadFile(file, site)
	return spec, faults
}

// ReadFile is FromFile that also returns the spec as a document, as far as it could be read.
func ReadFile(file File, site *Site) (*document.Node, *v1.TenancySpec, diag.List) {
	read, faults := tffile.Read(file.Name, file.Data, file.Inputs)
	text := func(value string) *document.Node {
		return &document.Node{Kind: document.Scalar, Text: value, Pos: diag.Start(file.Name)}
	}
	node := read.Spec.With("name", text(file.Tenancy)).With("tenant", text(file.Tenant))
	spec, broken := decode(node, site)
	if faults = append(faults, read.Restate(broken)...).Sorted(); faults.HasErrors() {
		spec = nil
	}
	return node, spec, faults
}

// FromJSON is FromFile for a spec as param.Encode writes it.
func FromJSON(data []byte, site *Site) (*v1.TenancySpec, diag.List) {
	node, faults := document.ParseJSON("", data)
	if node == nil {
		return nil, faults
	}
	return decode(node, site)
}

func decode(node *document.Node, site *Site) (*v1.TenancySpec, diag.List) {
	spec := new(v1.TenancySpec)
	report := param.Decode(node, spec, param.Options{})
	Check(spec, report)
	if site != nil {
		site.Check(spec, report)
	}
	if report.Diagnostics.HasErrors() {
		spec = nil
	}
	return spec, report.Diagnostics
}
