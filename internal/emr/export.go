package emr

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/emr/label"
	"github.com/billet/billet/internal/emr/mapping"
	"github.com/billet/billet/internal/emr/record"
	"github.com/billet/billet/internal/emr/redact"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

// exporter reads one cluster back into a spec.
type exporter struct {
	engine.Exported[spec]
	identity
	aws     *region
	cluster *types.Cluster
	stored  *record.Record
	// mutex guards the notes. The reads that run at once fill separate parameters.
	mutex sync.Mutex
}

func (c *client) Export(ctx context.Context, name string) (engine.Exported[spec], error) {
	e, err := c.toExport(ctx, name)
	if err == nil {
		err = together(ctx, e.readCluster, e.readSteps, e.readRoles, e.readNetwork, e.readHost)
	}
	if err != nil {
		return engine.Exported[spec]{}, cloud.Explain(err)
	}
	e.readTags()
	var masker redact.Masker
	e.Spec = masker.Spec(*e.Spec)
	if e.Spec.KerberosEnabled {
		e.note("the Kerberos passwords and domain join user are left out; add them before a launch")
	}
	for _, path := range notChecked(e.Spec, masker.Secrets) {
		e.Notes = append(e.Notes, path+" is a secret, and has a placeholder that must be replaced before a launch")
	}
	slices.Sort(e.Notes)
	e.Notes = append(e.Notes, "EMR does not return additional_info")
	return e.Exported, nil
}

// toExport finds the cluster by a name of ours, or by EMR's id.
func (c *client) toExport(ctx context.Context, name string) (*exporter, error) {
	r, rest, exact, err := c.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	e, ref := &exporter{aws: r}, engine.Ref{Kind: kindName, Name: name}
	if strings.HasPrefix(rest, "j-") && rest[2:] == strings.ToUpper(rest[2:]) {
		if e.cluster, err = r.describe(ctx, rest); err != nil {
			return nil, err
		}
	}
	if e.cluster != nil {
		if tags := clusterTags(e.cluster); r.isOurs(tags) {
			h := holding{ownership: ownershipOf(tags), tags: tags}
			h.stored, err = record.Store{Session: r.Session, Name: h.name(), Owner: h.owner, ID: h.key}.Get(ctx)
			e.begin(h)
		} else {
			e.beginForeign(tags)
		}
		return e, err
	}
	matches, err := r.matching(ctx, rest, exact)
	if err != nil {
		return nil, err
	}
	h, err := engine.One(ref, matches, func(h holding) string { return h.key })
	if err != nil {
		return nil, err
	}
	e.begin(h)
	if e.cluster, _, err = r.clusterOf(ctx, h, e.identity); err == nil && e.cluster == nil {
		err = fmt.Errorf("%s has no cluster that EMR remembers, so there is nothing to read its spec from", ref)
	}
	return e, err
}

func (e *exporter) begin(h holding) {
	e.Resource, e.stored = h.resource(), h.stored
	e.identity = identify(e.Resource)
}

func (e *exporter) beginForeign(tags map[string]string) {
	name := aws.ToString(e.cluster.Name)
	plain := param.Defaults[spec]().EMRLabel
	plain.Name = strings.ReplaceAll(strings.ReplaceAll(name, " ", "-"), "_", "-")
	names, _ := label.New(plain)
	owner := engine.DefaultNamespace + "/" + cmp.Or(strings.Trim(names.ID(), "-"), "cluster")
	e.begin(holding{ownership: ownership{owner, e.aws.Region + "/" + name}, tags: tags})
	e.Notes = append(e.Notes, "the cluster is not ours; apply with --adopt to take it over")
}

// isPart reports whether something named like one of our parts is one: it is ours, or has no owner and could be adopted.
func (e *exporter) isPart(tags map[string]string) bool { return e.rival(tags) == "" }

func (e *exporter) readCluster(ctx context.Context) error {
	live, err := e.aws.readDetails(ctx, mapping.Live{Cluster: e.cluster}, extras{actions: true, idleTimeout: e.stored.Has(mapping.IdleTimeout)})
	if err != nil {
		return err
	}
	if e.stored == nil {
		if live.IdleTimeout, err = e.aws.idleTimeout(ctx, e.cluster.Id); err != nil {
			e.note("auto_termination_idle_timeout could not be read: %v", cloud.Explain(err))
		}
	}
	var task *types.InstanceGroup
	for _, group := range live.TaskGroups(e.names.ID("task")) {
		if mapping.InUse(group) {
			task = group
		}
	}
	s := e.Spec
	live.ReadInto(s, task)
	s.TerminationProtection.Given = s.TerminationProtection.Value || s.MasterCount > 1
	if s.StepConcurrencyLevel == 1 {
		s.StepConcurrencyLevel = 0
	}
	if s.CoreType == "" {
		s.CoreType, s.CoreEBSVolumes = s.MasterType, 0
	}
	for _, n := range []mapping.Nodes{mapping.Master(s), mapping.Core(s)} {
		*n.Size = max(*n.Size, 1) // It is required even where there is no volume.
	}
	for _, group := range live.Groups {
		if group.InstanceGroupType == types.InstanceGroupTypeTask && aws.ToString(group.Name) != e.names.ID("task") {
			e.note("the task group %q is left out; billet manages only one, named %s", aws.ToString(group.Name), e.names.ID("task"))
		}
	}
	return nil
}

func (e *exporter) note(format string, args ...any) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.Notes = append(e.Notes, fmt.Sprintf(format, args...))
}

// readSteps takes those that came with the launch; later ones are other people's work.
func (e *exporter) readSteps(ctx context.Context) error {
	if e.stored != nil && e.stored.Steps == "" {
		return nil
	}
	submitted, err := e.aws.listSteps(ctx, e.cluster.Id)
	for _, step := range slices.Backward(submitted) {
		if step.Status != nil && step.Status.Timeline != nil && aws.ToTime(step.Status.Timeline.CreationDateTime).Sub(created(e.cluster.Status)) < 10*time.Second {
			e.Spec.Steps = append(e.Spec.Steps, mapping.Step(step))
		}
	}
	return err
}

func (e *exporter) readRoles(ctx context.Context) error {
	var reads []func(context.Context) error
	for _, part := range roleParts(e.Spec) {
		reads = append(reads, func(ctx context.Context) error {
			r, used := &role{name: e.names.ID(part.suffix...)}, aws.ToString(part.usedBy(e.cluster))
			if lastSegment(used) == r.name && (e.stored == nil || e.stored.Has(part.flag)) {
				if err := e.aws.readRole(ctx, r, false); err != nil {
					return err
				}
			}
			if *part.enabled = e.stored.Has(part.flag) || r.live != nil && e.isPart(r.tags); !*part.enabled {
				*part.existingParameter = used
				return nil
			}
			if r.live != nil {
				*part.boundaryParameter = r.liveBoundary()
			}
			if part.forNodes && (e.stored == nil || e.stored.Has(ssmAccess)) {
				e.Spec.EnableSSMAccess = slices.ContainsFunc(r.attached, func(arn string) bool { return lastSegment(arn) == ssmPolicy })
			}
			return nil
		})
	}
	return together(ctx, reads...)
}

func (e *exporter) readNetwork(ctx context.Context) error {
	s, attributes := e.Spec, e.cluster.Ec2InstanceAttributes
	var ids []string
	for _, part := range groupParts(s) {
		ids = append(ids, part.usedBy(attributes)...)
	}
	var groups []ec2types.SecurityGroup
	var all endpoints
	err := together(ctx,
		func(ctx context.Context) (err error) {
			if ids != nil {
				groups, err = e.aws.describeGroups(ctx, filter("group-id", ids...))
			}
			return err
		},
		func(ctx context.Context) (err error) { all, err = e.aws.listEndpoints(ctx); return err })
	if err != nil {
		return err
	}
	if len(groups) == 0 {
		return fmt.Errorf("cluster %s has no security group left from which to tell its VPC", *e.cluster.Id)
	}
	s.VPCID = aws.ToString(groups[0].VpcId)
	for _, part := range groupParts(s) {
		e.readGroup(part, groups)
	}
	s.RouteTableID = e.endpointTable(all)
	if attributes.ServiceAccessSecurityGroup == nil {
		s.SubnetType, s.UseExistingServiceAccess = "public", false
	} else {
		s.CreateVPCEndpointS3 = s.RouteTableID != ""
	}
	return nil
}

func (e *exporter) readGroup(part groupPart, groups []ec2types.SecurityGroup) {
	used := part.usedBy(e.cluster.Ec2InstanceAttributes)
	i := slices.IndexFunc(groups, func(g ec2types.SecurityGroup) bool {
		return len(used) == 1 && *g.GroupId == used[0] && aws.ToString(g.GroupName) == e.names.ID(part.suffix...) && e.isPart(ec2TagMap(g.Tags))
	})
	if i < 0 {
		*part.useExisting, *part.existing = true, strings.Join(used, ",")
		return
	}
	for r, description := range rulesOf(&groups[i]) {
		managed := e.stored == nil || description == ruleMark || slices.Contains(e.stored.Rules[part.key()], r.peer)
		switch {
		case !part.admitsClients() || r != part.admitting(r.peer) || !managed:
		case isGroupID(r.peer):
			*part.allowedGroups = union(*part.allowedGroups, []string{r.peer})
		case !strings.Contains(r.peer, ":"):
			*part.allowedCIDRs = union(*part.allowedCIDRs, []string{r.peer})
		}
	}
}

func (e *exporter) endpointTable(all endpoints) string {
	if e.stored != nil {
		return e.stored.RouteTable
	}
	for _, endpoint := range slices.Concat(all.madeFor[e.key()], all.madeFor[""]) {
		if len(endpoint.tables) > 0 && (e.owns(endpoint.tags) || endpoint.namedAs(e.name)) {
			return endpoint.tables[0]
		}
	}
	return ""
}

func (e *exporter) readHost(ctx context.Context) (err error) {
	var hosts []record.Host
	if e.stored != nil {
		hosts = e.stored.Hosts
	} else if hosts, err = e.aws.hostsOf(ctx, e.cluster); err != nil {
		e.note("the search for a DNS record did not finish (%v); add zone_id and master_dns_name if there is one", cloud.Explain(err))
	}
	// Of several names, the default is likeliest to be the one that was made with the cluster.
	for _, h := range slices.Backward(hosts) {
		zones, err := e.aws.zones.Get(ctx, h.Zone)
		if err != nil {
			return err
		}
		if zones[h.Zone] == nil {
			continue
		}
		switch name := strings.TrimSuffix(h.Name, "."+zones[h.Zone].name); {
		case strings.EqualFold(name, defaultHostName(e.identity)):
			e.Spec.ZoneID, e.Spec.MasterDNSName = h.Zone, ""
			return nil
		case e.Spec.ZoneID == "":
			e.Spec.ZoneID, e.Spec.MasterDNSName = h.Zone, name
		}
	}
	return nil
}

// readTags takes the cluster's tags, less those that are generated, reserved or known to be other people's.
func (e *exporter) readTags() {
	tags, generated := clusterTags(e.cluster), e.names.Tags()
	if e.stored == nil && slices.ContainsFunc(slices.Collect(maps.Keys(generated)), func(key string) bool { return tags[key] == "" }) {
		e.Spec.LabelsAsTags, generated = []string{}, nil
	}
	maps.DeleteFunc(tags, func(key, value string) bool {
		return value != "" && generated[key] == value || strings.HasPrefix(key, reservedPrefix) || strings.HasPrefix(key, "aws:") ||
			e.stored != nil && !slices.Contains(e.stored.TagKeys, key)
	})
	if len(tags) > 0 {
		e.Spec.Tags = tags
	}
}
