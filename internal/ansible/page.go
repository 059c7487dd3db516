package ansible

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/param"
)

// section is a part of an ansible-doc page.
type section = map[string]any

// page returns what ansible-doc reads from the file beside a module.
func (m module) page() (*document.Node, error) {
	summary := fmt.Sprintf("Create, change and delete %s resources", m.kind.Name)
	behaviour := "Compares the live resource with the options, and changes only what differs."
	if m.info {
		summary = fmt.Sprintf("Describe %s resources", m.kind.Name)
		behaviour = "Returns an empty list if nothing fits, and never changes anything."
	}
	notes := []string{"Set BILLET_SANDBOX to a folder to run against built-in stand-ins."}
	if m.kind.Variables != nil {
		notes = append(notes, "Credentials and endpoint come from "+strings.Join(m.kind.Variables, ", ")+".")
	}
	other := module{kind: m.kind, info: !m.info}
	return document.FromValue(section{
		"DOCUMENTATION": section{
			"module": m.name(), "short_description": summary, "description": []string{m.kind.Summary, behaviour},
			"author": []string{"The billet project"}, "notes": notes, "options": optionSections(m.options()),
			"seealso": []section{{"module": other.fullName()}},
			"attributes": section{
				"check_mode": section{"support": "full", "description": "Predicts the change, and neither writes nor waits."},
				"diff_mode":  section{"support": map[bool]string{false: "full", true: "none"}[m.info], "description": "Shows each value that changes."},
			},
		},
		"EXAMPLES": m.examples(),
		"RETURN":   m.returnSections(),
	})
}

func optionSections(object *param.Type) section {
	options := section{}
	for _, field := range object.Fields {
		if field.Role != param.Operator {
			options[field.Name] = optionSection(field)
		}
	}
	return options
}

func optionSection(field *param.Field) section {
	description := []string{cmp.Or(field.Doc, field.Name)}
	option := section{"type": typeName(field.Type)}
	switch leaf := field.Type.Leaf(); {
	case field.JSONText:
		option["type"], description = "raw", append(description, "JSON text, or the same as plain YAML.")
	case leaf.Kind == param.Secret:
		description = append(description, "A secret, never shown. Give the text, or a map with the key env or file that says where it is.")
	case leaf.Kind == param.Object:
		option["suboptions"] = optionSections(leaf)
	}
	if option["type"] == "list" {
		option["elements"] = typeName(field.Type.Elem)
	}
	if field.Required {
		option["required"] = true
	}
	if field.Default != nil {
		option["default"] = field.Default
	}
	if len(field.Aliases) > 0 {
		option["aliases"] = field.Aliases
	}
	if len(field.Choices) > 0 {
		option["choices"] = field.Choices
	}
	option["description"] = description
	return option
}

func typeName(t *param.Type) string {
	return map[param.Kind]string{
		param.Text: "str", param.Bool: "bool", param.Int: "int", param.Number: "float", param.List: "list",
		param.Map: "dict", param.Object: "dict", param.Secret: "raw", param.JSON: "raw",
	}[t.Kind]
}

func (m module) examples() string {
	if m.info {
		return fmt.Sprintf("- name: List all %s\n  %s:\n  register: found\n", m.resultKey(), m.fullName())
	}
	var text strings.Builder
	fmt.Fprintf(&text, "- name: Create the %s, or bring it up to date\n  %s:\n", m.kind.Noun, m.fullName())
	if !strings.Contains("\n"+m.kind.Starter, "\nname:") {
		text.WriteString("    name: example\n")
	}
	for line := range strings.Lines(m.kind.Starter) {
		text.WriteString(strings.TrimRight("    "+line, " \n") + "\n")
	}
	return text.String()
}

func (m module) returnSections() section {
	value := func(kind, returned, description string) section {
		return section{"type": kind, "returned": returned, "description": description}
	}
	list := func(elements, returned, description string) section {
		return section{"type": "list", "elements": elements, "returned": returned, "description": description}
	}
	values := section{
		"sdk_out":       value("str", "with debug", "A line for each request and step."),
		"sdk_out_lines": list("str", "with debug", "The lines of sdk_out."),
		"sandbox":       value("str", "when BILLET_SANDBOX is set", "The sandbox's folder."),
	}
	var outputs section
	if m.info {
		values[m.resultKey()] = list("dict", "success", "The service's own description of each, with secrets masked.")
		outputs = list("dict", "success", "The outputs of each, in the same order.")
	} else {
		values[m.resultKey()] = value("dict", "success", "The service's own description, with secrets masked. Empty if it does not exist.")
		outputs = value("dict", "success", "The same outputs as billet get shows.")
		plan := value("dict", "success", "What was done, or in check mode would be.")
		plan["contains"] = section{
			"action":      value("str", "success", "One of none, create, update, replace and delete."),
			"where":       value("str", "success", "The account, region or server."),
			"changes":     list("dict", "success", "Each difference, as path, from and to."),
			"losses":      list("str", "success", "The data that is destroyed."),
			"not_checked": list("str", "success", "Given options that the service never returns, and so cannot be compared."),
			"notes":       list("str", "success", "Anything else worth knowing."),
		}
		values["plan"] = plan
	}
	contains := section{}
	for _, output := range m.kind.Outputs {
		contains[output.Name] = value("str", "when known", output.Doc)
	}
	outputs["contains"], values["outputs"] = contains, outputs
	return values
}
