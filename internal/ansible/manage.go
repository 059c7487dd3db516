package ansible

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/billet/billet/internal/engine"
)

// manage plans the task's resource and, unless in check mode, carries the plan out.
func (c *call) manage(ctx context.Context, access engine.Access, out result) error {
	run := c.plan(ctx, engine.New(access))
	c.item = run.Items[0]
	if c.item.Err != nil {
		return run.Err()
	}
	defer c.describe(out)
	if !run.Gate() {
		return withRemedy(run.Err())
	}
	writes := writingSteps(c.item.Plan)
	changes := run.Changes() && len(writes) > 0
	if c.checkMode {
		out["changed"] = changes
		return nil
	}
	undone, err := c.apply(ctx, run, access, writes)
	// A write whose reply was lost counts as undone, but shows in the state.
	cameOrWent := (c.item.State.Phase == engine.Absent) != (c.item.Plan.State.Phase == engine.Absent)
	out["changed"] = changes && (len(undone) < len(writes) || cameOrWent)
	if err == nil && len(undone) > 0 {
		out.warn(fmt.Sprintf("%s is not finished, because wait is off; run the task again to %s", c.item.Ref(), undone[0]))
	}
	return err
}

func (c *call) plan(ctx context.Context, planner *engine.Engine) *engine.Run {
	targets := []*engine.Target{c.item.Target}
	if c.deleting {
		return planner.PlanDelete(ctx, targets)
	}
	// OnlyIfNeeded, or a playbook would replace its resource on every run.
	consent := engine.Consent{OnlyIfNeeded: true, Disruption: c.options.AllowDisruption, Adopt: c.options.Adopt, RetryFailed: true}
	if c.options.Replace {
		consent.Replace = targets
	}
	return planner.Plan(ctx, targets, consent)
}

func writingSteps(plan *engine.Plan) []string {
	var names []string
	for _, step := range plan.Steps {
		if !step.Wait {
			names = append(names, step.Name)
		}
	}
	return names
}

// apply returns those of the writes that were not done.
func (c *call) apply(ctx context.Context, run *engine.Run, access engine.Access, writes []string) (undone []string, err error) {
	var mutex sync.Mutex
	undone = slices.Clone(writes)
	options := engine.ApplyOptions{Timeout: time.Duration(c.options.Timeout) * time.Second, Progress: func(event engine.Event) {
		mutex.Lock()
		defer mutex.Unlock()
		if i := slices.Index(undone, event.Step); i >= 0 && event.Ended && !event.Failed {
			undone = slices.Delete(undone, i, i+1)
		}
		if access.Debug != nil {
			fmt.Fprintf(access.Debug, "%s: %s\n", event.Step, progress(event))
		}
	}}
	if !c.options.Wait {
		options.Mode = engine.NoWait
	}
	err = run.Apply(ctx, options)
	return undone, err
}

func progress(event engine.Event) string {
	switch {
	case event.Failed:
		return "failed"
	case event.Ended:
		return "done"
	case event.Waiting != "":
		return event.Waiting
	}
	return "started"
}

// withRemedy names the option that would let a blocked plan run.
func withRemedy(err error) error {
	blocked, _ := errors.AsType[*engine.BlockedError](err)
	switch blocked.Need {
	case engine.NeedsReplace:
		return fmt.Errorf("%w; nothing was changed. To delete it and make a new one, set replace: true", err)
	case engine.NeedsDisruption:
		return fmt.Errorf("%w; nothing was changed. To go ahead, set allow_disruption: true", err)
	}
	return err
}

// find serves an _info module.
func (c *call) find(ctx context.Context, access engine.Access, out result) error {
	states, err := c.search(ctx, access)
	if err != nil {
		return err
	}
	documents, outputs := make([]map[string]any, len(states)), make([]map[string]string, len(states))
	for i, state := range states {
		documents[i], outputs[i] = orEmpty(state.Document), orEmpty(state.Outputs)
	}
	out[c.resultKey()], out["outputs"] = documents, outputs
	return nil
}
