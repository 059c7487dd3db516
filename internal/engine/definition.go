package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/param"
)

// Definition is a Kind with its spec type hidden, so that front ends treat all kinds alike.
type Definition struct {
	Info
	kind untypedKind
}

// Define hides the spec type of kind.
func Define[S any](kind Kind[S]) *Definition {
	return &Definition{Info: kind.Info(), kind: typedKind[S]{kind}}
}

// Spec describes the kind's parameters.
func (d *Definition) Spec() *param.Type { return d.kind.specType() }

// Target is one resource of any kind.
type Target struct {
	Kind *Definition
	Meta Meta
	Identity
	// Spec points to the kind's spec struct.
	Spec any
	// Pos is where the spec starts, if it came from a file.
	Pos diag.Pos
	// Secrets are the values of the spec's secret parameters.
	Secrets []string

	// keep is set by deleteResource: false.
	keep bool
}

// Ref is the target as users name it.
func (t *Target) Ref() Ref { return Ref{t.Kind.Name, t.Name} }

// KeyRef is the target as no other is named.
func (t *Target) KeyRef() Ref { return Ref{t.Kind.Name, t.Key} }

// Manifest returns the target as a document.
func (t *Target) Manifest() *document.Node {
	metadata := document.NewMap().With("name", document.String(t.Meta.Name))
	if t.Meta.Namespace != DefaultNamespace {
		metadata = metadata.With("namespace", document.String(t.Meta.Namespace))
	}
	return document.NewMap().With("apiVersion", document.String(v1.APIVersion)).With("kind", document.String(t.Kind.Name)).
		With("metadata", metadata).With("spec", param.Encode(t.Spec))
}

// DecodeOptions adapt Decode to a front end and a command.
type DecodeOptions struct {
	param.Options
	// ForDelete turns faults into warnings, except in the parameters that deleting reads.
	ForDelete bool
}

// Decode reads and checks a spec, whose name defaults to the metadata's. The target is
// never nil, but must not be planned if there are errors.
func (d *Definition) Decode(meta Meta, spec *document.Node, options DecodeOptions) (*Target, diag.List) {
	if spec == nil {
		spec = &document.Node{}
	}
	meta.Namespace = cmp.Or(meta.Namespace, DefaultNamespace)
	name := d.Spec().Field("name")
	givesName := func(e document.Entry) bool { return d.Spec().Field(e.Key) == name && !e.Value.IsNull() }
	if name != nil && meta.Name != "" && (spec.IsNull() || spec.Kind == document.Map) && !slices.ContainsFunc(spec.Entries, givesName) {
		spec = spec.With(name.Name, &document.Node{Kind: document.Scalar, Text: meta.Name, Pos: spec.Pos})
	}
	target, report := d.kind.decode(meta, spec, options.Options)
	target.Kind, target.Pos, target.Secrets = d, spec.Pos, report.Secrets
	if operated, ok := target.Spec.(interface{ OperatorSettings() *v1.Operated }); ok {
		target.keep = !operated.OperatorSettings().DeleteResource
	}
	for i, fault := range report.Diagnostics {
		field := d.Spec().Field(param.Top(fault.Path))
		readByDelete := field != nil && (field.Role == param.Identity || field.Role == param.Delete || field.Name == v1.DeleteResourceName)
		if options.ForDelete && !readByDelete && fault.Path != "" {
			report.Diagnostics[i].Severity = diag.Warning
		}
	}
	return target, report.Diagnostics
}

// Kinds are the kinds that a program knows.
type Kinds []*Definition

// Names returns the name of each kind.
func (k Kinds) Names() []string {
	names := make([]string, len(k))
	for i, kind := range k {
		names[i] = kind.Name
	}
	return names
}

// Lookup finds a kind by its name, plural or module name, in any letter case.
func (k Kinds) Lookup(name string) (*Definition, error) {
	for _, kind := range k {
		if slices.ContainsFunc([]string{kind.Name, kind.Plural(), kind.Module}, func(s string) bool { return s != "" && strings.EqualFold(s, name) }) {
			return kind, nil
		}
	}
	return nil, fmt.Errorf("unknown kind %q; the kinds are %s%s", name, strings.Join(k.Names(), ", "), diag.DidYouMean(name, k.Names()))
}

// Plural is the kind's name as Kubernetes spells its resource.
func (i Info) Plural() string {
	name := strings.ToLower(i.Name)
	if stem, found := strings.CutSuffix(name, "y"); found {
		return stem + "ies"
	}
	return name + "s"
}
