// Package render shows plans, results and progress: as text, as Markdown and as JSON.
// Everything that came from a file or a service passes through diag.Printable on its way to text.
package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/engine"
)

// Report is everything a command has to say. It is what -o json prints.
type Report struct {
	Resources   []Resource `json:"resources"`
	Diagnostics diag.List  `json:"diagnostics"`
	Skipped     []string   `json:"skipped"`
	Leftovers   []string   `json:"leftovers"`
	Digest      string     `json:"digest,omitempty"`
	Sandbox     bool       `json:"sandbox"`
	Error       string     `json:"error,omitempty"`
}

// Resource is one resource's plan, state and outcome.
type Resource struct {
	Kind       string            `json:"kind"`
	Name       string            `json:"name"`
	ID         string            `json:"id"`
	Where      string            `json:"where,omitempty"`
	Action     engine.Action     `json:"action"`
	Changes    []engine.Change   `json:"changes"`
	Losses     []string          `json:"losses"`
	NotChecked []string          `json:"not_checked"`
	Notes      []string          `json:"notes"`
	Status     string            `json:"status"`
	Phase      engine.Phase      `json:"phase,omitempty"`
	Reason     string            `json:"reason,omitempty"`
	Outputs    map[string]string `json:"outputs"`
	// Blocked says why apply would stop, and what would let it go on.
	Blocked string `json:"blocked,omitempty"`
	Waiting string `json:"waiting,omitempty"`
	Error   string `json:"error"`
}

// Describe returns an item as it stands.
func Describe(item *engine.Item) Resource {
	plan, state := item.Plan, item.State
	resource := Resource{
		Kind: item.Kind.Name, Name: item.Name, ID: item.Key, Where: plan.Where, Action: cmp.Or(plan.Action, engine.None),
		Changes: list(plan.Changes), Losses: list(plan.Losses), NotChecked: list(plan.NotChecked), Notes: []string{},
		Status: cmp.Or(state.Status, string(state.Phase)), Phase: state.Phase, Reason: state.Reason, Outputs: state.Outputs,
		Waiting: item.Waiting,
	}
	for _, note := range plan.Notes {
		resource.Notes = append(resource.Notes, item.Scrub(note))
	}
	if state.Phase == engine.Completed {
		resource.Status = string(engine.Completed)
	}
	if resource.Outputs == nil {
		resource.Outputs = map[string]string{}
	}
	if item.Err != nil {
		resource.Error = item.Err.Error()
	}
	return resource
}

func (r Resource) ref() string { return diag.Printable(r.Kind + "/" + r.Name) }

// JSON writes the report. Its lists are never null.
func (r Report) JSON(w io.Writer) error {
	r.Resources, r.Diagnostics, r.Skipped, r.Leftovers = list(r.Resources), list(r.Diagnostics), list(r.Skipped), list(r.Leftovers)
	return JSON(w, r)
}

// JSON writes any value, indented.
func JSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func list[S ~[]E, E any](items S) S {
	if items == nil {
		return S{}
	}
	return items
}

// summary counts the actions, as in "1 to create, 2 unchanged".
func (r Report) summary() string {
	counts := map[string]int{}
	for _, resource := range r.Resources {
		switch {
		case resource.Action != engine.None:
			counts["to "+string(resource.Action)]++
		case resource.Blocked != "":
			counts["refused"]++
		case resource.Error != "":
			counts["failed"]++
		default:
			counts["unchanged"]++
		}
	}
	var parts []string
	for _, label := range []string{"to create", "to update", "to replace", "to delete", "refused", "failed", "unchanged"} {
		if counts[label] > 0 {
			parts = append(parts, fmt.Sprint(counts[label], " ", label))
		}
	}
	title := "Plan: "
	if r.Sandbox {
		title = "Plan (sandbox): "
	}
	if counts["unchanged"] == len(r.Resources) {
		return title + "no changes."
	}
	return title + strings.Join(parts, ", ") + "."
}
