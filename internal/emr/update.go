package emr

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/emr/mapping"
	"github.com/billet/billet/internal/emr/record"
	"github.com/billet/billet/internal/engine"
)

// reconfigurationStart is how long a group may rest without its new configurations before EMR is taken to have reverted them.
const reconfigurationStart = 30 * time.Minute

var errUnapplied = errors.New("has not taken the new configurations")

// modify adds a write to the cluster, which is pointless if the cluster has ended while it started.
func (p *planner) modify(name string, do func(context.Context) error, after ...*engine.Step) *engine.Step {
	return p.step(name, func(ctx context.Context) error {
		if ended(p.latest.Load()) {
			return nil
		}
		return do(ctx)
	}, after...)
}

// unlessEnded passes over the refusal to tag a cluster that has ended since the plan.
func unlessEnded(err error) error {
	if cloud.Says(err, "ValidationException", "may not be modified") {
		return nil
	}
	return err
}

// planUpdates changes a running cluster in place.
func (p *planner) planUpdates(d mapping.Difference, ready []*engine.Step) {
	id := p.cluster.Id
	p.retag("the cluster", clusterTags(p.cluster), p.tags(p.spec), tagger{
		set: func(ctx context.Context, tags map[string]string) error {
			return unlessEnded(errOf(p.aws.EMR.AddTags(ctx, &emr.AddTagsInput{ResourceId: id, Tags: emrTags(tags)})))
		},
		remove: func(ctx context.Context, keys []string) error {
			return unlessEnded(errOf(p.aws.EMR.RemoveTags(ctx, &emr.RemoveTagsInput{ResourceId: id, TagKeys: keys})))
		},
	})
	settings := []struct {
		path string
		set  func(context.Context) error
	}{
		{mapping.Protection, p.setProtection},
		{mapping.Concurrency, func(ctx context.Context) error {
			return errOf(p.aws.EMR.ModifyCluster(ctx, &emr.ModifyClusterInput{ClusterId: id, StepConcurrencyLevel: aws.Int32(max(1, p.spec.StepConcurrencyLevel))}))
		}},
		{mapping.IdleTimeout, func(ctx context.Context) error {
			if policy := mapping.IdlePolicy(p.spec); policy != nil {
				return errOf(p.aws.EMR.PutAutoTerminationPolicy(ctx, &emr.PutAutoTerminationPolicyInput{ClusterId: id, AutoTerminationPolicy: policy}))
			}
			return errOf(p.aws.EMR.RemoveAutoTerminationPolicy(ctx, &emr.RemoveAutoTerminationPolicyInput{ClusterId: id}))
		}},
	}
	before := len(p.Steps)
	for _, setting := range settings {
		if d.Has(setting.path) {
			p.modify("set "+setting.path, setting.set, ready...)
		}
	}
	p.planNodes(d, ready)
	if d.Has(mapping.KeepAlive) {
		if !p.spec.KeepAlive {
			p.Losses = append(p.Losses, hdfsLoss(p.cluster)+", once it has no steps left")
		}
		// It comes last, since it may end the cluster.
		p.modify("set "+mapping.KeepAlive, func(ctx context.Context) error {
			return errOf(p.aws.EMR.SetKeepJobFlowAliveWhenNoSteps(ctx, &emr.SetKeepJobFlowAliveWhenNoStepsInput{JobFlowIds: []string{*id}, KeepJobFlowAliveWhenNoSteps: &p.spec.KeepAlive}))
		}, slices.Concat(ready, p.Steps[before:])...)
	}
}

func (p *planner) setProtection(ctx context.Context) error {
	return errOf(p.aws.EMR.SetTerminationProtection(ctx, &emr.SetTerminationProtectionInput{JobFlowIds: []string{p.clusterID}, TerminationProtected: &p.spec.TerminationProtection.Value}))
}

// planNodes changes the instance groups, and waits until they have followed.
func (p *planner) planNodes(d mapping.Difference, ready []*engine.Step) {
	before := len(p.Steps)
	changes := map[string]*types.InstanceGroupModifyConfig{}
	changeOf := func(group *types.InstanceGroup) *types.InstanceGroupModifyConfig {
		if changes[*group.Id] == nil {
			changes[*group.Id] = &types.InstanceGroupModifyConfig{InstanceGroupId: group.Id}
		}
		return changes[*group.Id]
	}
	for _, kept := range []struct {
		mapping.Nodes
		live *types.InstanceGroup
	}{{mapping.Core(p.spec), p.details.Group(types.InstanceGroupTypeCore)}, {mapping.Task(p.spec), d.Task}} {
		if kept.live != nil && d.Has(kept.Path(mapping.Autoscaling)) {
			p.planScalingPolicy(kept.Role, kept.live, mapping.Policy(*kept.Autoscaling), ready)
		}
		if kept.live != nil && d.Has(kept.Path(mapping.Count)) {
			changeOf(kept.live).InstanceCount = kept.Count
		}
	}
	if d.AddTask {
		p.modify("add task group "+p.names.ID("task"), p.taskGroupAdder(), ready...)
	}
	for _, group := range d.Surplus {
		if changeOf(group).InstanceCount = aws.Int32(0); mapping.HasPolicy(group) {
			p.planScalingPolicy("old task", group, nil, ready)
		}
	}
	for _, group := range d.Reconfigure {
		// An empty list must still be sent: it removes the group's own configurations.
		changeOf(group).Configurations = append([]types.Configuration{}, mapping.Configurations(p.spec.Configurations)...)
	}
	if len(changes) > 0 {
		input := &emr.ModifyInstanceGroupsInput{ClusterId: p.cluster.Id}
		for _, id := range slices.Sorted(maps.Keys(changes)) {
			input.InstanceGroups = append(input.InstanceGroups, *changes[id])
		}
		// Policies go first, so that one which is being removed cannot undo the resize.
		p.modify("modify the instance groups", func(ctx context.Context) error {
			return errOf(p.aws.EMR.ModifyInstanceGroups(ctx, input))
		}, slices.Concat(ready, p.Steps[before:])...)
	}
	if len(changes) > 0 || d.AddTask {
		settled := func(ctx context.Context) error { return p.nodesSettled(ctx, changes, d.AddTask) }
		p.await("wait for the instance groups", patiently(reconfigurationStart, settled, quoting(errUnapplied)), slices.Clone(p.Steps[before:])...)
	}
	if d.AddTask {
		p.await("give up the claim", func(ctx context.Context) error { return p.store.Drop(ctx, p.addPurpose(1)) }, p.Steps[len(p.Steps)-1])
	}
}

func (p *planner) planScalingPolicy(role string, group *types.InstanceGroup, policy *types.AutoScalingPolicy, ready []*engine.Step) {
	p.modify("set the autoscaling of the "+role+" group", func(ctx context.Context) error {
		if policy == nil {
			return errOf(p.aws.EMR.RemoveAutoScalingPolicy(ctx, &emr.RemoveAutoScalingPolicyInput{ClusterId: p.cluster.Id, InstanceGroupId: group.Id}))
		}
		return errOf(p.aws.EMR.PutAutoScalingPolicy(ctx, &emr.PutAutoScalingPolicyInput{ClusterId: p.cluster.Id, InstanceGroupId: group.Id, AutoScalingPolicy: policy}))
	}, ready...)
}

// addPurpose is that of the claim for the next group or, with 0, for the latest.
func (p *planner) addPurpose(next int) string {
	return fmt.Sprintf("group %d of %s", len(p.details.Groups)+next, *p.cluster.Id)
}

// isNew reports whether a group has been added since the plan.
func (p *planner) isNew(group *types.InstanceGroup) bool {
	return !slices.ContainsFunc(p.details.Groups, func(known types.InstanceGroup) bool { return *known.Id == *group.Id })
}

// taskGroupAdder returns the step that adds one task group, however many applies try to.
func (p *planner) taskGroupAdder() func(context.Context) error {
	config := mapping.Task(p.spec).Config(p.names)
	config.Configurations = p.details.Overrides(p.spec)
	return p.store.Once(record.Call{
		Operation: "AddInstanceGroups", Purpose: p.addPurpose(1),
		Send: func(ctx context.Context) error {
			return errOf(p.aws.EMR.AddInstanceGroups(ctx, &emr.AddInstanceGroupsInput{JobFlowId: p.cluster.Id, InstanceGroups: []types.InstanceGroupConfig{config}}, cloud.SendOnce))
		},
		Done: func(ctx context.Context, _ time.Time) (bool, error) {
			groups, err := p.aws.listInstanceGroups(ctx, p.cluster.Id)
			return slices.ContainsFunc(mapping.Live{Groups: groups}.TaskGroups(*config.Name), p.isNew), err
		},
	})
}

func (p *planner) nodesSettled(ctx context.Context, changed map[string]*types.InstanceGroupModifyConfig, added bool) error {
	groups, err := p.aws.listInstanceGroups(ctx, p.cluster.Id)
	for _, group := range groups {
		change := changed[*group.Id]
		if group.Status == nil || change == nil && (!added || !p.isNew(&group)) {
			continue
		}
		name, state, why := aws.ToString(group.Name), group.Status.State, ""
		if group.Status.StateChangeReason != nil {
			why = aws.ToString(group.Status.StateChangeReason.Message)
		}
		switch {
		case state == types.InstanceGroupStateSuspended || state == types.InstanceGroupStateArrested:
			return fmt.Errorf("%s is %s: %s", name, state, why)
		case slices.Contains([]types.InstanceGroupState{
			types.InstanceGroupStateProvisioning, types.InstanceGroupStateBootstrapping, types.InstanceGroupStateResizing, types.InstanceGroupStateReconfiguring,
		}, state):
			return engine.NotYet("%s is %s, with %d of %d nodes", name, state, aws.ToInt32(group.RunningInstanceCount), aws.ToInt32(group.RequestedInstanceCount))
		case change != nil && change.Configurations != nil && mapping.Unapplied(&group):
			return fmt.Errorf("%s %w: %s", name, errUnapplied, why)
		}
	}
	return err
}
