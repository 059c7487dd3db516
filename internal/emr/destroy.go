package emr

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/emr/record"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

// planDelete removes the cluster, then what it ran on, and the record last.
func (p *planner) planDelete() {
	p.State = p.state(p.cluster, p.launched())
	p.refuseStrangers()
	former := p.formerEndpoints(p.endpoints)
	if p.stored == nil && p.claim == nil && gone(p.cluster) && !p.ownsParts() &&
		!slices.ContainsFunc(former, func(e *endpoint) bool { return p.neededBy[e] == "" }) {
		p.State = engine.State{Phase: engine.Absent}
		return
	}
	p.Action = engine.Delete
	if p.rivalRecord == "" {
		p.first = p.step("record the deletion", p.recording(p.noteDeletion))
	}
	var running []*types.Cluster
	for _, c := range append(p.twins, p.cluster) {
		if !gone(c) {
			running = append(running, c)
			p.deletes(p.clusterPart(c))
			p.Losses = append(p.Losses, hdfsLoss(c))
		}
		if c != nil && !ended(c) && aws.ToBool(c.TerminationProtected) {
			p.refuseProtected(c)
		}
	}
	for _, h := range p.hosts {
		p.planHostRemoval(h)
	}
	if p.stored == nil && p.hosts == nil {
		p.Note("the record is lost, so a DNS record is found only when the spec with its zone_id is given")
	}
	ended := []*engine.Step{p.planTermination(running), p.planUnlistedTermination()}
	p.planGroupRemoval(p.ownGroups(), ended...)
	p.planEndpointRemoval(former, ended...)
	for _, r := range p.roles {
		// EMR needs its service role until the cluster is gone.
		p.planRoleRemoval(r, ended...)
	}
	p.noteStrangeParts()
	p.planRecordRemoval()
}

// noteStrangeParts names the roles and groups that have our names and stay, since their tags may only have been lost.
func (p *planner) noteStrangeParts() {
	for _, r := range p.roles {
		if r.live != nil && !p.owns(r.tags) {
			p.Note("%s lacks our tags, and is left alone", r)
		}
	}
	for _, name := range union(p.groupNames(), nil) {
		for _, g := range p.groupsNamed[name] {
			if !p.owns(ec2TagMap(g.Tags)) {
				p.Note("%s (%s) lacks our tags, and is left alone", groupLabel(name), *g.GroupId)
			}
		}
	}
}

// refuseStrangers keeps our parts from being deleted under a cluster that we will not terminate.
func (p *planner) refuseStrangers() {
	if p.rivalRecord != "" {
		p.Note("%s belongs to %s, and is left alone", p.key(), p.rivalRecord)
		return
	}
	for _, c := range p.namesakes {
		usesOurs := slices.ContainsFunc(p.roles, func(r *role) bool {
			return r.live != nil && p.owns(r.tags) && lastSegment(aws.ToString(r.usedBy(c))) == r.name
		})
		if p.stored != nil && *c.Id == p.stored.Cluster || usesOurs && !p.running() {
			p.Refuse("%s lacks our tags but runs on our parts; apply with --adopt first, or terminate it", p.clusterPart(c))
		} else {
			p.Note("%s is not ours, and is left alone", p.clusterPart(c))
		}
	}
}

func (p *planner) noteDeletion(r *record.Record) {
	if r.Label == nil {
		r.Label = []byte(param.Encode(&p.spec.EMRLabel).JSON())
	}
	r.Launch = p.launched()
	r.Retired = true
	leaveTable(r, "")
	p.noteHosts(r)
}

func (p *planner) planRecordRemoval() {
	var deleted atomic.Bool
	if p.rivalRecord == "" {
		name, _ := record.Names(p.name)
		p.deletes("record " + name)
	}
	p.step("delete the record", func(ctx context.Context) (err error) {
		if p.rivalRecord == "" {
			err = p.store.Delete(ctx)
		}
		deleted.Store(err == nil)
		return err
	}, slices.Clone(p.Steps)...)
	p.Observe = func(ctx context.Context) (_ engine.State, err error) {
		if deleted.Load() {
			return engine.State{Phase: engine.Absent}, nil
		}
		c, launch := p.latest.Load(), p.launched()
		if launch.Retired = true; !p.recent.Load() {
			c, err = p.aws.describe(ctx, launch.Cluster)
		}
		return stateOf(p.name, c, launch, surroundings{exist: true}), cloud.Explain(err)
	}
}

// planTermination returns the step after which the clusters are gone, or nil if there are none.
func (p *planner) planTermination(clusters []*types.Cluster, after ...*engine.Step) (last *engine.Step) {
	for _, c := range clusters {
		terminated := p.step("terminate "+p.clusterPart(c), func(ctx context.Context) error {
			if ended(c) {
				return nil
			}
			if !p.deleting {
				if err := p.retire(ctx, c); err != nil {
					return err
				}
			}
			return p.terminate(ctx, *c.Id)
		}, after...)
		last = p.awaitEnd(*c.Id, terminated, last)
	}
	return last
}

// retire prepares a cluster for its replacement, so that its end is taken for neither completion nor loss.
func (p *planner) retire(ctx context.Context, c *types.Cluster) error {
	err := p.store.Update(ctx, func(r *record.Record) { r.Retired = r.Retired || r.Cluster == *c.Id })
	if err == nil && aws.ToBool(c.TerminationProtected) {
		_, err = p.aws.EMR.SetTerminationProtection(ctx, &emr.SetTerminationProtectionInput{JobFlowIds: []string{*c.Id}, TerminationProtected: aws.Bool(false)})
	}
	return err
}

func (p *planner) terminate(ctx context.Context, id string) error {
	return errOf(p.aws.EMR.TerminateJobFlows(ctx, &emr.TerminateJobFlowsInput{JobFlowIds: []string{id}}))
}

func (p *planner) awaitEnd(id string, after ...*engine.Step) *engine.Step {
	return p.await("wait for "+id+" to end", func(ctx context.Context) error {
		c, err := p.aws.describe(ctx, id)
		if err != nil || gone(c) {
			return err
		}
		p.latest.Store(c)
		p.recent.Store(true)
		return engine.NotYet("%s is %s", id, c.Status.State)
	}, after...)
}

// planUnlistedTermination ends a cluster that an interrupted apply may have launched and EMR not yet listed.
func (p *planner) planUnlistedTermination() *engine.Step {
	if p.running() || p.claim == nil && (p.stored != nil || p.cluster != nil) {
		return nil
	}
	since, until := time.Now(), time.Now().Add(record.Lease)
	if p.claim != nil {
		since, until = p.claim.Written, until.Add(-p.claim.Age)
	}
	return p.step("make sure that no cluster has just been launched", func(ctx context.Context) error {
		late := time.Now().After(until)
		c, err := p.launchedSince(ctx, p.launched().Cluster, since)
		switch {
		case err != nil:
			return err
		case c == nil && !late:
			return engine.NotYet("an interrupted launch may still take effect")
		case gone(c):
			return nil
		case !ended(c):
			if err := p.terminate(ctx, *c.Id); err != nil {
				return err
			}
		}
		return engine.NotYet("%s is %s", *c.Id, c.Status.State)
	})
}
