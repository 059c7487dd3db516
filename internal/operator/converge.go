package operator

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/billet/billet/internal/engine"
)

// busyPause is the time between plans of a resource that is busy with something no step waits for.
const busyPause = 15 * time.Second

func (p *pass) advance(ctx context.Context) (outcome, error) {
	if err := p.readSpec(); err != nil {
		return outcome{}, err
	}
	if p.deleting() {
		return p.finalize(ctx)
	}
	// `kubectl replace` drops the finalizer, and the new spec may never get as far as commit.
	if p.status.Claim != nil {
		if err := p.setFinalizer(ctx, true); err != nil {
			return outcome{}, err
		}
	}
	if p.hasJob() {
		return p.work(ctx)
	}
	return p.converge(ctx)
}

// converge plans afresh, and begins the plan if it may.
func (p *pass) converge(ctx context.Context) (outcome, error) {
	p.status.Plan = nil
	run, access, err := p.plan(ctx)
	if err != nil {
		return outcome{}, err
	}
	item := run.Items[0]
	if switchedOff(item) {
		p.status.State = item.State.Status
		return outcome{reason: string(item.State.Phase), message: strings.Join(item.Plan.Notes, "; ")}, nil
	}
	claim, held := p.claimOf(item), p.status.Claim
	if err := p.contest(ctx, claim, false); err != nil {
		return outcome{}, err
	}
	p.show(item)
	moved := held != nil && !held.same(claim)
	ours, exists := held != nil && !moved && held.covers(item.State), item.State.Phase != engine.Absent
	if ours {
		p.memory.access.Store(&access)
		p.see(item.State)
	}
	if !ours && exists && !p.flag(Adopt) {
		return outcome{}, p.needAdoption(claim)
	}
	if err := p.gate(item); err != nil {
		return outcome{}, cmp.Or(p.offerAdoption(ctx, item, access), err)
	}
	if ours && item.Plan.Action == engine.Replace {
		if err := p.checkUnused(ctx); err != nil {
			return outcome{}, err
		}
	}
	switch {
	case moved:
		return p.leave(ctx, claim)
	case p.flag(PlanOnly) && (item.Plan.Action != engine.None || !ours):
		return outcome{}, p.planOnly(item.Plan.Action)
	case p.flag(PlanOnly):
		return p.settle(ctx, item.State)
	}
	if err := p.commit(ctx, claim, item); err != nil {
		return outcome{}, err
	}
	p.memory.access.Store(&access)
	if !busy(item) {
		return p.settle(ctx, item.State)
	}
	return p.start(ctx, run, false)
}

// switchedOff reports whether the spec told the kind to leave the service alone, so that its plan names no place.
func switchedOff(item *engine.Item) bool {
	return item.Plan.Where == "" && item.State.Phase == engine.Stopped
}

// offerAdoption returns a stall if adoption would lift a refusal, and shows the plan as it would then be.
func (p *pass) offerAdoption(ctx context.Context, refused *engine.Item, access engine.Access) error {
	if p.flag(Adopt) || refused.Plan.Refusals == nil {
		return nil
	}
	consent := p.consent(refused.Target)
	consent.Adopt = true
	item := engine.New(access).Plan(ctx, []*engine.Target{refused.Target}, consent).Items[0]
	if item.Err != nil || len(item.Plan.Refusals) >= len(refused.Plan.Refusals) {
		return item.Err
	}
	p.show(item)
	return p.needAdoption(p.claimOf(item))
}

// busy reports whether a plan has anything to write, or anything to wait for.
func busy(item *engine.Item) bool {
	underWay := item.Plan.Action != engine.None || item.State.Phase == engine.Working
	return slices.ContainsFunc(item.Plan.Steps, func(step *engine.Step) bool { return underWay || !step.Wait })
}

func (p *pass) plan(ctx context.Context) (*engine.Run, engine.Access, error) {
	var access engine.Access
	if err := p.checkAnnotations(); err != nil {
		return nil, access, err
	}
	target, err := p.target(ctx)
	if err == nil {
		err = p.checkSecret(ctx)
	}
	if err == nil {
		access, err = p.credentials(ctx)
	}
	if err != nil {
		return nil, access, err
	}
	run := p.engineFor(target, access, false).Plan(ctx, []*engine.Target{target}, p.consent(target))
	return run, access, run.Items[0].Err
}

// commit stores the finalizer, the claim and the consent used. After it, any step may be the last.
func (p *pass) commit(ctx context.Context, claim *Claim, item *engine.Item) error {
	if p.checking && busy(item) {
		return errWouldWrite
	}
	if err := p.setFinalizer(ctx, true); err != nil {
		return err
	}
	if err := p.contest(ctx, claim, !p.checking); err != nil {
		return err
	}
	p.status.Claim = claim
	p.spendRetry()
	if busy(item) {
		p.mark(Reconciling, doing(item.Plan.Action), "working on "+claim.String())
	}
	return p.save(ctx)
}

func (p *pass) see(state engine.State) {
	p.status.State, p.status.Outputs = clip(state.Status, maxValue), state.Outputs
}

// settle reports a claimed resource that has no step left. If it is absent, it is too new to be seen.
func (p *pass) settle(ctx context.Context, state engine.State) (outcome, error) {
	p.see(state)
	p.status.Plan, p.status.Claim.Serial = nil, serial(state)
	result := outcome{reason: string(state.Phase), message: describe(state)}
	if state.Phase == engine.Working || state.Phase == engine.Absent {
		result.resume = busyPause
		return result, nil
	}
	p.spendApproval()
	if state.Phase == engine.Failed {
		return outcome{}, p.failed(result.message)
	}
	return result, p.publish(ctx)
}

func describe(state engine.State) string {
	return strings.TrimSuffix(cmp.Or(state.Status, string(state.Phase))+": "+state.Reason, ": ")
}
