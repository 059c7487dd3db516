package param

import (
	"fmt"
	"reflect"
	"strings"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
)

// Options adapt decoding to a front end.
type Options struct {
	// ReadSecret fetches a secret that the input names at pos. If nil, secrets stay unread.
	ReadSecret func(source v1.SecretSource, pos diag.Pos) (string, error)
	// Coerce may rewrite a value that is about to be decoded as type t.
	Coerce func(t *Type, value *document.Node) *document.Node
}

// Decode fills the struct that into points to, and reports every fault.
// A null counts as not given. Whatever is not given, or is faulty, takes its default.
func Decode(node *document.Node, into any, options Options) *Report {
	if node == nil {
		node = &document.Node{}
	}
	d := decoder{Options: options, Report: &Report{root: node.Pos, given: map[string]diag.Pos{}, faulty: map[string]bool{}}}
	target := reflect.ValueOf(into).Elem()
	if node.IsNull() || d.is(document.Map, node, "") {
		d.object(node, typeOf(target.Type()), target, "")
	}
	return d.Report
}

// Defaults returns an S with nothing given.
func Defaults[S any]() *S {
	spec := new(S)
	Decode(nil, spec, Options{})
	return spec
}

type decoder struct {
	Options
	*Report
	// anyCase is set inside a JSON text field, whose keys Terraform matches in any letter case.
	anyCase bool
}

func (d decoder) fault(node *document.Node, path, format string, args ...any) {
	d.reject(node.Pos, path, labelled(path, format, args))
}

func (d decoder) is(kind document.Kind, node *document.Node, path string) bool {
	if node.Kind != kind {
		d.fault(node, path, "expected %s, found %s", kind, node.Kind)
	}
	return node.Kind == kind
}

func (d decoder) object(node *document.Node, t *Type, target reflect.Value, path string) {
	entries, misspelt := d.match(node, t, path)
	for _, field := range t.Fields {
		value, given := field.in(target)
		fieldPath := join(path, field.Name)
		entry, isGiven := entries[field]
		if isGiven {
			d.given[fieldPath] = entry.Pos
			isGiven = d.field(entry.Value, field, value, fieldPath)
		}
		switch {
		case isGiven && !d.faulty[fieldPath]:
			if given.IsValid() {
				given.SetBool(true)
			}
		case field.Default != nil:
			quiet := decoder{Report: &Report{given: map[string]diag.Pos{}, faulty: map[string]bool{}}}
			quiet.value(field.Default, field.Type, field, value, "")
		case field.Required && !d.faulty[fieldPath] && !misspelt[field]:
			d.reject(d.Pos(fieldPath), fieldPath, fmt.Sprintf("missing required parameter %q", fieldPath))
		case !isGiven && field.Type.Kind == Object && value.Kind() == reflect.Struct:
			d.object(&document.Node{}, field.Type, value, fieldPath)
		}
	}
}

// match pairs a map's keys with parameters, and returns apart those that an unknown key resembles.
func (d decoder) match(node *document.Node, t *Type, path string) (entries map[*Field]document.Entry, misspelt map[*Field]bool) {
	entries, misspelt = map[*Field]document.Entry{}, map[*Field]bool{}
	var last *Field
	for _, entry := range node.Entries {
		field := t.Field(entry.Key)
		// In {...}, "password:text" and the end of "password: te,xt" read as keys with no value. Do not quote them.
		if field == nil && entry.Value.IsNull() && (strings.ContainsAny(entry.Key, ":= ") || (last != nil && last.Type.Kind == Secret)) {
			d.reject(entry.Pos, path, labelled(path, "an unknown key with no value; put a blank after a colon, and quote text that holds a comma", nil))
			continue
		}
		if last = field; field == nil {
			closest := diag.Closest(entry.Key, t.Names())
			field = t.Field(closest)
			if !d.anyCase || !strings.EqualFold(closest, entry.Key) {
				blamed := entry.Key
				if field != nil {
					blamed, misspelt[field] = field.Name, true
				}
				d.reject(entry.Pos, join(path, blamed),
					fmt.Sprintf("unknown key %q%s", join(path, entry.Key), diag.DidYouMean(entry.Key, []string{closest})))
				continue
			}
		}
		if entry.Value.IsNull() {
			continue
		}
		if first, twice := entries[field]; twice {
			d.reject(entry.Pos, join(path, field.Name),
				fmt.Sprintf("%q and %q are the same parameter; give only one", join(path, first.Key), join(path, entry.Key)))
			continue
		}
		entries[field] = entry
	}
	return entries, misspelt
}

// field decodes one parameter, and reports whether it turned out to have a value.
func (d decoder) field(node *document.Node, field *Field, target reflect.Value, path string) bool {
	blank := node.Kind == document.Scalar && strings.TrimSpace(node.Text) == ""
	switch {
	case blank && field.Required, node.Kind == document.List && len(node.Items) == 0 && field.Required:
		d.fault(node, path, "must not be empty")
		return true
	case blank && (field.JSONText || field.Choices != nil || (field.Type.Kind != Text && field.Type.Kind != Secret)):
		// Terraform and Ansible users write "" for "none".
		delete(d.given, path)
		return false
	case field.JSONText:
		d.anyCase = true
		if node = d.embeddedJSON(node, path); node.IsNull() {
			return false
		}
	}
	d.value(node, field.Type, field, target, path)
	return true
}

// embeddedJSON parses a scalar as JSON text. Everything in the result takes the scalar's position.
func (d decoder) embeddedJSON(node *document.Node, path string) *document.Node {
	if node.Kind != document.Scalar {
		return node
	}
	parsed, faults := document.ParseJSON("", []byte(node.Text))
	if parsed == nil {
		d.fault(node, path, "%s (line %d, column %d of the text)", faults[0].Message, faults[0].Line, faults[0].Column)
		return nil
	}
	place(parsed, node.Pos)
	return parsed
}

func place(node *document.Node, pos diag.Pos) {
	node.Pos = pos
	for _, item := range node.Items {
		place(item, pos)
	}
	for i := range node.Entries {
		node.Entries[i].Pos = pos
		place(node.Entries[i].Value, pos)
	}
}

func (d decoder) value(node *document.Node, t *Type, rules *Field, target reflect.Value, path string) {
	if d.Coerce != nil {
		node = d.Coerce(t, node)
	}
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	switch t.Kind {
	case Object:
		if d.is(document.Map, node, path) {
			d.object(node, t, target, path)
		}
	case List:
		if d.is(document.List, node, path) {
			d.list(node, t, rules, target, path)
		}
	case Map:
		if d.is(document.Map, node, path) {
			d.mapping(node, t, rules, target, path)
		}
	case Secret:
		target.Set(reflect.ValueOf(d.secret(node, path)))
	case JSON:
		if parsed := d.embeddedJSON(node, path); parsed != nil {
			target.SetString(parsed.JSON())
		}
	default:
		if !d.is(document.Scalar, node, path) {
			return
		}
		if err := setScalar(node.Text, t.Kind, rules, target); err != nil {
			d.fault(node, path, "%v", err)
		}
	}
}

func (d decoder) list(node *document.Node, t *Type, rules *Field, target reflect.Value, path string) {
	target.Set(reflect.MakeSlice(target.Type(), len(node.Items), len(node.Items)))
	for i, item := range node.Items {
		itemPath := fmt.Sprintf("%s[%d]", path, i)
		d.given[itemPath] = item.Pos
		d.value(item, t.Elem, rules, target.Index(i), itemPath)
	}
}

func (d decoder) mapping(node *document.Node, t *Type, rules *Field, target reflect.Value, path string) {
	target.Set(reflect.MakeMapWithSize(target.Type(), len(node.Entries)))
	for _, entry := range node.Entries {
		entryPath, element := join(path, entry.Key), reflect.New(target.Type().Elem()).Elem()
		d.given[entryPath] = entry.Pos
		if entry.Value.IsNull() {
			d.fault(&document.Node{Pos: entry.Pos}, entryPath, `has no value; write "" for an empty one`)
			continue
		}
		d.value(entry.Value, t.Elem, rules, element, entryPath)
		target.SetMapIndex(reflect.ValueOf(entry.Key), element)
	}
}

func (d decoder) secret(node *document.Node, path string) v1.Secret {
	var source v1.SecretSource
	value := node.Text
	if node.Kind != document.Scalar {
		// Faults inside are not passed on: a password in braces reads as a map, whose keys they would quote.
		if len(node.Entries) != 1 || Decode(node, &source, Options{}).Diagnostics != nil || source == (v1.SecretSource{}) {
			d.fault(node, path, "expected text, {env: NAME}, {file: PATH} or {secretKeyRef: {name: NAME, key: KEY}}")
			return v1.Secret{}
		}
		if d.ReadSecret != nil {
			var err error
			if value, err = d.ReadSecret(source, node.Pos); err != nil {
				d.fault(node, path, "%v", err)
			}
		}
	}
	if value == v1.Masked {
		d.fault(node, path, "this is the mask that hides a secret in output; give the real value")
	} else if value != "" {
		d.Secrets = append(d.Secrets, value)
	}
	secret := v1.NewSecret(value)
	secret.From = source
	return secret
}
