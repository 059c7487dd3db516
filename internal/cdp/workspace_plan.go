package cdp

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/cdp/controlplane"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

// workspacePlan plans for one workspace. live is nil if there is none.
type workspacePlan struct {
	*tracker[controlplane.Workspace]
	spec *workspaceSpec
	live *workspace
}

func (w workspaces) begin(ctx context.Context, spec *workspaceSpec) (p workspacePlan, err error) {
	client, err := w.client(spec.CDPConnection)
	if err != nil {
		return p, err
	}
	p.spec, p.tracker = spec, &tracker[controlplane.Workspace]{
		client: client, catalog: (*controlplane.Client).Workspaces, outputs: workspaceOutputs,
		ref: controlplane.Ref{Environment: spec.Environment, Name: spec.Name},
	}
	p.live, err = p.begin(ctx, spec.CDPWaiting, cmp.Or(spec.Database, &v1.MLDatabase{}).Password.Reveal())
	return p, err
}

func (p workspacePlan) wait() bool {
	if cluster := p.spec.K8sRequest; cluster != nil && cluster.Wait.Given && !p.spec.Wait.Given {
		return cluster.Wait.Value
	}
	return p.spec.Wait.Value
}

func (w workspaces) Plan(ctx context.Context, r engine.Resource[workspaceSpec], options engine.Options) (*engine.Plan, error) {
	p, err := w.begin(ctx, r.Spec)
	switch {
	case err != nil:
		return nil, err
	case p.live == nil && controlplane.IsCRN(r.Spec.Name):
		p.plan.Refuse("it does not exist, and creating it needs a name in place of the CRN")
	case p.live == nil:
		p.create(p.inEnvironment(createWorkspace(r.Spec)), settings[workspaceSpec](param.EncodeWithDefaults(r.Spec)), p.compare)
	case p.usable(p.live, options):
		p.update()
	}
	return p.end(p.wait()), nil
}

func (p workspacePlan) compare(live *workspace) difference { return compareWorkspace(p.spec, live) }

// inEnvironment makes a create wait for an environment that is on its way. All else about
// the environment is for the service to judge: the user may not be allowed to describe it.
func (p workspacePlan) inEnvironment(create workspaceWrite) workspaceWrite {
	var trouble string
	create.hold = func(ctx context.Context, _ bool) string {
		live, err := p.client.Immediate().Environments().Get(ctx, controlplane.Ref{Name: p.spec.Environment})
		switch trouble = ""; {
		case controlplane.Throttled(err) || controlplane.Interrupted(err):
			return err.Error()
		case err != nil:
		case live == nil:
			trouble = "does not exist"
		case live.Class.Up():
		case goingUp(live):
			return "environment " + live.Name + " is " + live.Status
		default:
			trouble = "is " + live.Status
		}
		return ""
	}
	create.explain = func(err error) error {
		if trouble != "" {
			return fmt.Errorf("%w; environment %s %s", err, p.spec.Environment, trouble)
		}
		return err
	}
	return create
}

func (p workspacePlan) update() {
	updates := assign(p.plan, p.compare(p.live), workspaceUpdates(p.spec, p.live))
	if p.live.Class == controlplane.Failed && len(updates) == 0 {
		p.plan.Refuse("%s", condition(p.live))
	}
	if p.live.Class == controlplane.Stopped {
		p.plan.Note("it is suspended, and stays so")
	}
	if others := p.otherGroups(); len(others) > 0 && p.spec.K8sRequest != nil {
		p.plan.Note("instance groups that the spec does not name are kept: %s", strings.Join(others, ", "))
	}
	p.join(p.live)
	for _, u := range updates {
		p.apply(u, p.compare)
	}
	p.recheck(p.live, p.compare)
}

func (p workspacePlan) otherGroups() []string {
	others := map[string]string{}
	for _, group := range workerGroups(p.live) {
		others[group.InstanceGroupName] = groupName(group)
	}
	for _, pair := range pairGroups(p.spec, p.live) {
		if pair.have != nil {
			delete(others, pair.have.InstanceGroupName)
		}
	}
	return slices.Sorted(maps.Values(others))
}

func (w workspaces) PlanDelete(ctx context.Context, r engine.Resource[workspaceSpec]) (*engine.Plan, error) {
	p, err := w.begin(ctx, r.Spec)
	if err != nil {
		return nil, err
	} else if p.live == nil {
		return p.plan, nil
	}
	force, storage := r.Spec.Force || w.force, r.Spec.Storage.Value && !w.keepStorage
	request := controlplane.WorkspaceRequest(p.ref)
	request["force"], request["removeStorage"] = force, storage
	files := strings.TrimSpace("file system " + controlplane.Text(p.live.Document, "filesystemID"))
	if storage {
		p.plan.Losses = []string{"its storage, " + files + ", with every project's files (storage: false keeps it)"}
	} else if p.live.Class != controlplane.Deleting {
		p.plan.Note("its storage, %s, is kept", files)
	}
	// A forced deletion may pass through a failed status and still end.
	p.delete(p.live, workspaceCall("delete the workspace", "deleteWorkspace", request), force, force)
	return p.end(p.wait()), nil
}
