package emr

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/emr/label"
	"github.com/billet/billet/internal/emr/mapping"
	"github.com/billet/billet/internal/emr/record"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

// This file keeps the record. Before any other write it gains all that the spec will put in
// place, and only after the last does it lose what has gone. So a run that is killed forgets nothing.

func (p *planner) planRecord() {
	managed, launch := p.managed(), p.launched()
	intend := func(r *record.Record) {
		r.Label = managed.Label
		r.TagKeys, r.Set = union(r.TagKeys, managed.TagKeys), union(r.Set, managed.Set)
		for key, peers := range managed.Rules {
			r.Rules = with(r.Rules, key, union(r.Rules[key], peers))
		}
		leaveTable(r, managed.RouteTable)
		p.noteHosts(r)
		// Another apply may have launched since we looked, and then knows better.
		if p.stored == nil && r.Cluster == "" || p.stored != nil && r.Launch == p.stored.Launch {
			r.Launch = launch
		}
	}
	conclude := func(r *record.Record) {
		r.TagKeys, r.Set, r.Rules, r.FormerTables = managed.TagKeys, managed.Set, managed.Rules, nil
		p.concludeHosts(r)
		if r.Cluster == p.clusterID && p.running() && p.clusterID == *p.cluster.Id {
			r.Completes = completes(p.spec)
		}
	}
	p.first.Do = p.guard(p.recording(intend), cloud.Throttled)
	writes := slices.ContainsFunc(p.Steps, func(s *engine.Step) bool { return s != p.first && !s.Wait })
	if writes || !p.recordIs(intend, conclude) {
		if !writes && p.Refusals == nil && p.taken == nil {
			p.Note("the record is missing or out of date, and apply rewrites it")
		}
		p.step("update the record", func(ctx context.Context) error {
			if err := p.checkInherited(ctx); err != nil {
				return err
			}
			return p.store.Update(ctx, func(r *record.Record) { intend(r); conclude(r) })
		}, slices.Clone(p.Steps)...)
	} else {
		p.Steps = slices.DeleteFunc(p.Steps, func(s *engine.Step) bool { return s == p.first })
		p.first = nil
	}
	p.planStaleClaim()
}

// checkInherited plans again if another run made some of the parts, since its spec may have been another.
func (p *planner) checkInherited(ctx context.Context) error {
	if !p.inherited.Load() {
		return nil
	}
	plan, err := newClient(p.client.pool, p.client.access, "").Plan(ctx, resource{Meta: meta(p.owner), Spec: p.spec}, engine.Options{})
	if err == nil && len(plan.Changes) > 0 {
		err = fmt.Errorf("another run made parts of it meanwhile, with a different %s; apply again", plan.Changes[0].Path)
	}
	return err
}

// recording is the work of the first step.
func (p *planner) recording(edit func(*record.Record)) func(context.Context) error {
	return func(ctx context.Context) error {
		err := p.store.Update(ctx, edit)
		p.recorded = time.Now()
		return err
	}
}

// recordIs reports whether the edits would leave the record as it is.
func (p *planner) recordIs(edits ...func(*record.Record)) bool {
	if p.stored == nil {
		return false
	}
	edited, _ := record.Parse(&record.Parameter{Value: p.stored.Text()})
	for _, edit := range edits {
		edit(edited)
	}
	return edited.Text() == p.stored.Text()
}

// planStaleClaim clears a claim whose call is known to have been made, or whose holder is gone.
func (p *planner) planStaleClaim() {
	if p.claim == nil || !p.running() || !p.claim.Expired() && (p.claim.For(launchPurpose(*p.cluster.Id)) || p.claim.For(p.addPurpose(1))) {
		return
	}
	p.await("clear a claim that was left behind", func(ctx context.Context) error {
		claim, err := p.store.Claim(ctx)
		if claim == nil || claim.Version != p.claim.Version || !claim.Written.Equal(p.claim.Written) {
			return err
		}
		if claim.For(p.addPurpose(0)) && !claim.Expired() {
			return engine.NotYet("a parallel apply may not see the new group yet")
		}
		return p.store.Release(ctx)
	}, slices.Clone(p.Steps)...)
}

// managed is the record's account of what the spec puts in place.
func (p *planner) managed() record.Record {
	managed := record.Record{Label: json.RawMessage(param.Encode(&p.spec.EMRLabel).JSON()), TagKeys: p.tagKeys(), RouteTable: endpointTable(p.spec)}
	set := func(path string, given bool) {
		if given {
			managed.Set = union(managed.Set, []string{path})
		}
	}
	for _, r := range p.roles {
		set(r.flag, r.wanted || r.live != nil && p.owns(r.tags) && !r.doomed)
		set(r.boundaryPath, r.wanted && r.boundary != "")
	}
	set(ssmAccess, p.spec.EC2RoleEnabled && p.spec.EnableSSMAccess)
	set(mapping.Concurrency, p.spec.StepConcurrencyLevel != 0)
	set(mapping.IdleTimeout, p.spec.IdleTimeout != 0)
	set(mapping.Core(p.spec).Path(mapping.Autoscaling), p.spec.CoreAutoscaling != nil)
	set(mapping.Task(p.spec).Path(mapping.Autoscaling), p.spec.CreateTaskGroup && p.spec.TaskAutoscaling != nil)
	for _, g := range p.groups {
		if g.wanted && g.peers != nil {
			managed.Rules = with(managed.Rules, g.key(), union(g.peers, nil))
		}
	}
	return managed
}

// checkPartNames refuses labels that keep the id and rename the parts, which would strand the old ones.
func (p *planner) checkPartNames() {
	if p.stored == nil || string(p.stored.Label) == param.Encode(&p.spec.EMRLabel).JSON() {
		return
	}
	before := p.identity
	before.names, _ = label.New(storedLabel(p.stored))
	for i, name := range p.partNames() {
		if old := before.partNames()[i]; old != name {
			p.Refuse("these labels would rename %s to %s; destroy the cluster first, or go back to %s", old, name, p.stored.Label)
			return
		}
	}
}

func storedLabel(stored *record.Record) (labels v1.EMRLabel) {
	node, _ := document.ParseJSON("", stored.Label)
	param.Decode(node, &labels, param.Options{})
	return labels
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func with(lists map[string][]string, key string, list []string) map[string][]string {
	if lists == nil {
		lists = map[string][]string{}
	}
	lists[key] = list
	return lists
}
