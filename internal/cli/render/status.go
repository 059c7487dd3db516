package render

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/engine"
)

// Statuses writes each resource's status, what is unfinished, and its outputs.
func (r Report) Statuses(w io.Writer) {
	var out strings.Builder
	for _, resource := range r.Resources {
		status := resource.Status
		if resource.Action == engine.Delete && resource.Error == "" && resource.Waiting == "" {
			status, resource.Outputs, resource.Reason = "deleted", nil, ""
		}
		if status == "" {
			continue // It was not looked at, or the look failed.
		}
		fmt.Fprintf(&out, "%s: %s\n", resource.ref(), diag.Printable(status))
		var rows [][]string
		if resource.Reason != "" {
			rows = append(rows, []string{"  reason", resource.Reason})
		}
		for _, key := range slices.Sorted(maps.Keys(resource.Outputs)) {
			if resource.Outputs[key] != "" {
				rows = append(rows, []string{"  " + key, resource.Outputs[key]})
			}
		}
		if resource.Waiting != "" {
			rows = append(rows, []string{"  unfinished", resource.Waiting + "; run the command again to go on"})
		}
		Table(&out, rows)
	}
	fmt.Fprint(w, &out)
}

// List writes a line for each resource.
func (r Report) List(w io.Writer) {
	rows := [][]string{{"KIND", "NAME", "STATUS", "ID"}}
	for _, resource := range r.Resources {
		rows = append(rows, []string{resource.Kind, resource.Name, resource.Status, resource.ID})
	}
	Table(w, rows)
}

// Table writes rows in aligned columns.
func Table(w io.Writer, rows [][]string) {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = diag.Printable(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	table.Flush()
	fmt.Fprint(w, &out)
}
