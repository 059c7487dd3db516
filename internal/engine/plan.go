package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/billet/billet/internal/document"
)

// Action is what a plan does to its resource as a whole.
type Action string

// The actions.
const (
	None    Action = "none"
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
)

// Effect is what it takes to make one change.
type Effect string

// The effects.
const (
	// InPlace changes harm nothing that is running.
	InPlace Effect = ""
	// Disruptive changes restart services or wipe nodes.
	Disruptive Effect = "disruptive"
	// Replaces marks a change that needs a new resource.
	Replaces Effect = "replace"
	// Refused changes cannot be made at all. The Note says why.
	Refused Effect = "refused"
)

// Change is one difference. From is nil for an addition and To for a removal. Neither holds a secret.
// For a whole part that comes or goes, the other of the two is the Action.
type Change struct {
	// Path is the parameter, or else the part of the resource, that differs.
	Path   string `json:"path"`
	From   any    `json:"from"`
	To     any    `json:"to"`
	Effect Effect `json:"effect,omitempty"`
	Note   string `json:"note,omitempty"`
	// Default marks a value of a new resource that is the parameter's default. Plans for people leave those out.
	Default bool `json:"default,omitempty"`
}

// Phase is a status reduced to what front ends act on.
type Phase string

// The phases.
const (
	Absent  Phase = "Absent"
	Working Phase = "Working"
	Ready   Phase = "Ready"
	// Stopped and Completed resources are at rest, as their owners meant them to be.
	Stopped   Phase = "Stopped"
	Completed Phase = "Completed"
	Failed    Phase = "Failed"
)

// State is a resource as last seen.
type State struct {
	Phase Phase
	// Idle is set on a Working resource of which only parts exist, and nothing runs.
	Idle bool
	// Status is the service's own word, such as "WAITING", and Reason its explanation.
	Status, Reason string
	Outputs        map[string]string
	// Document is the service's own description, with secrets masked.
	Document map[string]any
}

// Plan is what it takes to bring one resource to its spec.
type Plan struct {
	Action  Action
	Changes []Change
	// Where names the account, region or server. The operator stores and compares it, so its wording must last.
	Where string
	// Key is set when the spec named the resource by an alias, such as a CRN. It is the Key of its usual name.
	Key string
	// Losses say what data is destroyed, a phrase each.
	Losses []string
	// NotChecked lists given parameters that the service never returns.
	NotChecked []string
	Notes      []string
	// Refusals say why a person must act first. Any refusal stops the whole run before its first write.
	Refusals []string
	// Secrets are scrubbed from errors, along with the spec's secret parameters.
	Secrets []string

	// State is the resource before any step.
	State State
	// Observe, if set, gives the state after steps have run, whether or not they all succeeded.
	Observe func(ctx context.Context) (State, error)

	// Steps may also exist when Action is None, to wait for work already under way.
	Steps []*Step
	// Poll is the longest pause between attempts at a step, and Timeout the time all steps may take.
	// Zero means the engine's default.
	Poll, Timeout time.Duration
}

// Refuse adds a refusal.
func (p *Plan) Refuse(format string, args ...any) {
	p.Refusals = append(p.Refusals, fmt.Sprintf(format, args...))
}

// Note adds a note.
func (p *Plan) Note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// Paths returns the paths of the changes that have an effect.
func (p *Plan) Paths(effect Effect) []string {
	var paths []string
	for _, change := range p.Changes {
		if change.Effect == effect && !slices.Contains(paths, change.Path) {
			paths = append(paths, change.Path)
		}
	}
	return paths
}

// Additions lists each entry of an encoded spec as a change from nothing, for a create.
func Additions(spec *document.Node) []Change {
	changes := make([]Change, len(spec.Entries))
	for i, entry := range spec.Entries {
		changes[i] = Change{Path: entry.Key, To: entry.Value}
	}
	return changes
}
