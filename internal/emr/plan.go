package emr

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	emrtypes "github.com/aws/aws-sdk-go-v2/service/emr/types"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/emr/record"
	"github.com/billet/billet/internal/emr/redact"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

// propagation is how long a new role, profile or security group may stay unknown.
const propagation = 2 * time.Minute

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
		shown.Operated = param.Defaults[spec]().Operated
		p.Changes = append(engine.Additions(param.Encode(shown)), p.Changes...)
	} else {
		p.NotChecked = notChecked(p.spec, masker.Secrets)
	}
	ready := slices.Concat(p.planRoles(), p.planGroups(next.launch), p.planEndpoint(next.launch))
	up, retired := p.planCluster(next, ready)
	p.planHosts(next, up)
	p.planRemovals(next, retired)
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

// planRemovals deletes the roles and groups of ours that the spec no longer makes, once no cluster uses them.
func (p *planner) planRemovals(next decision, retired *engine.Step) {
	if p.running() && !next.replace {
		return
	}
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
func (p *planner) creates(part string) { p.change(part, nil, "create") }
func (p *planner) deletes(part string) { p.change(part, "delete", nil) }

// step adds a write. Throttling that outlasts the SDK's retries is waited out.
func (p *planner) step(name string, do func(context.Context) error, after ...*engine.Step) *engine.Step {
	return p.Add(name, p.guard(do, cloud.Throttled), append(slices.Clip(after), p.first)...)
}

// eager adds a write on something so new that AWS may not know it everywhere yet.
func (p *planner) eager(name string, do func(context.Context) error, after ...*engine.Step) *engine.Step {
	return p.step(name, catchingUp(do, func(err error) bool {
		return cloud.Is(err, "NoSuchEntity", "InvalidGroup.NotFound", "InvalidVpcEndpointId.NotFound") ||
			cloud.Says(err, "InvalidParameterValue", "Invalid IAM Instance Profile name") || errors.Is(err, errUnseen)
	}), after...)
}

// errUnseen is wrapped when a read does not yet show what a write has just made or found.
var errUnseen = errors.New("AWS does not list it")

// catchingUp waits out the errors that only mean that a change has not spread through AWS.
// They are routine, so they are shown only if they last.
func catchingUp(do func(context.Context) error, passes func(error) bool) func(context.Context) error {
	return patiently(propagation, do, func(err error) string {
		if passes(err) {
			return "waiting for AWS to catch up"
		}
		return ""
	})
}

// patiently turns each error that waitingOn has words for into NotYet, for so long after the first of them.
func patiently(limit time.Duration, do func(context.Context) error, waitingOn func(error) string) func(context.Context) error {
	var since time.Time
	return func(ctx context.Context) error {
		err := do(ctx)
		if err == nil || waitingOn(err) == "" {
			return err
		}
		if since.IsZero() {
			since = time.Now()
		}
		if time.Since(since) > limit {
			return err
		}
		return engine.NotYet("%s", waitingOn(err))
	}
}

// quoting waits on the errors that wrap cause, in their own words.
func quoting(cause error) func(error) string {
	return func(err error) string {
		if errors.Is(err, cause) {
			return err.Error()
		}
		return ""
	}
}

// await adds a wait, which outlasts any passing failure of its reads.
func (p *planner) await(name string, do func(context.Context) error, after ...*engine.Step) *engine.Step {
	return p.Await(name, p.guard(do, cloud.Transient), after...)
}

func (p *planner) guard(do func(context.Context) error, passes func(error) bool) func(context.Context) error {
	return func(ctx context.Context) error {
		p.recent.Store(false)
		err := do(ctx)
		if passes(err) {
			return engine.NotYet("%v", cloud.Explain(err))
		}
		return cloud.Explain(err)
	}
}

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

// tagger changes the tags of one part.
type tagger struct {
	set    func(ctx context.Context, tags map[string]string) error
	remove func(ctx context.Context, keys []string) error
}

// retag gives a part the wanted tags, and takes away those that we once put there and want nowhere now.
func (p *planner) retag(part string, have, want map[string]string, t tagger) *engine.Step {
	set := maps.Clone(want)
	maps.DeleteFunc(set, func(key, value string) bool { old, has := have[key]; return has && old == value })
	var remove []string
	if p.stored != nil {
		remove = slices.DeleteFunc(slices.Clone(p.stored.TagKeys), func(key string) bool {
			_, has := have[key]
			return !has || slices.Contains(p.tagKeys(), key)
		})
	}
	if len(set)+len(remove) == 0 {
		return nil
	}
	for _, key := range slices.Concat(remove, slices.Sorted(maps.Keys(set))) {
		p.tagChange(part, key, lookUp(have, key), lookUp(set, key))
	}
	return p.eager("tag "+part, func(ctx context.Context) error {
		// Removal comes first, because IAM takes keys that differ only in case for the same.
		if len(remove) > 0 {
			if err := t.remove(ctx, remove); err != nil || len(set) == 0 {
				return err
			}
		}
		return t.set(ctx, set)
	})
}

// tagChange shows the same change to several parts as one.
func (p *planner) tagChange(part, key string, from, to any) {
	path := "tags." + key
	i := slices.IndexFunc(p.Changes, func(c engine.Change) bool { return c.Path == path && c.From == from && c.To == to })
	if i < 0 {
		p.Changes = append(p.Changes, engine.Change{Path: path, From: from, To: to, Note: "on " + part})
	} else if !strings.HasSuffix(p.Changes[i].Note, " and more") {
		p.Changes[i].Note += " and more"
	}
}

func lookUp(tags map[string]string, key string) any {
	if value, has := tags[key]; has {
		return value
	}
	return nil
}

// notChecked lists what was given and can never be read back.
func notChecked(s *spec, secrets []redact.Secret) (paths []string) {
	add := func(path string, given bool) {
		if given && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	add("additional_info", s.AdditionalInfo != "")
	add("visible_to_all_users", !s.VisibleToAllUsers)
	add("kerberos_ad_domain_join_user", s.KerberosEnabled && s.ADDomainJoinUser != "")
	for _, secret := range slices.Concat(kerberosSecrets(s), secrets) {
		add(secret.Path, secret.Value != "")
	}
	return paths
}

func kerberosSecrets(s *spec) []redact.Secret {
	if !s.KerberosEnabled {
		return nil
	}
	return []redact.Secret{
		{Path: "kerberos_kdc_admin_password", Value: s.KDCAdminPassword.Reveal()},
		{Path: "kerberos_cross_realm_trust_principal_password", Value: s.CrossRealmPassword.Reveal()},
		{Path: "kerberos_ad_domain_join_password", Value: s.ADDomainJoinPassword.Reveal()},
	}
}

// refuseMissingSecrets keeps what export could not read back from being sent as it is.
func (p *planner) refuseMissingSecrets(secrets []redact.Secret, launching bool) {
	if launching && p.spec.KerberosEnabled && !p.spec.KDCAdminPassword.Given() {
		p.Refuse("kerberos_kdc_admin_password is needed to launch a cluster with Kerberos")
	}
	for _, secret := range secrets {
		if secret.Value == v1.Masked && (launching || strings.HasPrefix(secret.Path, "configurations_json")) {
			p.Refuse("%s is still the placeholder %s; put in the real value", secret.Path, v1.Masked)
		}
	}
}
