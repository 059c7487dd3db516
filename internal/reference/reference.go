// Package reference presents the parameter declarations: as text, as Markdown and as JSON Schema.
package reference

import (
	"fmt"
	"strings"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

// Entry is one parameter, at any depth.
type Entry struct {
	Path  string `json:"path"`
	Type  string `json:"type"`
	Doc   string `json:"description"`
	Rules []Rule `json:"rules"`
}

// Rule is one fact about a parameter, such as its default. Its values are code.
type Rule struct {
	Label  string   `json:"label"`
	Values []string `json:"values,omitempty"`
}

// Entries lists the parameter at path and all inside it, or every parameter if path is empty.
func Entries(spec *param.Type, path string) ([]Entry, error) {
	fields, prefix := spec.Fields, ""
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		field := spec.Field(name)
		if field == nil {
			return nil, fmt.Errorf("unknown parameter %q%s", path, diag.DidYouMean(name, spec.Names()))
		}
		spec, fields, prefix = field.Type.Leaf(), []*param.Field{field}, prefix+field.Name+"."
	}
	if path != "" {
		prefix = strings.TrimSuffix(prefix, fields[0].Name+".")
	}
	return entries(fields, prefix), nil
}

func entries(fields []*param.Field, prefix string) []Entry {
	var all []Entry
	for _, field := range fields {
		entry := Entry{Path: prefix + field.Name, Type: field.Type.String(), Doc: field.Doc, Rules: rules(field)}
		if field.JSONText || field.Type.Kind == param.JSON {
			entry.Type = "JSON text or YAML"
		}
		all = append(all, entry)
		if leaf := field.Type.Leaf(); leaf.Kind == param.Object && !field.JSONText {
			all = append(all, entries(leaf.Fields, entry.Path+".")...)
		}
	}
	return all
}

func rules(field *param.Field) []Rule {
	all := []Rule{}
	add := func(applies bool, label string, values ...string) {
		if applies {
			all = append(all, Rule{label, values})
		}
	}
	add(field.Required, "Required")
	if field.Default != nil {
		add(true, "Default", strings.Trim(field.Default.JSON(), `"`))
	}
	add(field.Choices != nil, "One of", field.Choices...)
	if field.Min != nil {
		add(true, "At least", fmt.Sprint(*field.Min))
	}
	if field.Max != nil {
		add(true, "At most", fmt.Sprint(*field.Max))
	}
	add(field.Must != "", "Must "+field.Must)
	add(field.Aliases != nil, "Also spelt", field.Aliases...)
	return all
}

// Sentences gives the description and the rules, with each value passed through code.
func (e Entry) Sentences(code func(string) string) string {
	sentences := []string{e.Doc}
	for _, rule := range e.Rules {
		values := make([]string, len(rule.Values))
		for i, value := range rule.Values {
			values[i] = code(value)
		}
		sentences = append(sentences, strings.TrimSpace(rule.Label+" "+strings.Join(values, ", "))+".")
	}
	return strings.TrimSpace(strings.Join(sentences, " "))
}

// Text lays entries out for a terminal.
func Text(all []Entry) string {
	var out strings.Builder
	for _, entry := range all {
		fmt.Fprintf(&out, "%s  (%s)\n    %s\n", entry.Path, entry.Type, entry.Sentences(func(value string) string { return value }))
	}
	return out.String()
}

// Table lays entries out in Markdown.
func Table(all []Entry) string {
	var out strings.Builder
	out.WriteString("| Parameter | Type | Description |\n|---|---|---|\n")
	for _, entry := range all {
		entry.Doc = prose(entry.Doc)
		sentences := entry.Sentences(func(value string) string { return "`" + value + "`" })
		fmt.Fprintf(&out, "| `%s` | %s | %s |\n", entry.Path, entry.Type, strings.ReplaceAll(sentences, "|", `\|`))
	}
	return out.String()
}

// prose keeps placeholders such as <id> from being read as HTML, except inside code spans.
func prose(text string) string {
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = strings.ReplaceAll(parts[i], "<", `\<`)
	}
	return strings.Join(parts, "`")
}

// Page is a kind's reference page.
func Page(kind *engine.Definition) string {
	var out strings.Builder
	fmt.Fprintf(&out, "# %s\n\n%s\nKubeVela component type: `%s`. Ansible modules: `billet.cloud.%s` and `%[4]s_info`.\n\n",
		kind.Name, kind.Summary, kind.Component, kind.Module)
	out.WriteString("`name` defaults to `metadata.name`.\n\n## Parameters\n\n" + Table(entries(kind.Spec().Fields, "")))
	out.WriteString("\n## Outputs\n\n| Key | Meaning |\n|---|---|\n")
	for _, output := range kind.Outputs {
		fmt.Fprintf(&out, "| `%s` | %s |\n", output.Name, prose(output.Doc))
	}
	return out.String()
}
