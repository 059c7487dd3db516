package ansible

import (
	"strings"
	"sync"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
)

// result is the object that a module prints.
type result map[string]any

func newResult() result { return result{"changed": false} }

func (r result) warn(text string) {
	warnings, _ := r["warnings"].([]string)
	r["warnings"] = append(warnings, diag.Printable(text))
}

// fail does nothing if err is nil. Ansible prints the message as it is, so it is made one line of plain text.
func (r result) fail(err error) {
	if err != nil {
		r["failed"], r["msg"] = true, diag.Printable(strings.ReplaceAll(err.Error(), "\n", "; "))
	}
}

func (r result) addLog(text string) {
	r["sdk_out"] = text
	r["sdk_out_lines"] = strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// describe adds the plan, and the resource as last seen.
func (c *call) describe(out result) {
	plan, state := c.item.Plan, c.item.State
	out[c.resultKey()], out["outputs"] = c.masked(orEmpty(state.Document)), orEmpty(state.Outputs)
	out["plan"] = map[string]any{
		"action": plan.Action, "where": plan.Where, "changes": orNone(plan.Changes),
		"losses": orNone(plan.Losses), "not_checked": orNone(plan.NotChecked), "notes": orNone(plan.Notes),
	}
	if c.diffMode && plan.Action != engine.None {
		out["diff"] = diffOf(c.item)
	}
}

// masked scrubs a document, in case the service repeats a secret in a field of free text.
func (c *call) masked(description map[string]any) any {
	if len(c.item.Secrets)+len(c.item.Plan.Secrets) == 0 {
		return description
	}
	tree, err := document.FromValue(description)
	if err != nil {
		return map[string]any{}
	}
	c.scrubTree(tree)
	return tree
}

func (c *call) scrubTree(node *document.Node) {
	if !node.Literal {
		node.Text = c.scrub(node.Text)
	}
	for _, item := range node.Items {
		c.scrubTree(item)
	}
	for _, entry := range node.Entries {
		c.scrubTree(entry.Value)
	}
}

// diffOf gives the two sides that --diff compares.
func diffOf(item *engine.Item) map[string]any {
	before, after := side{}, side{}
	for _, change := range item.Plan.Changes {
		before.add(change.Path, change.From)
		after.add(change.Path, change.To)
	}
	switch item.Plan.Action {
	case engine.Create:
		before["state"], after["state"] = []any{absent}, []any{present}
	case engine.Delete:
		before["state"], after["state"] = []any{present}, []any{absent}
	case engine.Replace:
		before["state"], after["state"] = []any{present}, []any{"replaced"}
	}
	for _, loss := range item.Plan.Losses {
		after.add("destroyed", loss)
	}
	header := diag.Printable(item.Ref().String())
	return map[string]any{"before_header": header, "before": before.values(), "after_header": header, "after": after.values()}
}

// side holds values by path. A plan may change one path several times, as when it adds two rules.
type side map[string][]any

func (s side) add(path string, value any) {
	if value != nil {
		s[path] = append(s[path], value)
	}
}

func (s side) values() map[string]any {
	values := map[string]any{}
	for path, all := range s {
		if values[path] = all; len(all) == 1 {
			values[path] = all[0]
		}
	}
	return values
}

// orEmpty and orNone keep null out of results, so that playbooks can loop over them.
func orEmpty[V any](values map[string]V) map[string]V {
	if values == nil {
		return map[string]V{}
	}
	return values
}

func orNone[V any](values []V) []V { return append([]V{}, values...) }

// debugLog collects lines from concurrent requests.
type debugLog struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (l *debugLog) Write(line []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.Write(line)
}

func (l *debugLog) String() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.String()
}
