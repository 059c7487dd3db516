package tenancy

import (
	"context"
	"encoding/json"
	"time"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
	"github.com/billet/billet/internal/tenancy/client"
	"github.com/billet/billet/internal/tenancy/spec"
	"github.com/billet/billet/internal/tenancy/wire"
)

const (
	poll = 3 * time.Second
	// Wiping a large disk takes hours, and a replacement may wait for its own nodes.
	timeout = 6 * time.Hour
)

// job is one tenancy's plan, with what its steps learn as they run.
type job struct {
	*connection
	*engine.Plan
	want *v1.TenancySpec
	// live is the tenancy as last seen, or nil. fresh is set if nothing has been written since.
	live  *wire.Tenancy
	fresh bool
	// failing is when the server stopped answering.
	failing time.Time
}

func (c *connection) newJob(want *v1.TenancySpec, live *wire.Tenancy) *job {
	j := &job{connection: c, want: want, live: live, Plan: &engine.Plan{
		Action: engine.None, Where: c.api.Server, State: stateOf(live), Poll: poll, Timeout: timeout,
	}}
	j.Observe = j.observe
	return j
}

// forServer leaves out what only the operator reads.
func forServer(want *v1.TenancySpec) json.RawMessage {
	sent := *want
	sent.Operated = *param.Defaults[v1.Operated]()
	return json.RawMessage(param.Encode(&sent).JSON())
}

func (c *connection) Plan(ctx context.Context, r resource, options engine.Options) (*engine.Plan, error) {
	// Reading is all that a run with nothing to do costs, and all that a tenant's token may do.
	live, err := c.look(ctx, r.Spec.Name)
	if err != nil {
		return nil, err
	}
	if live != nil && live.Status != wire.Deleting && !options.Replace && sameVMs(live, r.Spec) {
		j := c.newJob(r.Spec, live)
		if err := j.compare(); err != nil || j.Changes == nil {
			j.planReady(options, nil)
			return j.Plan, err
		}
	}
	preview, err := client.Call[wire.Preview](ctx, c.api, client.To(wire.PreviewTenancy, r.Spec.Name).With(wire.Change{Spec: forServer(r.Spec)}))
	if err != nil {
		return nil, err
	}
	j := c.newJob(r.Spec, preview.Current)
	j.heed(preview)
	switch {
	case j.live == nil:
		j.refuseFor(preview.Refusal)
		j.planCreate(preview, nil)
	case j.live.Status == wire.Deleting:
		j.Note("a tenancy of this name is being deleted, and must go first")
		j.refuseFor(preview.ReplacementRefusal)
		j.planCreate(preview, j.awaitGone(nil))
	default:
		err = j.planChange(preview, options)
	}
	return j.Plan, err
}

// compare sets the plan's changes.
func (j *job) compare() error {
	current, err := specOf(j.live)
	if err != nil {
		return err
	}
	j.Changes = diff(current, j.want)
	if current.PubKey != j.want.PubKey && spec.BareKey(current.PubKey) == spec.BareKey(j.want.PubKey) {
		j.Note("pub_key differs only in its comment, which is left as it is")
	}
	return nil
}

// heed turns what the server would refuse into refusals.
func (j *job) heed(preview wire.Preview) {
	for _, fault := range preview.Diagnostics.Only(diag.Error) {
		j.Refuse("%s", j.files.locate(j.want.Name, fault))
	}
	for _, shortage := range preview.Shortages {
		if shortage.Passing() {
			j.Note("%s; it will wait for those", shortage)
		} else {
			j.Refuse("%s", shortage)
		}
	}
}

// refuseFor takes one of a preview's reasons, which may be empty.
func (j *job) refuseFor(reason string) {
	if reason != "" {
		j.Refuse("%s", reason)
	}
}

func (j *job) planCreate(preview wire.Preview, after *engine.Step) {
	if j.Action == engine.None {
		j.Action, j.Changes = engine.Create, engine.Additions(param.Encode(j.want))
	}
	if preview.TenantMissing {
		j.Note("there is no tenant %s yet; it will be created", j.want.Tenant)
		after = j.Add("create tenant "+j.want.Tenant, j.writing(j.createTenant), after)
	}
	j.awaitReady(j.Add("reserve nodes", j.writing(j.create), after))
}

func (j *job) planChange(preview wire.Preview, options engine.Options) error {
	if err := j.compare(); err != nil {
		return err
	}
	if options.Replace || j.Paths(engine.Replaces) != nil {
		j.planReplace(preview)
		return nil
	}
	// Another tenant's tenancy is already refused, and in better words.
	if j.Paths(engine.Refused) == nil {
		j.refuseFor(preview.Refusal)
	}
	if !sameVMs(j.live, j.want) && j.Refusals == nil {
		j.Note("the site has resized its VMs since this tenancy was made; only a replacement would take the new sizes")
	}
	var updated *engine.Step
	if j.Changes != nil {
		if j.Action = engine.Update; len(preview.Wipe) > 0 {
			j.Losses = []string{wiped(preview.Wipe)}
		}
		// The server wipes only the nodes that the plan named, and only if nothing has changed since.
		request := client.To(wire.UpdateTenancy, j.live.UID).With(wire.Change{
			Spec: forServer(j.want), Revision: j.live.Revision, Approval: wire.Approval{Wipe: macs(preview.Wipe)},
		})
		updated = j.Add("update", j.writing(func(ctx context.Context) error { return j.api.Do(ctx, request) }))
	}
	j.planReady(options, updated)
	return nil
}

// planReplace never deletes a tenancy for one that the server would then turn down.
func (j *job) planReplace(preview wire.Preview) {
	j.Action = engine.Replace
	j.refuseFor(preview.ReplacementRefusal)
	if !j.want.Description.Given {
		described := *j.want
		described.Description = v1.Opt[string]{Value: j.live.Description, Given: true}
		j.want = &described
	}
	j.planCreate(preview, j.planDelete())
}

// planReady sees a tenancy that exists through to ready.
func (j *job) planReady(options engine.Options, after *engine.Step) {
	if j.live.Status == wire.Failed && options.RetryFailed {
		j.Action = engine.Update
		j.Changes = append(j.Changes, engine.Change{Path: "status", From: wire.Failed, To: wire.Ready, Note: "the work is resumed"})
		request := client.To(wire.RetryTenancy, j.live.UID)
		after = j.Add("retry", j.writing(func(ctx context.Context) error { return j.api.Do(ctx, request) }), after)
	}
	if after != nil || j.live.Status != wire.Ready {
		j.awaitReady(after)
	}
}

func (c *connection) PlanDelete(ctx context.Context, r resource) (*engine.Plan, error) {
	live, err := c.look(ctx, r.Spec.Name)
	j := c.newJob(r.Spec, live)
	if live != nil {
		j.Action = engine.Delete
		j.planDelete()
		if r.Spec.Tenant != "" && r.Spec.Tenant != live.Tenant {
			j.Refuse("it belongs to the tenant %s, not %s", live.Tenant, r.Spec.Tenant)
		}
	}
	return j.Plan, err
}

// planDelete goes by UID, so that a new tenancy of the same name is never taken for this one.
func (j *job) planDelete() *engine.Step {
	j.Losses = losses(j.live)
	if j.live.Protected {
		j.Refuse("it is protected from deletion; first apply protected: false, or run `billet tenancy unprotect %s`", j.live.Name)
	}
	request := client.To(wire.DeleteTenancy, j.live.UID)
	return j.awaitGone(j.Add("delete", j.writing(func(ctx context.Context) error {
		if err := j.api.Do(ctx, request); !client.IsGone(err) {
			return err
		}
		return nil
	})))
}
