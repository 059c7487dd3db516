package emr

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	emrtypes "github.com/aws/aws-sdk-go-v2/service/emr/types"

	"github.com/billet/billet/internal/emr/record"
	"github.com/billet/billet/internal/emr/redact"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

// planner makes the plan of one cluster, and holds what its steps hand to each other.
type planner struct {
	*engine.Plan
	identity
	purpose
	seen
	spec   *spec
	client *client
	aws    *region
	store  record.Store

	groups []*group
	// taken lists the parts that exist and are not ours, by their owner if they have one.
	taken map[string][]string
	// first is the step that notes our intent in the record. Every write comes after it.
	first *engine.Step
	// recorded is when that step ended.
	recorded time.Time
	// clusterID is the cluster that the steps work on.
	clusterID string
	// latest is that cluster as a waiting step last saw it, and recent whether nothing was done since.
	latest atomic.Pointer[emrtypes.Cluster]
	recent atomic.Bool
	// inherited is set when a step finds that another run has made what it was to make.
	inherited atomic.Bool
}

func (p *planner) planApply() {
	var masker redact.Masker
	shown := masker.Spec(*p.spec)
	p.Secrets = masker.Values()
	p.groups = p.declareGroups()
	p.State = p.state(p.cluster, p.launched())
	if p.rivalRecord != "" {
		p.Refuse("%s belongs to %s; choose another name", p.key(), p.rivalRecord)
		return
	}
	p.checkPartNames()

	p.first = p.Add("record what is about to be made", nil)
	next := p.decide()
	if next.launch && !next.replace {
		p.Changes = append(additions(shown), p.Changes...)
	} else {
		p.NotChecked = notChecked(p.spec, masker.Secrets)
	}
	if next.replace && len(shown.Steps) > 0 {
		p.Changes = append(p.Changes, engine.Change{Path: "steps", To: param.Encode(shown).Get("steps"), Note: "the new cluster runs them"})
	}
	ready := slices.Concat(p.planRoles(), p.planGroups(next.launch), p.planEndpoint(next.launch))
	up, retired := p.planCluster(next, ready)
	p.planHosts(next, up)
	p.planRemovals(retired)
	p.planRecord()
	p.refuseTaken()

	switch {
	case next.replace:
		p.Action = engine.Replace
	case next.launch:
		p.Action = engine.Create
	case p.Changes != nil:
		p.Action = engine.Update
	}
	if next.launch || next.difference.Reconfigure != nil || next.difference.AddTask && p.details.Overrides(p.spec) != nil {
		p.refuseMissingSecrets(masker.Secrets, next.launch)
	}
	p.Observe = p.observeResult
}

// additions lists each parameter that a launch sets.
func additions(s *spec) (changes []engine.Change) {
	given := param.Encode(s)
	for _, change := range engine.Additions(param.EncodeWithDefaults(s)) {
		change.Default = given.Get(change.Path) == nil
		unused := !s.CreateTaskGroup && strings.HasPrefix(change.Path, "task_") || !s.KerberosEnabled && strings.HasPrefix(change.Path, "kerberos_")
		if !unused && param.TypeOf[spec]().Field(change.Path).Role != param.Operator {
			changes = append(changes, change)
		}
	}
	return changes
}

// planRemovals deletes the roles and groups of ours that the spec no longer makes, once no cluster uses them.
// A running cluster that is not replaced uses none of them: they are what an interrupted replacement left.
func (p *planner) planRemovals(retired *engine.Step) {
	for _, r := range p.roles {
		if !r.wanted && lastSegment(r.existing) != r.name {
			p.planRoleRemoval(r, retired)
		}
	}
	p.planObsoleteGroups(retired)
}

// change adds a change that harms nothing.
func (p *planner) change(path string, from, to any) {
	p.Changes = append(p.Changes, engine.Change{Path: path, From: from, To: to})
}

// creates and deletes add a whole part to the changes.
func (p *planner) creates(part string) { p.change(part, nil, engine.Create) }
func (p *planner) deletes(part string) { p.change(part, engine.Delete, nil) }

// take reports whether we may manage a part that exists, and otherwise refuses the plan.
func (p *planner) take(part string, tags map[string]string) bool {
	switch rival := p.rival(tags); {
	case p.owns(tags):
		return true
	case rival == "" && p.Adopt:
		p.Note("adopts %s", part)
		return true
	default:
		p.taken = with(p.taken, rival, append(p.taken[rival], part))
	}
	return false
}

// refuseTaken says in one sentence for each owner which of our names are taken.
func (p *planner) refuseTaken() {
	for _, rival := range slices.Sorted(maps.Keys(p.taken)) {
		parts := p.taken[rival]
		if what := parts[0]; rival != "" {
			p.Refuse("%s belongs to %s%s; choose another name", what, rival, andSo(parts[1:]))
		} else {
			p.Refuse("%s exists and is not ours%s; take it over with --adopt, or choose another name", what, andSo(parts[1:]))
		}
	}
}

func andSo(parts []string) string {
	if len(parts) == 0 {
		return ""
	}
	return " (likewise " + strings.Join(parts, ", ") + ")"
}
