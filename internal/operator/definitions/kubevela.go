package definitions

import (
	"fmt"
	"strings"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/operator"
	"github.com/billet/billet/internal/param"
)

// outputTemplate passes the properties on. Terraform took a quoted number for a number and the
// reverse, so existing Applications have both; they are converted to what the CRD takes.
const outputTemplate = `import "encoding/json"

output: {
	apiVersion: %q
	kind: %q
	metadata: name: context.name
	spec: {
		for k, v in parameter if v != null {
			if _convert[k] == _|_ {
				"\(k)": v
			}
			if _convert[k] != _|_ {
				if _convert[k] == "text" {
					"\(k)": "\(v)"
				}
				if _convert[k] == "texts" {
					"\(k)": {for key, value in v {"\(key)": "\(value)"}}
				}
				if _convert[k] == "literal" if "\(v)" != "" {
					"\(k)": json.Unmarshal("\(v)")
				}
			}
		}
	}
}

_convert: {
%s}

// Closed, because the API server would drop a misspelt property without a word.
parameter: %s
`

// readyCondition finds the Ready condition of the present generation, if there is one yet.
const readyCondition = `_ready: [
	if context.output.status != _|_ if context.output.status.conditions != _|_
	for c in context.output.status.conditions
	if c.type == "` + operator.Ready + `" if c.observedGeneration == context.output.metadata.generation {c},
]
`

const (
	healthPolicy = readyCondition + `isHealth: len([for c in _ready if c.status == "True" {c}]) > 0
`
	customStatus = readyCondition + `message: [for c in _ready {"\(c.reason): \(c.message)"}, "Waiting for billet-operator"][0]
`
)

func component(kind *engine.Definition) object {
	template := fmt.Sprintf(outputTemplate, v1.APIVersion, kind.Name, conversions(kind.Spec()), cueStruct(kind, kind.Spec(), ""))
	return object{
		"apiVersion": "core.oam.dev/v1beta1", "kind": "ComponentDefinition",
		"metadata": object{"name": kind.Component, "namespace": "vela-system", "annotations": object{"definition.oam.dev/description": kind.Summary}},
		"spec": object{
			"workload":  object{"definition": object{"apiVersion": v1.APIVersion, "kind": kind.Name}},
			"schematic": object{"cue": object{"template": template}},
			"status":    object{"healthPolicy": healthPolicy, "customStatus": customStatus},
		},
	}
}

// conversion says how outputTemplate converts a top-level property, or "" if it does not.
func conversion(field *param.Field) string {
	switch t := field.Type; {
	case freeForm(t, field):
		return ""
	case t.Kind == param.Text:
		return "text"
	case t.Kind == param.Map && t.Elem.Kind == param.Text:
		return "texts"
	case t.Kind == param.Bool, t.Kind == param.Int, t.Kind == param.Number:
		return "literal"
	}
	return ""
}

func conversions(spec *param.Type) string {
	var out strings.Builder
	for _, field := range spec.Fields {
		if how := conversion(field); how != "" {
			for _, name := range spellings(field) {
				fmt.Fprintf(&out, "\t%q: %q\n", name, how)
			}
		}
	}
	return out.String()
}

// cueStruct gives names and shapes only. The CRD and the operator check the values.
func cueStruct(kind *engine.Definition, t *param.Type, indent string) string {
	var out strings.Builder
	for _, field := range t.Fields {
		shape := cueType(kind, field.Type, field, indent+"\t")
		if t == kind.Spec() {
			shape += map[string]string{"text": " | number | bool", "literal": " | string"}[conversion(field)]
			if conversion(field) == "texts" {
				shape = "{[string]: string | number | bool}"
			}
		}
		for _, name := range spellings(field) {
			declaration := fmt.Sprintf("%q?: %s | null", name, shape)
			if mustGive(kind, field) && len(field.Aliases) == 0 {
				declaration = fmt.Sprintf("%q: %s", name, shape)
			}
			fmt.Fprintf(&out, "%s\t// +usage=%s\n%[1]s\t%[3]s\n", indent, description(field, name), declaration)
		}
	}
	return "close({\n" + out.String() + indent + "})"
}

func cueType(kind *engine.Definition, t *param.Type, rules *param.Field, indent string) string {
	switch {
	case freeForm(t, rules):
		return "string | {...} | [...]"
	case t.Kind == param.Object:
		return cueStruct(kind, t, indent)
	case t.Kind == param.List:
		return "[...(" + cueType(kind, t.Elem, rules, indent) + ")]"
	case t.Kind == param.Map:
		return "{[string]: " + cueType(kind, t.Elem, rules, indent) + "}"
	}
	return map[param.Kind]string{param.Text: "string", param.Bool: "bool", param.Int: "int", param.Number: "number"}[t.Kind]
}
