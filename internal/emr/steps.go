package emr

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/engine"
)

// This file turns calls into steps, and decides which failures are waited out.

// propagation is how long a new role, profile or security group may stay unknown.
const propagation = 2 * time.Minute

// step adds a write. Throttling that outlasts the SDK's retries is waited out.
func (p *planner) step(name string, do func(context.Context) error, after ...*engine.Step) *engine.Step {
	return p.Add(name, p.guard(do, cloud.Throttled), append(slices.Clip(after), p.first)...)
}

// eager adds a write on something so new that AWS may not know it everywhere yet.
func (p *planner) eager(name string, do func(context.Context) error, after ...*engine.Step) *engine.Step {
	return p.step(name, catchingUp(do, func(err error) bool {
		return cloud.Is(err, "NoSuchEntity", "InvalidGroup.NotFound", "InvalidVpcEndpointId.NotFound") ||
			cloud.Says(err, "InvalidParameterValue", "Invalid IAM Instance Profile name") || errors.Is(err, errUnseen)
	}), after...)
}

// errUnseen is wrapped when a read does not yet show what a write has just made or found.
var errUnseen = errors.New("AWS does not list it")

// catchingUp waits out the errors that only mean that a change has not spread through AWS.
// They are routine, so they are shown only if they last.
func catchingUp(do func(context.Context) error, passes func(error) bool) func(context.Context) error {
	return patiently(propagation, do, func(err error) string {
		if passes(err) {
			return "waiting for AWS to catch up"
		}
		return ""
	})
}

// patiently turns each error that waitingOn has words for into NotYet, for so long after the first of them.
func patiently(limit time.Duration, do func(context.Context) error, waitingOn func(error) string) func(context.Context) error {
	var since time.Time
	return func(ctx context.Context) error {
		err := do(ctx)
		if err == nil || waitingOn(err) == "" {
			return err
		}
		if since.IsZero() {
			since = time.Now()
		}
		if time.Since(since) > limit {
			return err
		}
		return engine.NotYet("%s", waitingOn(err))
	}
}

// quoting waits on the errors that wrap cause, in their own words.
func quoting(cause error) func(error) string {
	return func(err error) string {
		if errors.Is(err, cause) {
			return err.Error()
		}
		return ""
	}
}

// await adds a wait, which outlasts any passing failure of its reads.
func (p *planner) await(name string, do func(context.Context) error, after ...*engine.Step) *engine.Step {
	return p.Await(name, p.guard(do, cloud.Transient), after...)
}

func (p *planner) guard(do func(context.Context) error, passes func(error) bool) func(context.Context) error {
	return func(ctx context.Context) error {
		p.recent.Store(false)
		err := do(ctx)
		if passes(err) {
			return engine.NotYet("%v", cloud.Explain(err))
		}
		return cloud.Explain(err)
	}
}
