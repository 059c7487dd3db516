// Package param derives everything else from the one declaration of each parameter: a struct field.
//
// A field may be a string, bool, integer, float64, slice, map with string keys, struct,
// pointer to a struct, v1.Opt of a scalar, v1.Secret or v1.JSON. Embedded structs are flattened.
// A list or map that is not given stays nil; one given empty does not. These tags are read:
//
//	json      the name (a field without one is not a parameter)
//	doc       the description
//	default   the default, in YAML
//	required  "true" if it must be given, and not be empty
//	aliases   other names, separated by commas
//	choices   the allowed values, separated by commas; any letter case is taken
//	min, max  bounds of a number
//	pattern   a regular expression for the whole text; `must` says in words what it allows
//	format    "cidr" or "cidr4"
//	text      "json" if it may also be given as JSON text; keys inside then match in any letter case
//	role      "identity" or "delete" if deleting reads it; "operator" if only the operator does
//	trusted   "true" if, under the operator, only a trusted namespace may change it from its default
//
// An operatorDefault tag replaces the default under the operator.
//
// On a list or map, choices, min, max, pattern and format apply to each element.
package param

import (
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/document"
)

// Kind is the sort of value that a parameter takes.
type Kind string

// The kinds, named as the reference pages name them.
const (
	Text   Kind = "string"
	Bool   Kind = "boolean"
	Int    Kind = "integer"
	Number Kind = "number"
	List   Kind = "list"
	Map    Kind = "map"
	Object Kind = "object"
	Secret Kind = "secret"
	JSON   Kind = "JSON"
)

// Role says what, besides apply, reads a parameter.
type Role string

// The roles.
const (
	// Identity parameters decide which thing is meant.
	Identity Role = "identity"
	// Delete parameters decide how it is deleted.
	Delete Role = "delete"
	// Operator parameters mean nothing outside Kubernetes.
	Operator Role = "operator"
)

// Type describes a value. Inside a JSONText field a type may contain itself.
type Type struct {
	Kind Kind
	// Elem is the type of the elements of a List or Map.
	Elem *Type
	// Fields are those of an Object, or of the source that a Secret may name.
	Fields []*Field
}

// Field is one parameter.
type Field struct {
	Name     string
	Type     *Type
	Doc      string
	Default  *document.Node
	Required bool
	Aliases  []string
	Choices  []string
	Min, Max *int64
	Pattern  *regexp.Regexp
	Must     string
	Format   string
	JSONText bool
	Role     Role
	Trusted  bool
	// OperatorDefault, if set, is what the operator gives when the object does not.
	OperatorDefault *document.Node

	index []int
	// optional is set for a v1.Opt.
	optional bool
}

var types sync.Map

// TypeOf describes the struct S.
func TypeOf[S any]() *Type { return typeOf(reflect.TypeFor[S]()) }

func typeOf(t reflect.Type) *Type {
	known, ok := types.Load(t)
	if !ok {
		known, _ = types.LoadOrStore(t, describe(t, map[reflect.Type]*Type{}))
	}
	return known.(*Type)
}

func describe(t reflect.Type, structs map[reflect.Type]*Type) *Type {
	switch t {
	case reflect.TypeFor[v1.Secret]():
		return &Type{Kind: Secret, Fields: TypeOf[v1.SecretSource]().Fields}
	case reflect.TypeFor[v1.JSON]():
		return &Type{Kind: JSON}
	}
	switch t.Kind() {
	case reflect.String:
		return &Type{Kind: Text}
	case reflect.Bool:
		return &Type{Kind: Bool}
	case reflect.Int, reflect.Int32, reflect.Int64:
		return &Type{Kind: Int}
	case reflect.Float64:
		return &Type{Kind: Number}
	case reflect.Slice:
		return &Type{Kind: List, Elem: describe(t.Elem(), structs)}
	case reflect.Map:
		return &Type{Kind: Map, Elem: describe(t.Elem(), structs)}
	case reflect.Pointer:
		return describe(t.Elem(), structs)
	case reflect.Struct:
		if structs[t] == nil {
			object := &Type{Kind: Object}
			structs[t] = object
			for _, field := range reflect.VisibleFields(t) {
				if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
					object.Fields = append(object.Fields, describeField(name, field, structs))
				}
			}
		}
		return structs[t]
	default:
		panic("param: a parameter cannot have type " + t.String())
	}
}

func describeField(name string, source reflect.StructField, structs map[reflect.Type]*Type) *Field {
	tag, t := source.Tag.Get, source.Type
	words := func(key string) []string {
		return slices.Collect(strings.FieldsFuncSeq(tag(key), func(r rune) bool { return r == ',' }))
	}
	bound := func(key string) *int64 {
		if value, err := strconv.ParseInt(tag(key), 10, 64); err == nil {
			return &value
		}
		return nil
	}
	field := &Field{
		Name: name, Doc: tag("doc"), Required: tag("required") == "true",
		Aliases: words("aliases"), Choices: words("choices"), Min: bound("min"), Max: bound("max"),
		Must: tag("must"), Format: tag("format"), JSONText: tag("text") == "json", Role: Role(tag("role")),
		Trusted: tag("trusted") == "true", index: source.Index, optional: strings.HasPrefix(t.Name(), "Opt["),
	}
	if field.optional {
		t = t.Field(0).Type
	}
	field.Type = describe(t, structs)
	if pattern := tag("pattern"); pattern != "" {
		field.Pattern = regexp.MustCompile("^(?:" + pattern + ")$")
	}
	field.Default, field.OperatorDefault = field.Type.literal(tag("default")), field.Type.literal(tag("operatorDefault"))
	return field
}

// literal reads a value from a tag.
func (t *Type) literal(text string) *document.Node {
	switch {
	case text == "":
		return nil
	case t.Kind == List || t.Kind == Map:
		documents, _ := document.Parse("", []byte(text))
		return documents[0]
	}
	return &document.Node{Kind: document.Scalar, Text: text, Literal: t.Kind != Text}
}

// Field returns the parameter that has this name or alias, or nil.
func (t *Type) Field(name string) *Field {
	for _, field := range t.Fields {
		if field.Name == name || slices.Contains(field.Aliases, name) {
			return field
		}
	}
	return nil
}

// Names returns every name and alias of an object's parameters.
func (t *Type) Names() []string {
	var names []string
	for _, field := range t.Fields {
		names = append(append(names, field.Name), field.Aliases...)
	}
	return names
}

// Leaf returns the type that is left when lists and maps are looked through.
func (t *Type) Leaf() *Type {
	for t.Elem != nil {
		t = t.Elem
	}
	return t
}

func (t *Type) String() string {
	if t.Elem != nil {
		return string(t.Kind) + " of " + t.Elem.String()
	}
	return string(t.Kind)
}

// in returns the field's value within a struct, and for a v1.Opt its Given flag.
func (f *Field) in(object reflect.Value) (value, given reflect.Value) {
	value = object.FieldByIndex(f.index)
	if f.optional {
		return value.Field(0), value.Field(1)
	}
	return value, reflect.Value{}
}
