package reference

import (
	"fmt"
	"slices"
	"strings"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

// SchemaURL is where editors find the schema of all kinds.
const SchemaURL = "https://raw.githubusercontent.com/billet/billet/main/docs/reference/schema.json"

// Schema is the JSON Schema of a manifest of any of the kinds.
func Schema(kinds engine.Kinds) param.Schema {
	text := param.Schema{"type": "string"}
	properties := param.Schema{
		"apiVersion": param.Schema{"const": v1.APIVersion},
		"kind":       param.Schema{"enum": kinds.Names()},
		"metadata":   param.Schema{"type": "object", "required": []string{"name"}, "properties": param.Schema{"name": text, "namespace": text}},
		"spec":       param.Schema{"type": "object"},
		"status":     param.Schema{"type": "object"},
	}
	schema := param.Schema{
		"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "billet manifest",
		"type": "object", "properties": properties, "additionalProperties": false,
		"required": []string{"apiVersion", "kind", "metadata"},
	}
	if len(kinds) == 1 {
		properties["spec"] = specSchema(kinds[0])
		return schema
	}
	var cases []param.Schema
	for _, kind := range kinds {
		cases = append(cases, param.Schema{
			"if":   param.Schema{"properties": param.Schema{"kind": param.Schema{"const": kind.Name}}},
			"then": param.Schema{"properties": param.Schema{"spec": specSchema(kind)}},
		})
	}
	schema["allOf"] = cases
	return schema
}

// specSchema does not require the name, which a manifest takes from its metadata.
func specSchema(kind *engine.Definition) param.Schema {
	spec := *kind.Spec()
	spec.Fields = slices.Clone(spec.Fields)
	for i, field := range spec.Fields {
		if field.Name == "name" {
			optional := *field
			optional.Required = false
			spec.Fields[i] = &optional
		}
	}
	schema := spec.Schema()
	schema["description"] = kind.Summary
	return schema
}

// Starter is a commented manifest to begin from.
func Starter(kind *engine.Definition, name string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "# yaml-language-server: $schema=%s\n# %s\n# `billet explain %s` lists every parameter.\n", SchemaURL, kind.Summary, kind.Name)
	fmt.Fprintf(&out, "apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\nspec:\n", v1.APIVersion, kind.Name, name)
	for line := range strings.Lines(strings.Trim(kind.Starter, "\n")) {
		out.WriteString(strings.TrimRight("  "+line, " \n") + "\n")
	}
	return out.String()
}
