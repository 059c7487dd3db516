package ansible

import (
	"slices"
	"strings"

	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/param"
)

// coercer converts values as Ansible does for a module written in Python.
// It holds the types inside JSON text, which Ansible would hand over untouched.
type coercer map[*param.Type]bool

func newCoercer(options *param.Type) coercer {
	c := coercer{}
	c.visit(options, false)
	return c
}

func (c coercer) visit(t *param.Type, inJSON bool) {
	if t == nil || c[t] {
		return
	}
	c[t] = inJSON
	c.visit(t.Elem, inJSON)
	for _, field := range t.Fields {
		c.visit(field.Type, inJSON || field.JSONText)
	}
}

// coerce returns a value that it cannot convert as it is, for decoding to refuse by name.
func (c coercer) coerce(t *param.Type, value *document.Node) *document.Node {
	switch {
	case c[t]:
		return value
	case t.Kind == param.Object:
		return withoutRepeats(t, asMap(value))
	case t.Kind == param.Map:
		return asMap(value)
	case value.Kind != document.Scalar:
		return value
	case t.Kind == param.List && t.Elem.Kind != param.Object:
		list := &document.Node{Kind: document.List}
		for item := range strings.SplitSeq(pythonText(value), ",") {
			list.Items = append(list.Items, document.String(strings.TrimSpace(item)))
		}
		return list
	case t.Kind == param.Bool && value.Literal:
		return document.String(strings.TrimSuffix(value.Text, ".0"))
	case t.Kind == param.Text || t.Kind == param.Secret:
		return document.String(pythonText(value))
	}
	return value
}

// pythonText spells a scalar as Python's str does. Numbers arrive in that spelling already.
func pythonText(value *document.Node) string {
	switch {
	case value.Literal && value.Text == "true":
		return "True"
	case value.Literal && value.Text == "false":
		return "False"
	}
	return value.Text
}

// asMap reads text as JSON, as a Python dict, or as key=value pairs.
func asMap(value *document.Node) *document.Node {
	if value.Kind != document.Scalar {
		return value
	}
	var parsed *document.Node
	if strings.HasPrefix(value.Text, "{") {
		parsed = parseDict(value.Text)
	} else {
		parsed = parsePairs(value.Text)
	}
	if parsed == nil {
		return value
	}
	return parsed
}

func parseDict(text string) *document.Node {
	if parsed, _ := document.ParseJSON("", []byte(text)); parsed != nil {
		return parsed
	}
	// A Python dict is also YAML, but for its escapes and its word for null.
	if strings.Contains(text, `\`) || strings.Contains(text, ": None") {
		return nil
	}
	if documents, faults := document.Parse("", []byte(text)); faults == nil && len(documents) == 1 {
		return documents[0]
	}
	return nil
}

func parsePairs(text string) *document.Node {
	pairs, seen := document.NewMap(), map[string]bool{}
	for _, pair := range splitUnquoted(strings.TrimSpace(text)) {
		key, value, found := strings.Cut(pair, "=")
		if !found || seen[key] {
			return nil
		}
		seen[key] = true
		pairs.Entries = append(pairs.Entries, document.Entry{Key: key, Value: document.String(value)})
	}
	if pairs.Entries == nil {
		return nil
	}
	return pairs
}

// splitUnquoted splits at commas and spaces, except inside quotes and after a backslash.
func splitUnquoted(text string) []string {
	var fields []string
	var field strings.Builder
	var quote rune
	escaped := false
	for _, r := range text {
		switch {
		case escaped:
			field.WriteRune(r)
			escaped = false
		case r == '\\':
			escaped = true
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == ',' || r == ' '):
			fields = append(fields, field.String())
			field.Reset()
		default:
			field.WriteRune(r)
		}
	}
	return slices.DeleteFunc(append(fields, field.String()), func(field string) bool { return field == "" })
}

// withoutRepeats drops an alias that repeats a value, as happens when module_defaults and
// a task spell one option differently. Two different values stay, and are refused.
func withoutRepeats(t *param.Type, object *document.Node) *document.Node {
	if object.Kind != document.Map {
		return object
	}
	out, values := &document.Node{Kind: document.Map, Pos: object.Pos}, map[*param.Field]*document.Node{}
	for _, entry := range object.Entries {
		field := t.Field(entry.Key)
		if first := values[field]; field == nil || first == nil || first.JSON() != entry.Value.JSON() {
			out.Entries, values[field] = append(out.Entries, entry), entry.Value
		}
	}
	return out
}
