package operator

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/billet/billet/internal/engine"
)

const (
	unreachableClaim = "ClaimUnreachable"
	// forceGrace is how long forceDelete lets a deletion run, so that it outlasts a throttled call.
	forceGrace = 10 * time.Second
	letGo      = "set deleteResource: false to leave it as it is"
)

// finalize removes what a deleted object made, and then lets the object go.
func (p *pass) finalize(ctx context.Context) (outcome, error) {
	// Another finalizer may keep an object that we have let go, with a claim that is no longer true.
	if p.status.Claim == nil || !p.settings.DeleteResource || !controllerutil.ContainsFinalizer(p.object, finalizer) {
		return p.disown(ctx)
	}
	result, err := p.remove(ctx)
	if p.released || !p.settings.ForceDelete {
		return result, err
	}
	if left := forceGrace - time.Since(p.object.GetDeletionTimestamp().Time); left > 0 {
		result.resume = min(result.resume, max(left, shortestPause))
		return result, err
	}
	p.announce(ctx, true, "Abandoned", fmt.Sprintf("forceDelete let the object go before %s was wholly deleted", p.status.Claim))
	return p.disown(ctx)
}

func (p *pass) remove(ctx context.Context) (outcome, error) {
	if p.hasJob() {
		return p.work(ctx)
	}
	run, err := p.planRemoval(ctx)
	if err != nil {
		return outcome{}, err
	}
	return p.beginRemoval(ctx, run)
}

// leave gives up the claimed resource, because the spec now names another.
func (p *pass) leave(ctx context.Context, next *Claim) (outcome, error) {
	var run *engine.Run
	fate := "left as it is"
	if p.settings.DeleteResource {
		var err error
		if run, err = p.planRemoval(ctx); err != nil {
			return outcome{}, err
		}
		if len(run.Items[0].Plan.Steps) == 0 {
			return p.beginRemoval(ctx, run) // Nothing was made, so nothing is lost.
		}
		fate = "deleted"
	}
	switch {
	case !p.approved(AllowReplace):
		return outcome{}, p.needApproval("IdentityChanged", AllowReplace, fmt.Sprintf("the spec now names %s, so %s would be %s", next, p.status.Claim, fate))
	case run != nil:
		return p.beginRemoval(ctx, run)
	case p.flag(PlanOnly):
		return outcome{}, p.planOnly(engine.Replace)
	}
	return p.disown(ctx)
}

// planRemoval plans the deletion of the claimed resource. If the object's credentials are gone, as when
// their Secret is deleted along with it, or now lead elsewhere, it uses those that last worked.
func (p *pass) planRemoval(ctx context.Context) (*engine.Run, error) {
	target, err := p.claimedTarget()
	if err != nil {
		return nil, err
	}
	access, err := p.credentials(ctx)
	var run *engine.Run
	if err == nil {
		run, err = p.planRemovalWith(ctx, target, access)
	}
	if last := p.memory.access.Load(); isStall(err) && last != nil {
		return p.planRemovalWith(ctx, target, *last)
	}
	return run, err
}

func (p *pass) planRemovalWith(ctx context.Context, target *engine.Target, access engine.Access) (*engine.Run, error) {
	access.Routine = p.checking
	run := p.engineFor(target, access, true).PlanDelete(ctx, []*engine.Target{target})
	item, claim := run.Items[0], p.status.Claim
	switch {
	case item.Err != nil:
		return nil, item.Err
	case switchedOff(item):
		return nil, stall("Refused", "%s; change that, or %s", strings.Join(item.Plan.Notes, "; "), letGo)
	case item.Plan.Where != claim.Where:
		return nil, stall(unreachableClaim, "this object made %s, but its credentials now lead to %s; restore them, or %s", claim, item.Plan.Where, letGo)
	case !claim.covers(item.State) && item.State.Phase != engine.Absent && !p.flag(Adopt):
		return nil, stall("NeedsAdoption", "%v; or %s", p.needAdoption(claim), letGo)
	}
	p.show(item)
	return run, nil
}

func (p *pass) beginRemoval(ctx context.Context, run *engine.Run) (outcome, error) {
	item := run.Items[0]
	if err := cmp.Or(p.checkAnnotations(), p.gateRemoval(ctx, item)); err != nil {
		return outcome{}, err
	}
	if len(item.Plan.Steps) == 0 && item.State.Phase != engine.Working {
		return p.disown(ctx)
	}
	// Saving fails if the object has been edited meanwhile, perhaps to keep the resource.
	p.mark(Reconciling, doing(engine.Delete), "deleting "+p.status.Claim.String())
	if err := p.save(ctx); err != nil {
		return outcome{}, err
	}
	return p.start(ctx, run, true)
}

func (p *pass) gateRemoval(ctx context.Context, item *engine.Item) error {
	if len(item.Plan.Steps) > 0 {
		if p.flag(PlanOnly) {
			return p.planOnly(engine.Delete)
		}
		if err := p.checkUnused(ctx); err != nil {
			return err
		}
	}
	if blocked := item.Blocked(); blocked != nil {
		return stall("Refused", "%s; or %s", blocked.Reason, letGo)
	}
	return nil
}

// checkUnused refuses to destroy the claimed resource while other objects have something inside it.
func (p *pass) checkUnused(ctx context.Context) error {
	users, err := p.claims.objects(ctx, p.status.Claim.needed(p.kind.Name))
	if users != nil {
		return stall("InUse", "%s cannot be deleted before %s", p.status.Claim, strings.Join(users, ", "))
	}
	return err
}

// disown drops the claim and the connection Secret. A deleted object then goes, and any other starts anew.
func (p *pass) disown(ctx context.Context) (outcome, error) {
	if p.checking {
		return outcome{}, errWouldWrite
	}
	if err := p.withdraw(ctx); err != nil {
		return outcome{}, err
	}
	if p.deleting() {
		err := client.IgnoreNotFound(p.setFinalizer(ctx, false))
		p.released = err == nil
		return outcome{}, err
	}
	p.status.Claim, p.status.Plan = nil, nil
	p.see(engine.State{})
	p.memory.access.Store(nil)
	p.claims.release(p.name())
	return outcome{doing(engine.Replace), "the former resource has been let go", shortestPause}, nil
}
