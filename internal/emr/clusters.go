package emr

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/emr/mapping"
)

const (
	// unseenFor is how long after its launch a cluster that EMR does not know is taken for new, and not for forgotten.
	unseenFor = 15 * time.Minute
	// rememberedFor is the least time for which EMR knows a cluster that has ended.
	rememberedFor = 59 * 24 * time.Hour
)

// clusters is what EMR has under a cluster's name.
type clusters struct {
	// cluster is ours, or the one to adopt. It may have ended, and is nil if EMR knows none.
	cluster *types.Cluster
	// twins are further running clusters that have our tags, and namesakes those that do not.
	twins, namesakes []*types.Cluster
	// details are read only for a running cluster, and submitted only if the record does not know its steps.
	details   mapping.Live
	submitted []types.StepSummary
}

func (c clusters) running() bool { return c.cluster != nil && !ended(c.cluster) }

func liveStates() []types.ClusterState {
	return []types.ClusterState{types.ClusterStateStarting, types.ClusterStateBootstrapping, types.ClusterStateRunning, types.ClusterStateWaiting}
}

func activeStates() []types.ClusterState { return append(liveStates(), types.ClusterStateTerminating) }

// ended reports whether a cluster has terminated or begun to.
func ended(c *types.Cluster) bool { return strings.HasPrefix(string(c.Status.State), "TERMINAT") }

// gone reports whether nothing of a cluster runs any more. It may be called on nil.
func gone(c *types.Cluster) bool {
	return c == nil || ended(c) && c.Status.State != types.ClusterStateTerminating
}

func starting(c *types.Cluster) bool {
	return c.Status.State == types.ClusterStateStarting || c.Status.State == types.ClusterStateBootstrapping
}

func created(status *types.ClusterStatus) time.Time {
	if status == nil || status.Timeline == nil {
		return time.Time{}
	}
	return aws.ToTime(status.Timeline.CreationDateTime)
}

func clusterTags(c *types.Cluster) map[string]string {
	return cloud.TagMap(c.Tags, func(t types.Tag) (*string, *string) { return t.Key, t.Value })
}

func emrTags(tags map[string]string) []types.Tag {
	return cloud.TagList(tags, func(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} })
}

// listClusters returns clusters by name. A listing has no tags.
func (r *region) listClusters(ctx context.Context, states []types.ClusterState, since *time.Time) (map[string][]types.ClusterSummary, error) {
	all, err := cloud.Pages(func(token *string) ([]types.ClusterSummary, *string, error) {
		page, err := r.EMR.ListClusters(ctx, &emr.ListClustersInput{ClusterStates: states, CreatedAfter: since, Marker: token})
		if err != nil {
			return nil, nil, err
		}
		return page.Clusters, page.Marker, nil
	})
	byName := map[string][]types.ClusterSummary{}
	for _, summary := range all {
		// Pages shift as clusters come and go, so one may be listed twice.
		name := aws.ToString(summary.Name)
		if !slices.ContainsFunc(byName[name], func(s types.ClusterSummary) bool { return *s.Id == *summary.Id }) {
			byName[name] = append(byName[name], summary)
		}
	}
	return byName, err
}

func (r *region) activeNamed(ctx context.Context, name string) ([]types.ClusterSummary, error) {
	byName, err := r.active.Get(ctx, func() (map[string][]types.ClusterSummary, error) { return r.listClusters(ctx, activeStates(), nil) })
	return byName[name], err
}

// describe returns nil for a cluster that EMR does not know, as happens two months after its end.
func (r *region) describe(ctx context.Context, id string) (*types.Cluster, error) {
	if id == "" {
		return nil, nil
	}
	reply, err := r.EMR.DescribeCluster(ctx, &emr.DescribeClusterInput{ClusterId: &id})
	if cloud.Says(err, "InvalidRequestException", "is not valid") || cloud.Is(err, "ClusterNotFound") {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	c := reply.Cluster
	if c == nil || c.Status == nil {
		return nil, fmt.Errorf("EMR's description of %s is empty", id)
	}
	c.Ec2InstanceAttributes = cmp.Or(c.Ec2InstanceAttributes, &types.Ec2InstanceAttributes{})
	c.Status.StateChangeReason = cmp.Or(c.Status.StateChangeReason, &types.ClusterStateChangeReason{})
	return c, nil
}

// findClusters sorts out the clusters of our name, beginning with the one that the record names.
func (r *region) findClusters(ctx context.Context, id identity, recorded string, trustRecord bool) (found clusters, err error) {
	var last *types.Cluster
	var listed []types.ClusterSummary
	describe := func(ctx context.Context) (err error) { last, err = r.describe(ctx, recorded); return err }
	list := func(ctx context.Context) (err error) { listed, err = r.activeNamed(ctx, id.name); return err }
	if !trustRecord {
		err = together(ctx, describe, list)
	} else if err = describe(ctx); err == nil && gone(last) {
		err = list(ctx)
	}
	candidates := []*types.Cluster{last}
	for _, summary := range listed {
		if err == nil && *summary.Id != recorded {
			var other *types.Cluster
			other, err = r.describe(ctx, *summary.Id)
			candidates = append(candidates, other)
		}
	}
	for _, c := range candidates {
		switch {
		case c == nil:
		case !id.owns(clusterTags(c)) && !ended(c):
			found.namesakes = append(found.namesakes, c)
		case !id.owns(clusterTags(c)) && c != last:
		case !found.running() && (found.cluster == nil || !ended(c)):
			found.cluster = c
		case !ended(c):
			found.twins = append(found.twins, c)
		}
	}
	return found, err
}

func (p *planner) readClusters(ctx context.Context) (err error) {
	recorded := ""
	if p.stored != nil {
		recorded = p.stored.Cluster
	}
	// A routine check cannot afford a listing for each cluster.
	if p.clusters, err = p.aws.findClusters(ctx, p.identity, recorded, p.client.access.Routine && !p.deleting); err != nil {
		return err
	}
	if p.cluster == nil && p.namesakes == nil && recorded != "" && time.Since(time.Unix(p.stored.At, 0)).Abs() < unseenFor {
		return fmt.Errorf("cluster %s has just been launched, but %w yet; try again", recorded, errUnseen)
	}
	if p.deleting {
		return nil
	}
	if !p.running() && len(p.namesakes) == 1 && p.Adopt && p.rival(clusterTags(p.namesakes[0])) == "" {
		p.cluster, p.namesakes = p.namesakes[0], nil
	}
	if !p.running() {
		return nil
	}
	known := mapping.Live{Cluster: p.cluster, Actions: p.spec.BootstrapActions}
	also := extras{
		idleTimeout: p.spec.IdleTimeout != 0 || p.stored.Has(mapping.IdleTimeout),
		actions:     *p.cluster.Id != recorded || p.stored.Actions != mapping.ActionsDigest(known.Actions),
	}
	return together(ctx,
		func(ctx context.Context) (err error) {
			p.details, err = p.aws.readDetails(ctx, known, also)
			return err
		},
		func(ctx context.Context) (err error) {
			if len(p.spec.Steps) > 0 && *p.cluster.Id != recorded {
				p.submitted, err = p.aws.listSteps(ctx, p.cluster.Id)
			}
			return err
		})
}

// lastEnded finds by its tags the last cluster, launched since then, of a resource whose record is lost.
func (r *region) lastEnded(ctx context.Context, id identity, since time.Time) (*types.Cluster, error) {
	byName, err := r.ended.Get(ctx, func() (map[string][]types.ClusterSummary, error) {
		return r.listClusters(ctx, []types.ClusterState{types.ClusterStateTerminated, types.ClusterStateTerminatedWithErrors}, nil)
	})
	if err != nil {
		return nil, err
	}
	return r.newestOwn(ctx, id, byName[id.name], "", since)
}

// newestOwn returns the latest cluster with our tags, other than previous, that runs or was launched since then.
func (r *region) newestOwn(ctx context.Context, id identity, listed []types.ClusterSummary, previous string, since time.Time) (*types.Cluster, error) {
	for _, summary := range slices.SortedFunc(slices.Values(listed), func(a, b types.ClusterSummary) int { return created(b.Status).Compare(created(a.Status)) }) {
		if *summary.Id == previous || created(summary.Status).Before(since.Truncate(time.Second)) && ended(&types.Cluster{Status: summary.Status}) {
			continue
		}
		if c, err := r.describe(ctx, *summary.Id); err != nil || c != nil && id.owns(clusterTags(c)) {
			return c, err
		}
	}
	return nil, nil
}

// extras are the details of a cluster that are not always needed.
type extras struct{ actions, idleTimeout bool }

// readDetails adds to what is known of a cluster.
func (r *region) readDetails(ctx context.Context, live mapping.Live, also extras) (mapping.Live, error) {
	c := live.Cluster
	if c.InstanceCollectionType == types.InstanceCollectionTypeInstanceFleet {
		return live, fmt.Errorf("cluster %s uses instance fleets; billet manages only instance groups", *c.Id)
	}
	err := together(ctx,
		func(ctx context.Context) (err error) {
			live.Groups, err = r.listInstanceGroups(ctx, c.Id)
			return err
		},
		func(ctx context.Context) (err error) {
			if also.actions {
				live.Actions, err = r.listActions(ctx, c.Id)
			}
			return err
		},
		func(ctx context.Context) (err error) {
			if also.idleTimeout {
				live.IdleTimeout, err = r.idleTimeout(ctx, c.Id)
			}
			return err
		})
	return live, err
}

func (r *region) listInstanceGroups(ctx context.Context, id *string) ([]types.InstanceGroup, error) {
	return cloud.Pages(func(token *string) ([]types.InstanceGroup, *string, error) {
		page, err := r.EMR.ListInstanceGroups(ctx, &emr.ListInstanceGroupsInput{ClusterId: id, Marker: token})
		if err != nil {
			return nil, nil, err
		}
		return page.InstanceGroups, page.Marker, nil
	})
}

func (r *region) listActions(ctx context.Context, id *string) ([]v1.EMRBootstrapAction, error) {
	commands, err := cloud.Pages(func(token *string) ([]types.Command, *string, error) {
		page, err := r.EMR.ListBootstrapActions(ctx, &emr.ListBootstrapActionsInput{ClusterId: id, Marker: token})
		if err != nil {
			return nil, nil, err
		}
		return page.BootstrapActions, page.Marker, nil
	})
	return mapping.Actions(commands), err
}

// listSteps returns everyone's steps, newest first.
func (r *region) listSteps(ctx context.Context, id *string) ([]types.StepSummary, error) {
	return cloud.Pages(func(token *string) ([]types.StepSummary, *string, error) {
		page, err := r.EMR.ListSteps(ctx, &emr.ListStepsInput{ClusterId: id, Marker: token})
		if err != nil {
			return nil, nil, err
		}
		return page.Steps, page.Marker, nil
	})
}

// idleTimeout is 0 if there is none, as in a region or release that has no such thing.
func (r *region) idleTimeout(ctx context.Context, id *string) (int32, error) {
	reply, err := r.EMR.GetAutoTerminationPolicy(ctx, &emr.GetAutoTerminationPolicyInput{ClusterId: id})
	switch {
	case cloud.Says(err, "ValidationException", "Auto-termination is not available") || cloud.Is(err, "UnknownOperationException"):
		return 0, nil
	case err != nil || reply.AutoTerminationPolicy == nil:
		return 0, err
	}
	return int32(aws.ToInt64(reply.AutoTerminationPolicy.IdleTimeout)), nil
}
