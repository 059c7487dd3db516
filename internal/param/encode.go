package param

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/document"
)

// Encode returns the shortest map that decodes to spec, a pointer to a struct.
// A secret appears as its source, or else masked.
func Encode(spec any) *document.Node { return encoder{}.root(spec) }

// EncodeWithDefaults is Encode with the defaults written out too.
func EncodeWithDefaults(spec any) *document.Node { return encoder{defaults: true}.root(spec) }

type encoder struct{ defaults bool }

func (e encoder) root(spec any) *document.Node {
	value := reflect.Indirect(reflect.ValueOf(spec))
	return e.value(value, typeOf(value.Type()))
}

func (e encoder) value(value reflect.Value, t *Type) *document.Node {
	value = reflect.Indirect(value)
	switch t.Kind {
	case Object:
		node := document.NewMap()
		for _, field := range t.Fields {
			if child := e.field(value, field); child != nil {
				node.Entries = append(node.Entries, document.Entry{Key: field.Name, Value: child})
			}
		}
		return node
	case List:
		node := &document.Node{Kind: document.List}
		for _, item := range value.Seq2() {
			node.Items = append(node.Items, e.value(item, t.Elem))
		}
		return node
	case Map:
		node := document.NewMap()
		for key, item := range value.Seq2() {
			node.Entries = append(node.Entries, document.Entry{Key: key.String(), Value: e.value(item, t.Elem)})
		}
		slices.SortFunc(node.Entries, func(a, b document.Entry) int { return strings.Compare(a.Key, b.Key) })
		return node
	case Secret:
		if source := value.Interface().(v1.Secret).From; source != (v1.SecretSource{}) {
			return Encode(&source)
		}
		return document.String(v1.Masked)
	case Text, JSON:
		return document.String(value.String())
	default:
		return &document.Node{Kind: document.Scalar, Literal: true, Text: fmt.Sprint(value.Interface())}
	}
}

// field returns nil for a parameter that need not be written.
func (e encoder) field(object reflect.Value, field *Field) *document.Node {
	value, given := field.in(object)
	switch {
	case given.IsValid():
		if !given.Bool() && (!e.defaults || field.Default == nil) {
			return nil
		}
	case field.Type.Kind == Secret:
		if !value.Interface().(v1.Secret).Given() {
			return nil
		}
	case field.Default != nil:
		if !e.defaults && e.value(value, field.Type).JSON() == field.Default.JSON() {
			return nil
		}
	case value.IsZero() && (!field.Required || field.Type.Kind == Text || value.Kind() == reflect.Pointer):
		return nil
	}
	return e.value(value, field.Type)
}
