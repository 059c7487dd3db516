package cdp

import (
	"iter"
	"slices"
	"strings"

	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

// difference is how a resource differs from the parameters that were given for it.
type difference struct {
	changes    []engine.Change
	notChecked []string
}

// comparison holds a spec against one that was read back. A parameter that is given, and was
// not read back, is never passed over: it is a change if it is in unset, and else not checked.
type comparison struct {
	want, have *document.Node
	// unset lists the parameters that the description leaves out only when they have no value.
	unset []string
	// normal, if set, reduces a parameter's text to what matters in it.
	normal func(path, text string) string
}

func (c comparison) run() (d difference) {
	have := map[string]*document.Node{}
	for path, value := range leaves("", c.have) {
		have[path] = value
	}
	for path, want := range leaves("", c.want) {
		switch live := have[path]; {
		case live == nil && !under(path, c.unset...):
			d.notChecked = append(d.notChecked, path)
		case !slices.Equal(c.values(path, want), c.values(path, live)), live == nil && under(path, "tags", "k8s_request.tags"):
			d.changes = append(d.changes, engine.Change{Path: path, From: shown(live), To: shown(want)})
		}
	}
	return d
}

// values returns a scalar or a list as a set.
func (c comparison) values(path string, node *document.Node) (set []string) {
	if node == nil {
		return nil
	}
	for _, item := range append([]*document.Node{node}, node.Items...) {
		if item.Text != "" && c.normal != nil {
			set = append(set, c.normal(path, item.Text))
		} else if item.Text != "" {
			set = append(set, item.Text)
		}
	}
	slices.Sort(set)
	return slices.Compact(set)
}

func shown(node *document.Node) any {
	if node == nil {
		return nil
	}
	return node
}

// leaves walks through maps, and gives each scalar and list with its path.
func leaves(prefix string, node *document.Node) iter.Seq2[string, *document.Node] {
	return func(yield func(string, *document.Node) bool) {
		if node.Kind != document.Map {
			yield(prefix, node)
			return
		}
		for _, entry := range node.Entries {
			for path, value := range leaves(strings.TrimPrefix(prefix+"."+entry.Key, "."), entry.Value) {
				if !yield(path, value) {
					return
				}
			}
		}
	}
}

// under reports whether path is one of the parameters, or inside one.
func under(path string, parameters ...string) bool {
	return slices.ContainsFunc(parameters, func(parameter string) bool {
		return path == parameter || strings.HasPrefix(path, parameter+".")
	})
}

// settings drops from an encoded spec the parameters that say what to do, and keeps those that describe the resource.
func settings[S any](spec *document.Node) *document.Node {
	return document.NewMap(slices.DeleteFunc(spec.Entries, func(entry document.Entry) bool {
		return param.TypeOf[S]().Field(entry.Key).Role != "" || under(entry.Key, "state", "datahub_start", "strict")
	})...)
}

// touches reports whether any of the parameters differs.
func (d difference) touches(parameters ...string) bool {
	return slices.ContainsFunc(d.changes, func(change engine.Change) bool { return under(change.Path, parameters...) })
}

// update is a call that changes some parameters in place.
type update[T any] struct {
	write[T]
	parameters []string
	// note goes with each change that it makes.
	note string
	// disruptive is set if it ends work that is running.
	disruptive bool
	// refusal, if set, is why it cannot be made after all.
	refusal string
}

// assign adds a difference to the plan, and returns the updates that it calls for.
// A change that no update makes is refused.
func assign[T any](plan *engine.Plan, d difference, updates []update[T]) []update[T] {
	for _, change := range d.changes {
		change.Effect, change.Note = engine.Refused, "it is fixed at creation"
		for _, u := range updates {
			switch {
			case !under(change.Path, u.parameters...):
			case u.refusal != "":
				change.Note = u.refusal
			case u.disruptive:
				change.Effect, change.Note = engine.Disruptive, u.note
			default:
				change.Effect, change.Note = engine.InPlace, u.note
			}
		}
		plan.Action, plan.Changes = engine.Update, append(plan.Changes, change)
	}
	plan.NotChecked = d.notChecked
	return slices.DeleteFunc(updates, func(u update[T]) bool { return !d.touches(u.parameters...) })
}

// paths names the parameters that differ.
func (d difference) paths() string {
	paths := make([]string, len(d.changes))
	for i, change := range d.changes {
		paths[i] = change.Path
	}
	return strings.Join(paths, ", ")
}

// add includes the difference in the part of the spec at path.
func (d *difference) add(path string, part difference) {
	for _, change := range part.changes {
		change.Path = path + "." + change.Path
		d.changes = append(d.changes, change)
	}
	for _, name := range part.notChecked {
		d.notChecked = append(d.notChecked, path+"."+name)
	}
}
