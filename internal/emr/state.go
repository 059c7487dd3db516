package emr

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/emr/mapping"
	"github.com/billet/billet/internal/emr/record"
	"github.com/billet/billet/internal/emr/redact"
	"github.com/billet/billet/internal/engine"
)

// fate is what has become of the latest cluster.
type fate int

const (
	// unlaunched: there has been none, or we terminated it ourselves.
	unlaunched fate = iota
	alive
	// completed: it ended as it was meant to.
	completed
	// stillborn: it died before it could run a step.
	stillborn
	// lost: it failed later, or someone else terminated it.
	lost
)

// fateOf judges a cluster, which is nil if EMR does not know it, with the record's account of it.
func fateOf(c *types.Cluster, launch record.Launch) fate {
	switch {
	case c != nil && !ended(c):
		return alive
	case launch.Retired || c == nil && launch.Cluster == "":
		return unlaunched
	case c == nil && launch.Completes:
		return completed
	case c == nil:
		return lost
	}
	switch code := c.Status.StateChangeReason.Code; code {
	case types.ClusterStateChangeReasonCodeValidationError, types.ClusterStateChangeReasonCodeBootstrapFailure:
		return stillborn
	case types.ClusterStateChangeReasonCodeAllStepsCompleted:
		return completed
	case types.ClusterStateChangeReasonCodeStepFailure:
		return lost
	case "", types.ClusterStateChangeReasonCodeUserRequest:
		// EMR gives idling out the same code as a person's request.
		idled := strings.Contains(aws.ToString(c.Status.StateChangeReason.Message), "auto-termination policy")
		if c.Status.State != types.ClusterStateTerminatedWithErrors && (idled || launch.Completes || aws.ToBool(c.AutoTerminate)) {
			return completed
		}
		if code != "" || c.Status.State != types.ClusterStateTerminatedWithErrors {
			return lost
		}
	}
	if neverReady(c) {
		return stillborn
	}
	return lost
}

func neverReady(c *types.Cluster) bool {
	return c != nil && c.Status.Timeline != nil && c.Status.Timeline.ReadyDateTime == nil
}

// reason is EMR's explanation of a cluster's state.
func reason(c *types.Cluster) string {
	why := c.Status.StateChangeReason
	text := strings.Trim(string(why.Code)+": "+aws.ToString(why.Message), ": ")
	return new(redact.Masker).Text("", text)
}

// surroundings are the outputs that do not come from the cluster itself.
type surroundings struct {
	// exist tells whether any part of ours does.
	exist                         bool
	host, masterGroup, slaveGroup string
	role                          string
}

func stateOf(name string, c *types.Cluster, launch record.Launch, parts surroundings) engine.State {
	outcome := fateOf(c, launch)
	if outcome == unlaunched && !parts.exist && gone(c) {
		return engine.State{Phase: engine.Absent}
	}
	state := engine.State{
		Phase: map[fate]engine.Phase{unlaunched: engine.Working, alive: engine.Ready, completed: engine.Completed, stillborn: engine.Failed, lost: engine.Failed}[outcome],
		Outputs: map[string]string{
			"cluster_id": launch.Cluster, "cluster_name": name, "master_public_dns": "", "master_host": parts.host,
			"master_security_group_id": parts.masterGroup, "slave_security_group_id": parts.slaveGroup,
		},
	}
	state.Idle = outcome == unlaunched && gone(c)
	if parts.role != "" {
		state.Outputs["ec2_role"] = parts.role
	}
	switch {
	case c != nil:
		state.Status, state.Reason = string(c.Status.State), reason(c)
		state.Outputs["cluster_id"], state.Outputs["master_public_dns"] = *c.Id, aws.ToString(c.MasterPublicDnsName)
		state.Document = mapping.Document(*c, new(redact.Masker))
		if starting(c) {
			state.Phase = engine.Working
		}
	case launch.Cluster != "":
		state.Status, state.Reason = string(types.ClusterStateTerminated), "EMR no longer remembers the cluster"
	default:
		state.Status, state.Reason = "INCOMPLETE", "there is no cluster yet, only some of its parts"
	}
	if outcome == completed {
		state.Status = string(engine.Completed)
	}
	return state
}

// state is the resource with this as its cluster.
func (p *planner) state(c *types.Cluster, launch record.Launch) engine.State {
	parts := surroundings{exist: p.stored != nil || p.ownsParts() || p.Observe != nil && !p.deleting}
	if i := slices.IndexFunc(p.hosts, func(h *host) bool { return h.wanted }); i >= 0 {
		parts.host = p.hosts[i].Name
	}
	for _, r := range p.roles {
		if r.forNodes && r.wanted {
			parts.role = r.name
		}
	}
	made := func(index int) string {
		if p.groups == nil || !p.groups[index].wanted {
			return ""
		}
		return strings.Join(p.groups[index].ids, "")
	}
	parts.masterGroup, parts.slaveGroup = made(additionalMaster), made(additionalSlave)
	return stateOf(p.name, c, launch, parts)
}

// observeResult gives the state after steps have run.
func (p *planner) observeResult(ctx context.Context) (state engine.State, err error) {
	c, launch := p.latest.Load(), p.launched()
	if p.clusterID != launch.Cluster {
		launch = p.newLaunch(p.clusterID)
	} else if p.Action == engine.Create || p.Action == engine.Replace {
		launch.Retired = true
	}
	if !p.recent.Load() {
		described, err := p.aws.describe(ctx, p.clusterID)
		if err != nil {
			return state, cloud.Explain(err)
		}
		c = described
	}
	if c == nil && p.clusterID != p.launched().Cluster {
		// It is too new for EMR to describe.
		c = &types.Cluster{Id: &p.clusterID, Status: &types.ClusterStatus{State: types.ClusterStateStarting, StateChangeReason: &types.ClusterStateChangeReason{}}}
	}
	return p.state(c, launch), nil
}
