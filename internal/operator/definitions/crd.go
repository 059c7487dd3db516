package definitions

import (
	"slices"
	"strings"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/operator"
	"github.com/billet/billet/internal/param"
)

// CRD returns the kind's CustomResourceDefinition.
func CRD(kind *engine.Definition) map[string]any {
	column := func(name, path string, priority int) object {
		return object{"name": name, "type": "string", "jsonPath": path, "priority": priority}
	}
	ready := `.status.conditions[?(@.type=="` + operator.Ready + `")].`
	return object{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"metadata": object{"name": kind.Plural() + "." + v1.Group},
		"spec": object{
			"group": v1.Group, "scope": "Namespaced",
			"names": object{"kind": kind.Name, "plural": kind.Plural(), "singular": strings.ToLower(kind.Name), "categories": []string{"billet"}},
			"versions": []object{{
				"name": v1.Version, "served": true, "storage": true, "subresources": object{"status": object{}},
				"additionalPrinterColumns": []object{
					column("Ready", ready+"status", 0), column("Reason", ready+"reason", 0), column("State", ".status.state", 0),
					column("Resource", ".status.claim.key", 0), column("Plan", ".status.plan.action", 0),
					{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}, column("Message", ready+"message", 1),
				},
				"schema": object{"openAPIV3Schema": object{
					"type": "object", "description": kind.Summary, "required": []string{"spec"},
					"properties": object{"spec": objectSchema(kind, kind.Spec()), "status": statusSchema(kind)},
				}},
			}},
		},
	}
}

func statusSchema(kind *engine.Definition) object {
	status := objectSchema(kind, param.TypeOf[operator.Status]())
	conditions := status["properties"].(object)["conditions"].(object)
	conditions["x-kubernetes-list-type"], conditions["x-kubernetes-list-map-keys"] = "map", []string{"type"}
	condition := conditions["items"].(object)
	condition["required"] = []string{"type", "status"}
	condition["properties"].(object)["lastTransitionTime"] = object{"type": "string", "format": "date-time"}
	return status
}

func objectSchema(kind *engine.Definition, t *param.Type) object {
	properties := object{}
	var required []string
	var alternatives []object
	for _, field := range t.Fields {
		var anyOf []object
		for _, name := range spellings(field) {
			property := schema(kind, field.Type, field)
			if text := description(field, name); text != "" {
				property["description"] = text
			}
			properties[name], anyOf = property, append(anyOf, object{"required": []string{name}})
		}
		switch {
		case !mustGive(kind, field):
		case len(field.Aliases) == 0:
			required = append(required, field.Name)
		default:
			alternatives = append(alternatives, object{"anyOf": anyOf})
		}
	}
	result := object{"type": "object", "properties": properties}
	if required != nil {
		result["required"] = required
	}
	if alternatives != nil {
		result["allOf"] = alternatives
	}
	return result
}

// schema is strict about text: kubectl has already read an unquoted 0123 or 1.10 as another number.
func schema(kind *engine.Definition, t *param.Type, rules *param.Field) object {
	switch {
	case freeForm(t, rules):
		return object{"x-kubernetes-preserve-unknown-fields": true}
	case t.Kind == param.Object:
		return objectSchema(kind, t)
	case t.Kind == param.List:
		return object{"type": "array", "items": schema(kind, t.Elem, rules)}
	case t.Kind == param.Map:
		return object{"type": "object", "additionalProperties": schema(kind, t.Elem, rules)}
	}
	result := object{"type": string(t.Kind)}
	if len(rules.Choices) > 0 {
		result["enum"] = append(slices.Clone(rules.Choices), "")
	}
	if rules.Pattern != nil {
		result["pattern"] = "^$|" + rules.Pattern.String()
	}
	if rules.Min != nil {
		result["minimum"] = *rules.Min
	}
	if rules.Max != nil {
		result["maximum"] = *rules.Max
	}
	return result
}
