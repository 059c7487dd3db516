package emr

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/emr/mapping"
	"github.com/billet/billet/internal/emr/record"
	"github.com/billet/billet/internal/engine"
)

// decision is what happens to the cluster itself.
type decision struct {
	// launch asks for a new cluster, and replace for the running one to be terminated first.
	launch, replace bool
	difference      mapping.Difference
}

func completes(s *spec) bool { return !s.KeepAlive || s.IdleTimeout != 0 }

func (p *planner) newLaunch(id string) record.Launch {
	at := time.Now()
	if p.cluster != nil && *p.cluster.Id == id {
		at = created(p.cluster.Status)
	}
	return record.Launch{Cluster: id, At: at.Unix(), Completes: completes(p.spec), Steps: mapping.StepsDigest(p.spec.Steps)}
}

// launched is the record's account of the cluster that was seen, rebuilt if the record has none.
func (p *planner) launched() (launch record.Launch) {
	if p.stored != nil {
		launch = p.stored.Launch
	}
	if p.cluster != nil && *p.cluster.Id != launch.Cluster {
		if launch = p.newLaunch(*p.cluster.Id); p.running() && !p.deleting && !p.stepsWereSubmitted() {
			launch.Steps = "other"
		}
		if p.details.Cluster != nil {
			launch.Actions = mapping.ActionsDigest(p.details.Actions)
		}
	}
	if p.running() {
		launch.Retired, launch.Completes = false, launch.Completes || completes(p.spec)
	}
	return launch
}

func (p *planner) stepsWereSubmitted() bool {
	for _, wanted := range p.spec.Steps {
		if !slices.ContainsFunc(p.submitted, func(s types.StepSummary) bool { return aws.ToString(s.Name) == wanted.Name }) {
			return false
		}
	}
	return true
}

func (p *planner) decide() (next decision) {
	p.clusterID = p.launched().Cluster
	p.latest.Store(p.cluster)
	p.checkNamesakes()
	switch outcome := fateOf(p.cluster, p.launched()); outcome {
	case alive:
		return p.decideRunning()
	case completed:
		if next.launch = p.Replace; !next.launch {
			p.Note("cluster %s has completed, and is launched again only with --replace; until then the parameters of the cluster itself have no effect", p.clusterID)
		}
	case stillborn:
		if next.launch = p.Replace || p.RetryFailed; next.launch {
			p.Note("cluster %s died at launch: %s", p.clusterID, reason(p.cluster))
		} else {
			p.Note("cluster %s died at launch, and is not launched again until the spec changes", p.clusterID)
		}
	case lost:
		next.launch = true
		p.Note("cluster %s has ended: %s", p.clusterID, strings.TrimSuffix(p.State.Status+": "+p.State.Reason, ": "))
		if len(p.spec.Steps) > 0 && p.launched().Steps != "" && !neverReady(p.cluster) {
			p.guardSteps()
		}
	default:
		next.launch = true
		// With the record lost, only the age of the parts tells that EMR may have forgotten a cluster.
		if oldest := p.oldestRole(); len(p.spec.Steps) > 0 && p.stored == nil && !oldest.IsZero() && time.Since(oldest) > rememberedFor {
			p.guardSteps()
		}
	}
	return next
}

// guardSteps makes a launch that could repeat the steps take the consent of a replacement.
func (p *planner) guardSteps() {
	p.Changes = append(p.Changes, engine.Change{Path: "steps", Effect: engine.Replaces, Note: "the last cluster may have run its steps, and a new one would run them again"})
}

func (p *planner) checkNamesakes() {
	if p.twins != nil {
		p.Refuse("%d running clusters have our tags (%s); terminate all but one", 1+len(p.twins), clusterIDs(append(p.twins, p.cluster)))
	}
	switch {
	case p.namesakes == nil:
	case p.running():
		p.Note("a cluster that is not ours has the same name: %s", clusterIDs(p.namesakes))
	case len(p.namesakes) > 1:
		p.Refuse("%d clusters that are not ours are named %s (%s); choose another name", len(p.namesakes), p.name, clusterIDs(p.namesakes))
	default:
		p.take(p.clusterPart(p.namesakes[0]), clusterTags(p.namesakes[0]))
	}
}

func (p *planner) clusterPart(c *types.Cluster) string {
	return "cluster " + p.name + " (" + *c.Id + ")"
}

func clusterIDs(clusters []*types.Cluster) string {
	var ids []string
	for _, c := range clusters {
		ids = append(ids, *c.Id)
	}
	return strings.Join(union(ids, nil), ", ")
}

func (p *planner) decideRunning() (next decision) {
	p.take(p.clusterPart(p.cluster), clusterTags(p.cluster))
	next.difference = p.details.Compare(p.spec, p.names.ID("task"), p.stored.Has)
	p.Changes = slices.Concat(p.Changes, next.difference.Changes, p.compareRoles(), p.compareGroups())
	if next.replace = p.Replace || p.Paths(engine.Replaces) != nil; !next.replace {
		p.Notes = append(p.Notes, next.difference.Notes...)
		if mapping.StepsDigest(p.spec.Steps) != p.launched().Steps {
			p.Note("steps differ from those the cluster was launched with; steps run only at launch, so the edit is not run")
		}
		return next
	}
	next.launch = true
	p.Losses = append(p.Losses, hdfsLoss(p.cluster))
	if protection := p.spec.TerminationProtection; aws.ToBool(p.cluster.TerminationProtected) && (protection.Value || !protection.Given) {
		p.refuseProtected(p.cluster)
	}
	return next
}

func hdfsLoss(c *types.Cluster) string {
	return "HDFS and the local disks of cluster " + *c.Id + ", and any job that runs on it"
}

func (p *planner) refuseProtected(c *types.Cluster) {
	p.Refuse("cluster %s has termination protection; apply termination_protection: false first", *c.Id)
}

// planCluster returns the steps after which the wanted cluster is up, and the one before it is gone. Either may be nil.
func (p *planner) planCluster(next decision, ready []*engine.Step) (up, retired *engine.Step) {
	if next.replace {
		// Nothing is terminated until all that the new cluster needs is in place.
		retired = p.planTermination([]*types.Cluster{p.cluster}, ready...)
	} else if !gone(p.cluster) && !p.running() && next.launch {
		retired = p.awaitEnd(*p.cluster.Id)
	}
	switch {
	case next.launch:
		p.noteLaunch()
		up = p.awaitStart(launchPurpose(p.clusterID), p.step("launch cluster "+p.name, p.launcher(), append(ready, retired)...))
		if protection := p.spec.TerminationProtection; p.spec.MasterCount > 1 && protection.Given && !protection.Value {
			p.modify("turn termination protection off", p.setProtection, up)
		}
	case p.running():
		if starting(p.cluster) {
			up = p.awaitStart("")
		}
		p.planUpdates(next.difference, append(ready, up))
	}
	return up, retired
}

func (p *planner) noteLaunch() {
	if !p.spec.ReleaseLabel.Given {
		p.Note("release_label is not set, so this launches %s, a release from 2019", p.spec.ReleaseLabel.Value)
	}
}

func launchPurpose(previous string) string { return "launch after " + previous }

// launcher returns the step that launches one cluster, however many applies try to.
func (p *planner) launcher() func(context.Context) error {
	previous, launched := p.clusterID, ""
	once := p.store.Once(record.Call{
		Operation: "RunJobFlow", Purpose: launchPurpose(previous),
		Send: func(ctx context.Context) error {
			reply, err := p.aws.EMR.RunJobFlow(ctx, p.request(), cloud.SendOnce)
			if err == nil {
				launched = aws.ToString(reply.JobFlowId)
				p.clusterID = launched
			}
			return err
		},
		Done: func(ctx context.Context, since time.Time) (bool, error) {
			id, err := p.successor(ctx, previous, launched, since)
			if id == "" || err != nil {
				return false, err
			}
			if p.clusterID = id; launched == "" {
				p.inherited.Store(true)
			}
			return true, p.store.Update(ctx, func(r *record.Record) {
				if r.Cluster != id {
					r.Launch = p.newLaunch(id)
				}
				// A cluster that another call launched may have had another spec.
				if id == launched {
					r.Actions = mapping.ActionsDigest(p.spec.BootstrapActions)
				}
			})
		},
	})
	return p.afterLostRecord(previous, catchingUp(once, func(err error) bool {
		return cloud.Says(err, "ValidationException", "Invalid InstanceProfile") || cloud.Says(err, "AccessDeniedException", "Failed to authorize instance profile")
	}))
}

// successor returns the cluster that has been launched after previous, if any.
func (p *planner) successor(ctx context.Context, previous, launched string, since time.Time) (string, error) {
	if launched != "" {
		return launched, nil
	}
	stored, err := p.store.Get(ctx)
	switch {
	case err != nil:
		return "", err
	case stored != nil && stored.Cluster != "" && stored.Cluster != previous:
		return stored.Cluster, nil
	case since.IsZero():
		return "", nil
	}
	found, err := p.launchedSince(ctx, previous, since)
	if found == nil {
		return "", err
	}
	return *found.Id, nil
}

// launchedSince looks for a cluster of ours that no record knows of. It may have ended already.
func (p *planner) launchedSince(ctx context.Context, previous string, since time.Time) (*types.Cluster, error) {
	listed, err := p.aws.listClusters(ctx, nil, aws.Time(since.Add(-5*time.Minute)))
	if err != nil {
		return nil, err
	}
	return p.aws.newestOwn(ctx, p.identity, listed[p.name], previous, since)
}

// afterLostRecord holds a launch back for one lease if parts of ours exist without a record:
// the record may have named a cluster that is too new to be listed.
func (p *planner) afterLostRecord(previous string, launch func(context.Context) error) func(context.Context) error {
	doubt, planned := p.stored == nil && p.ownsParts() && !p.running(), time.Now()
	return func(ctx context.Context) error {
		if !doubt {
			return launch(ctx)
		}
		waited := time.Since(planned) >= record.Lease
		found, err := p.launchedSince(ctx, previous, planned)
		switch {
		case err != nil:
			return err
		case found != nil:
			p.clusterID = *found.Id
			p.inherited.Store(true)
			return p.store.Update(ctx, func(r *record.Record) { r.Launch = p.newLaunch(*found.Id) })
		case !waited:
			return engine.NotYet("the record was lost; making sure that no cluster has just been launched")
		}
		doubt = false
		return launch(ctx)
	}
}

func (p *planner) request() *emr.RunJobFlowInput {
	request := mapping.Request(p.spec, p.names)
	request.Tags = emrTags(p.tags(p.spec))
	for _, r := range p.roles {
		*r.sent(request) = mapping.Optional(p.reference(r))
	}
	for _, g := range p.groups {
		g.send(request.Instances, g.ids)
	}
	return request
}

// awaitStart also gives up the claim of that purpose, if any, when the wait is over.
func (p *planner) awaitStart(claim string, after ...*engine.Step) *engine.Step {
	return p.await("wait for cluster "+p.name, catchingUp(func(ctx context.Context) error {
		c, err := p.aws.describe(ctx, p.clusterID)
		if err != nil {
			return err
		}
		if c == nil {
			return fmt.Errorf("cluster %s was launched, but %w", p.clusterID, errUnseen)
		}
		p.latest.Store(c)
		p.recent.Store(true)
		if starting(c) {
			return engine.NotYet("%s is %s", *c.Id, c.Status.State)
		}
		if claim != "" {
			err = p.store.Drop(ctx, claim)
		}
		if outcome := fateOf(c, p.newLaunch(*c.Id)); outcome != alive && outcome != completed {
			return fmt.Errorf("%s is %s: %s", *c.Id, c.Status.State, reason(c))
		}
		return err
	}, func(err error) bool { return errors.Is(err, errUnseen) }), after...)
}
