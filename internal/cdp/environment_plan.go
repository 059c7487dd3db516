package cdp

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/billet/billet/internal/cdp/controlplane"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

// environmentPlan plans for one environment. live is nil if there is none.
type environmentPlan struct {
	*tracker[controlplane.Environment]
	spec *environmentSpec
	live *environment
}

func (e environments) begin(ctx context.Context, spec *environmentSpec) (p environmentPlan, err error) {
	client, err := e.client(spec.CDPConnection)
	if err != nil {
		return p, err
	}
	p.spec, p.tracker = spec, &tracker[controlplane.Environment]{
		client: client, catalog: (*controlplane.Client).Environments, outputs: environmentOutputs, ref: controlplane.Ref{Name: spec.Name},
	}
	p.live, err = p.begin(ctx, spec.CDPWaiting)
	return p, err
}

func (e environments) Plan(ctx context.Context, r engine.Resource[environmentSpec], options engine.Options) (*engine.Plan, error) {
	p, err := e.begin(ctx, r.Spec)
	switch {
	case err != nil:
		return nil, err
	case p.live == nil && r.Spec.Cloud == "":
		p.plan.Refuse("it does not exist, and creating it needs cloud")
	case p.live == nil:
		p.create(createEnvironment(r.Spec), environmentSettings(param.EncodeWithDefaults(r.Spec), r.Spec.Cloud), p.compare)
		if r.Spec.State == "stopped" {
			p.stop(nil)
		}
	case p.usable(p.live, options):
		p.update()
	}
	return p.end(r.Spec.Wait.Value), nil
}

func (e environments) PlanPause(ctx context.Context, r engine.Resource[environmentSpec], stop bool) (*engine.Plan, error) {
	spec := param.Defaults[environmentSpec]()
	spec.Name, spec.CDPConnection, spec.CDPWaiting = r.Spec.Name, r.Spec.CDPConnection, r.Spec.CDPWaiting
	if spec.State, spec.DatahubStart = "started", r.Spec.DatahubStart && !e.noDatahubs; stop {
		spec.State = "stopped"
	}
	return e.Plan(ctx, engine.Resource[environmentSpec]{Meta: r.Meta, Spec: spec}, engine.Options{})
}

func (p environmentPlan) compare(live *environment) difference {
	return compareEnvironment(p.spec, live)
}

func wantsStarted(spec *environmentSpec) bool {
	return spec.State == "present" || spec.State == "started"
}

func goingDown(live *environment) bool {
	return live.Class == controlplane.Stopped || live.Class == controlplane.Stopping
}

func goingUp(live *environment) bool {
	return live.Class.Up() || live.Class == controlplane.Creating || live.Class == controlplane.Starting || live.Class == controlplane.Updating
}

func (p environmentPlan) update() {
	live := p.live
	updates := assign(p.plan, p.compare(live), environmentUpdates(p.client, p.spec, live))
	starts := wantsStarted(p.spec) && (goingDown(live) || live.Class == controlplane.Stuck)
	stops := p.spec.State == "stopped" && !goingDown(live)
	p.remark()
	switch {
	case live.Class == controlplane.Stuck && !starts && !stops:
		p.plan.Refuse("%s; start or stop it to try again", condition(live))
	case live.Class == controlplane.Failed && !stops && len(updates) == 0:
		p.plan.Refuse("%s", condition(live))
	}
	if len(updates) > 0 && updates[0].eager {
		p.apply(updates[0], p.compare)
		updates = updates[1:]
	}
	p.join(live)
	if starts {
		p.start()
	}
	for _, u := range updates {
		p.apply(u, p.compare)
	}
	p.recheck(live, p.compare)
	if stops {
		p.stop(live.Status)
	}
	if live.Class == controlplane.Unknown && wantsStarted(p.spec) {
		p.then("check that it is started", p.checkStarted).Wait = true
	}
}

// checkStarted follows an unknown status, which may end either way. A start was not in the plan, so it is not sent.
func (p environmentPlan) checkStarted(context.Context) error {
	if p.last != nil && goingDown(p.last) {
		return fmt.Errorf("%s; apply again to start it", condition(p.last))
	}
	return nil
}

// remark notes what the plan leaves as it is.
func (p environmentPlan) remark() {
	if p.live.Class == controlplane.Attention {
		p.plan.Note("%s, which only a person can change", condition(p.live))
	}
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(p.live.Details.Tags.UserDefined)), func(key string) bool {
		_, given := p.spec.Tags[key]
		return given
	})
	if p.spec.Tags != nil && len(others) > 0 {
		p.plan.Note("tags that the spec does not name are kept: %s", strings.Join(others, ", "))
	}
	if given := param.Encode(p.spec); p.spec.Cloud == "" {
		for _, name := range foreign(cloudOf(p.live)) {
			if given.Get(name) != nil {
				p.plan.Note("%s has no effect on %s", name, cloudOf(p.live))
			}
		}
	}
}

func (p environmentPlan) start() {
	p.changeState(p.live.Status, "started", map[bool]string{true: "with its Data Hubs", false: "its Data Hubs stay stopped"}[p.spec.DatahubStart])
	start := environmentCall("start the environment", "startEnvironment", object{"environmentName": p.spec.Name, "withDatahubStart": p.spec.DatahubStart})
	start.done = goingUp
	p.send(start)
	p.await("wait until it is started", func(live *environment) bool { return live.Class.Up() })
}

func (p environmentPlan) stop(from any) {
	p.changeState(from, "stopped", "stops its Data Lake and Data Hubs too")
	stop := environmentCall("stop the environment", "stopEnvironment", object{"environmentName": p.spec.Name})
	stop.done = goingDown
	p.send(stop)
	p.await("wait until it is stopped", func(live *environment) bool { return live.Class == controlplane.Stopped })
}

func (p environmentPlan) changeState(from any, to, note string) {
	if p.plan.Action == engine.None {
		p.plan.Action = engine.Update
	}
	p.plan.Changes = append(p.plan.Changes, engine.Change{Path: "state", From: from, To: to, Note: note})
}

func (e environments) PlanDelete(ctx context.Context, r engine.Resource[environmentSpec]) (*engine.Plan, error) {
	p, err := e.begin(ctx, r.Spec)
	if err != nil {
		return nil, err
	} else if p.live == nil {
		return p.plan, nil
	}
	cascade, force := r.Spec.Cascade || e.cascade, r.Spec.Force || e.force
	remove := environmentCall("delete the environment", "deleteEnvironment", object{"environmentName": r.Spec.Name, "cascading": cascade, "forced": force})
	p.plan.Losses = []string{"its FreeIPA servers, with their users and keys"}
	if cascade {
		p.plan.Losses = append(p.plan.Losses, "its Data Lake, Data Hubs, ML workspaces and other data services, with their storage (cascade)")
		// The line above holds even for a user who may not list workspaces.
		workspaces, _ := p.client.Workspaces().List(ctx, controlplane.Ref{Environment: p.live.Name})
		for _, workspace := range workspaces {
			p.plan.Losses = append(p.plan.Losses, "workspace "+workspace.Name+", with every project's files")
		}
		slices.Sort(p.plan.Losses)
	} else {
		remove.hold = p.departingWorkspace
		remove.explain = func(err error) error {
			if controlplane.Rejected(err) {
				return fmt.Errorf("%w; if things still run in it, delete them first, or ask for cascade", err)
			}
			return err
		}
	}
	p.delete(p.live, remove, force, false)
	return p.end(r.Spec.Wait.Value), nil
}

// departingWorkspace names a workspace that is in the way of a deletion, but will not be for long.
func (p environmentPlan) departingWorkspace(ctx context.Context, refused bool) string {
	if !refused {
		return ""
	}
	// If there is no listing, the refusal stands.
	workspaces, _ := p.client.Immediate().Workspaces().List(ctx, controlplane.Ref{Environment: p.live.Name})
	for _, workspace := range workspaces {
		if workspace.Class == controlplane.Deleting {
			return "workspace " + workspace.Name + " is " + workspace.Status
		}
	}
	return ""
}
