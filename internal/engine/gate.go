package engine

import (
	"strings"
)

// Need is what would let a blocked plan run. Each front end has its own way to give it.
type Need int

// The needs.
const (
	// NeedsPerson cannot be met by consent: the spec or the resource must change.
	NeedsPerson Need = iota
	NeedsReplace
	NeedsDisruption
)

// BlockedError says why a plan may not run.
type BlockedError struct {
	Need   Need
	Reason string
}

func (e *BlockedError) Error() string { return e.Reason }

// Blocked returns why the item's plan may not run with the consent that was given, or nil.
func (i *Item) Blocked() *BlockedError {
	plan := i.Plan
	reasons := append([]string(nil), plan.Refusals...)
	for _, change := range plan.Changes {
		if change.Effect == Refused {
			reasons = append(reasons, strings.TrimSuffix(change.Path+" cannot be changed: "+change.Note, ": "))
		}
	}
	replacing, disrupting := plan.Paths(Replaces), plan.Paths(Disruptive)
	switch {
	case reasons != nil:
		return &BlockedError{NeedsPerson, i.Scrub(strings.Join(reasons, "; "))}
	case replacing != nil && !i.mayReplace:
		return &BlockedError{NeedsReplace, "changing " + strings.Join(replacing, ", ") + " needs a replacement"}
	case plan.Action == Replace && !i.mayReplace:
		return &BlockedError{NeedsReplace, "it has to be replaced"}
	case disrupting != nil && plan.Action == Update && !i.mayDisrupt:
		return &BlockedError{NeedsDisruption, "changing " + strings.Join(disrupting, ", ") + " is disruptive"}
	}
	return nil
}

// Gate reports whether the run may go ahead. If not, each blocked item gets its *BlockedError.
func (r *Run) Gate() bool {
	open := true
	for _, item := range r.Items {
		if blocked := item.Blocked(); blocked != nil {
			item.Err, open = blocked, false
		}
	}
	return open
}
