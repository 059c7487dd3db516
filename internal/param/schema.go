package param

import (
	"strings"
)

// Schema is a JSON Schema.
type Schema = map[string]any

// Schema describes the type for editors. It takes aliases, but each value only in its
// canonical spelling; Decode is more lenient.
func (t *Type) Schema() Schema { return t.schema(&Field{}) }

func (t *Type) schema(rules *Field) Schema {
	switch t.Kind {
	case Object:
		return t.objectSchema()
	case List:
		return Schema{"type": "array", "items": t.Elem.schema(rules)}
	case Map:
		return Schema{"type": "object", "additionalProperties": t.Elem.schema(rules)}
	case Secret:
		return Schema{"anyOf": []Schema{{"type": "string"}, t.objectSchema()}}
	case JSON:
		return Schema{"type": []string{"string", "object", "array"}}
	}
	schema := Schema{"type": string(t.Kind)}
	switch {
	case rules.Choices != nil:
		schema["enum"] = rules.Choices
	case t.Kind == Text:
		// Editors read 0123 and true as other types; billet keeps their text.
		schema["type"] = []string{"string", "number", "boolean"}
	}
	if rules.Pattern != nil {
		schema["pattern"] = "^$|" + rules.Pattern.String()
	}
	if rules.Min != nil {
		schema["minimum"] = *rules.Min
	}
	if rules.Max != nil {
		schema["maximum"] = *rules.Max
	}
	return schema
}

func (t *Type) objectSchema() Schema {
	properties := Schema{}
	var required []Schema
	for _, field := range t.Fields {
		var spellings []Schema
		for _, name := range append([]string{field.Name}, field.Aliases...) {
			properties[name] = field.schema(name)
			spellings = append(spellings, Schema{"required": []string{name}})
		}
		if field.Required {
			required = append(required, Schema{"anyOf": spellings})
		}
	}
	schema := Schema{"type": "object", "properties": properties, "additionalProperties": false}
	if required != nil {
		schema["allOf"] = required
	}
	return schema
}

func (f *Field) schema(name string) Schema {
	t := f.Type
	if f.JSONText {
		t = &Type{Kind: JSON}
	}
	schema := t.schema(f)
	schema["description"] = f.Doc
	if name != f.Name {
		schema["description"] = strings.TrimSpace("Alias of " + f.Name + ". " + f.Doc)
	}
	if f.Default != nil {
		schema["default"] = f.Default
	}
	return schema
}
