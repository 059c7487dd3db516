package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "github.com/billet/billet/api/v1"
)

// Run is the plans of some resources, and then the outcome of applying them.
type Run struct{ Items []*Item }

// Item is one resource's part in a Run.
type Item struct {
	*Target
	// Plan is never nil. If planning failed it is empty, and Err is set.
	Plan *Plan
	// State is the resource as last seen.
	State State
	// Err has been scrubbed of secrets.
	Err error
	// Touched is set once a step that writes has begun.
	Touched bool
	// Waiting says what the run stopped waiting for, and Resume when to apply it again.
	// Both are zero if nothing is left to do.
	Waiting string
	Resume  time.Duration

	planErr                error
	mayReplace, mayDisrupt bool
	after                  []*Item
	began                  time.Time
}

// order makes each item wait for what it needs or, when deleting, for what needs it.
func (r *Run) order(deleting bool) {
	byKey := make(map[Ref]*Item, len(r.Items))
	for _, item := range r.Items {
		byKey[item.KeyRef()] = item
	}
	for _, item := range r.Items {
		for _, ref := range item.Needs {
			switch needed := byKey[ref]; {
			case needed == nil:
			case deleting:
				needed.after = append(needed.after, item)
			default:
				item.after = append(item.after, needed)
			}
		}
	}
}

// Changes reports whether any plan changes anything.
func (r *Run) Changes() bool {
	return slices.ContainsFunc(r.Items, func(item *Item) bool { return item.Plan.Action != None })
}

// Writes reports whether applying writes anything. It may with no change, to repair a kind's own bookkeeping.
func (r *Run) Writes() bool {
	return r.Changes() || slices.ContainsFunc(r.Items, func(item *Item) bool {
		return slices.ContainsFunc(item.Plan.Steps, func(step *Step) bool { return !step.Wait })
	})
}

// Err joins the items' errors, each under its name.
func (r *Run) Err() error {
	var failures []error
	for _, item := range r.Items {
		if item.Err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", item.Ref(), item.Err))
		}
	}
	return errors.Join(failures...)
}

// Digest is a fingerprint of what the run would do, and where. Plans hold no secret, so neither does it.
func (r *Run) Digest() string {
	var lines []string
	for _, item := range r.Items {
		if item.Plan.Action != None {
			line, _ := json.Marshal([]any{item.Kind.Name, item.Key, item.Plan.Where, item.Plan.Action, item.Plan.Changes, item.Plan.Losses})
			lines = append(lines, string(line))
		}
	}
	slices.Sort(lines)
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(strings.Join(lines, "\n"))))
}

// Scrub masks the resource's secrets in text that came from a service.
func (i *Item) Scrub(text string) string {
	secrets := slices.Concat(i.Secrets, i.Plan.Secrets)
	// Longest first, so that a secret which contains another is masked whole.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		if secret != "" {
			quoted := strconv.Quote(secret) // As a service that answers in JSON would repeat it.
			pairs = append(pairs, quoted[1:len(quoted)-1], v1.Masked, secret, v1.Masked)
		}
	}
	if pairs == nil {
		return text
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func (i *Item) see(state State) {
	state.Reason = i.Scrub(state.Reason)
	i.State = state
}

func (i *Item) fail(err error) {
	if i.Err = nil; err != nil {
		i.Err = scrubbedError{text: i.Scrub(err.Error()), cause: err}
	}
}

type scrubbedError struct {
	text  string
	cause error
}

func (e scrubbedError) Error() string { return e.text }
func (e scrubbedError) Unwrap() error { return e.cause }
