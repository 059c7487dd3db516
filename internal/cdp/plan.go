package cdp

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/cdp/controlplane"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
)

// This file has the parts of planning that are the same for both kinds.

type object = controlplane.Object

// begin reads the resource and starts an empty plan for it. The secrets are those of the spec.
func (t *tracker[T]) begin(ctx context.Context, waiting v1.CDPWaiting, secrets ...string) (*controlplane.Description[T], error) {
	live, err := t.catalog(t.client).Get(ctx, t.ref)
	if err != nil {
		return nil, err
	}
	t.plan = &engine.Plan{
		Action: engine.None, Where: t.client.Host(), Observe: t.observe,
		Poll:    max(time.Duration(waiting.Delay)*time.Second, 50*time.Millisecond),
		Timeout: max(time.Duration(waiting.Timeout)*time.Second, time.Millisecond),
	}
	if live != nil {
		t.crn, t.plan.Key, secrets = live.CRN, live.String(), append(secrets, live.Secrets...)
	}
	for _, secret := range secrets {
		t.plan.Secrets = append(t.plan.Secrets, spellings(secret)...)
	}
	t.see(live)
	t.plan.State = state(live, t.outputs)
	return live, nil
}

// spellings are the forms in which a service may quote a secret.
func spellings(secret string) []string {
	quoted, _ := json.Marshal(secret)
	escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(secret)
	var forms []string
	for _, form := range slices.Compact([]string{string(quoted[1 : len(quoted)-1]), escaped, secret}) {
		forms = append(forms, form, controlplane.OneLine(form))
	}
	return slices.DeleteFunc(slices.Compact(forms), func(form string) bool { return form == "" })
}

// see takes in a description. The reason for a failure may quote the request, with its secrets.
func (t *tracker[T]) see(live *controlplane.Description[T]) {
	if t.last = live; live != nil {
		live.Conceal(t.plan.Secrets)
	}
}

func (t *tracker[T]) observe(ctx context.Context) (engine.State, error) {
	if t.fresh = false; time.Since(t.looked) > time.Second {
		live, err := t.catalog(t.client.Forgetful()).Get(ctx, t.ref)
		if err != nil {
			return engine.State{}, err
		}
		t.see(live)
	}
	return state(t.last, t.outputs), nil
}

func state[T any](live *controlplane.Description[T], outputs func(*controlplane.Description[T]) map[string]string) engine.State {
	if live == nil {
		return engine.State{Phase: engine.Absent}
	}
	current := engine.State{Phase: engine.Working, Status: live.Status, Reason: live.Reason, Outputs: outputs(live), Document: live.Document}
	maps.DeleteFunc(current.Outputs, func(_, value string) bool { return value == "" })
	switch {
	case live.Class.Up():
		current.Phase = engine.Ready
	case live.Class == controlplane.Stopped:
		current.Phase = engine.Stopped
	case live.Class.Failure():
		current.Phase = engine.Failed
	}
	return current
}

// end returns the plan. Without wait, it ends with its last write.
func (t *tracker[T]) end(wait bool) *engine.Plan {
	for steps := &t.plan.Steps; !wait && len(*steps) > 0 && (*steps)[len(*steps)-1].Wait; {
		*steps = (*steps)[:len(*steps)-1]
	}
	return t.plan
}

// create adds the steps that make the resource and wait for it.
func (t *tracker[T]) create(w write[T], given *document.Node, compare func(*controlplane.Description[T]) difference) {
	t.plan.Action, t.plan.Changes = engine.Create, engine.Additions(given)
	w.eager, w.done = true, func(live *controlplane.Description[T]) bool { return live != nil }
	step := t.send(w)
	try := step.Do
	step.Do = func(ctx context.Context) error {
		// If it was found and not made, another run may have made it from another spec.
		if err := try(ctx); err != nil || !t.fresh {
			return err
		}
		if d := compare(t.last); d.changes != nil {
			return fmt.Errorf("it was created meanwhile, with a different %s; plan again", d.paths())
		}
		return nil
	}
	t.await("wait until it is ready", func(live *controlplane.Description[T]) bool { return live.Class.Up() })
}

// usable reports whether a resource can be brought to a spec at all, and refuses the plan if not.
func (t *tracker[T]) usable(live *controlplane.Description[T], options engine.Options) bool {
	switch {
	case options.Replace:
		t.plan.Refuse("CDP resources are never replaced; destroy it, then apply")
	case live.Class == controlplane.Deleting:
		t.plan.Refuse("it is being deleted (%s); try again when it is gone", live.Status)
	case live.Class == controlplane.Broken:
		t.plan.Refuse("%s; it can only be destroyed", condition(live))
	case live.Partial && live.Class.AtRest():
		t.plan.Refuse("CDP lists it, but will not describe it; try again")
	}
	return t.plan.Refusals == nil
}

// join waits for an operation that is already under way.
func (t *tracker[T]) join(live *controlplane.Description[T]) {
	if !live.Class.AtRest() && !live.Class.Failure() {
		t.await("wait for "+live.Status+" to end", func(live *controlplane.Description[T]) bool { return live.Class.AtRest() })
	}
}

// recheck compares again what was planned while it was being created, when its description was incomplete.
func (t *tracker[T]) recheck(live *controlplane.Description[T], compare func(*controlplane.Description[T]) difference) {
	if live.Class != controlplane.Creating {
		return
	}
	t.then("compare it with the spec", func(context.Context) error {
		if d := compare(t.last); d.changes != nil {
			return fmt.Errorf("it was created with a different %s; apply again", d.paths())
		}
		return nil
	}).Wait = true
}

// apply adds the steps for an update. It is over when the description shows it, since the status may lag.
func (t *tracker[T]) apply(u update[T], compare func(*controlplane.Description[T]) difference) {
	u.done = func(live *controlplane.Description[T]) bool {
		return !live.Partial && !compare(live).touches(u.parameters...)
	}
	t.send(u.write)
	if !u.eager {
		t.await("wait for the change to "+u.parameters[0], func(live *controlplane.Description[T]) bool { return live.Class.AtRest() && u.done(live) })
	}
}

// delete adds the steps that remove the resource, or that wait for a deletion already under way.
func (t *tracker[T]) delete(live *controlplane.Description[T], w write[T], force, persist bool) {
	t.deleting = true
	w.eager, w.done = true, func(live *controlplane.Description[T]) bool {
		return live == nil || live.Class == controlplane.Deleting
	}
	if w.done(live) {
		t.plan.Losses = nil
		t.plan.Note("it is already being deleted (%s)", live.Status)
	} else {
		t.plan.Action, t.plan.Changes = engine.Delete, []engine.Change{{Path: "crn", From: live.CRN}}
		if force {
			t.plan.Note("force: resources that fail to be deleted stay in the cloud account")
		}
		t.send(w)
	}
	t.awaitGone(persist)
}

// sent drops the fields of a request that have no value. False, zero and an empty list are values.
func sent(request object) object {
	maps.DeleteFunc(request, func(_ string, value any) bool {
		switch value := value.(type) {
		case string:
			return value == ""
		case []string:
			return value == nil
		case []controlplane.Tag:
			return value == nil
		case object:
			return len(sent(value)) == 0
		}
		return value == nil
	})
	return request
}

// ifGiven is a field that is sent only if the user gave it.
func ifGiven[V any](option v1.Opt[V]) any {
	if !option.Given {
		return nil
	}
	return option.Value
}

// returned is a parameter that is known only if the service returned it.
func returned[V any](value *V) v1.Opt[V] {
	if value == nil {
		return v1.Opt[V]{}
	}
	return v1.Some(*value)
}

func tagList(tags map[string]string) (list []controlplane.Tag) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, controlplane.Tag{Key: key, Value: tags[key]})
	}
	return list
}

// nonEmpty makes an empty list nil, which in a spec is "not given".
func nonEmpty(list []string) []string {
	if len(list) == 0 {
		return nil
	}
	return list
}

// always is a request that does not depend on the live resource.
func always[T any](request object) func(*controlplane.Description[T]) object {
	return func(*controlplane.Description[T]) object { return request }
}

func states[T any](all []*controlplane.Description[T], outputs func(*controlplane.Description[T]) map[string]string) []engine.State {
	list := make([]engine.State, len(all))
	for i, live := range all {
		list[i] = state(live, outputs)
	}
	return list
}
