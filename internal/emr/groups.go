package emr

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	emrtypes "github.com/aws/aws-sdk-go-v2/service/emr/types"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/emr/mapping"
	"github.com/billet/billet/internal/engine"
)

// maxFilterValues is the most values that the filters of one EC2 call take.
const maxFilterValues = 200

// The places of the groups in groupParts.
const (
	managedMaster = iota
	managedSlave
	serviceAccess
	additionalMaster
	additionalSlave
)

// groupPart declares one of the five security groups, and points at its parameters.
type groupPart struct {
	suffix      []string
	description string
	// path is the parameter that names an existing group, and "use_existing_" + path its switch.
	path        string
	useExisting *bool
	existing    *string
	// allowedCIDRs and allowedGroups are set on the two groups that admit clients.
	allowedCIDRs, allowedGroups *[]string

	send   func(*emrtypes.JobFlowInstancesConfig, []string)
	usedBy func(*emrtypes.Ec2InstanceAttributes) []string
}

func groupParts(s *spec) []groupPart {
	type sent = emrtypes.JobFlowInstancesConfig
	type used = emrtypes.Ec2InstanceAttributes
	first := func(ids []string) *string { return mapping.Optional(strings.Join(ids, ",")) }
	list := func(id *string) []string { return splitList(aws.ToString(id)) }
	return []groupPart{{
		suffix: []string{"master", "managed"}, description: "EmrManagedMasterSecurityGroup",
		path: "managed_master_security_group", useExisting: &s.UseExistingManagedMaster, existing: &s.ManagedMaster,
		send:   func(c *sent, ids []string) { c.EmrManagedMasterSecurityGroup = first(ids) },
		usedBy: func(a *used) []string { return list(a.EmrManagedMasterSecurityGroup) },
	}, {
		suffix: []string{"slave", "managed"}, description: "EmrManagedSlaveSecurityGroup",
		path: "managed_slave_security_group", useExisting: &s.UseExistingManagedSlave, existing: &s.ManagedSlave,
		send:   func(c *sent, ids []string) { c.EmrManagedSlaveSecurityGroup = first(ids) },
		usedBy: func(a *used) []string { return list(a.EmrManagedSlaveSecurityGroup) },
	}, {
		suffix: []string{"service", "managed"}, description: "EmrManagedServiceAccessSecurityGroup",
		path: "service_access_security_group", useExisting: &s.UseExistingServiceAccess, existing: &s.ServiceAccess,
		send:   func(c *sent, ids []string) { c.ServiceAccessSecurityGroup = first(ids) },
		usedBy: func(a *used) []string { return list(a.ServiceAccessSecurityGroup) },
	}, {
		suffix: []string{"master"}, description: "Clients of the EMR master nodes",
		path: "additional_master_security_group", useExisting: &s.UseExistingAdditionalMaster, existing: &s.AdditionalMaster,
		allowedCIDRs: &s.MasterAllowedCIDRs, allowedGroups: &s.MasterAllowedGroups,
		send:   func(c *sent, ids []string) { c.AdditionalMasterSecurityGroups = ids },
		usedBy: func(a *used) []string { return a.AdditionalMasterSecurityGroups },
	}, {
		suffix: []string{"slave"}, description: "Clients of the EMR core and task nodes",
		path: "additional_slave_security_group", useExisting: &s.UseExistingAdditionalSlave, existing: &s.AdditionalSlave,
		allowedCIDRs: &s.SlaveAllowedCIDRs, allowedGroups: &s.SlaveAllowedGroups,
		send:   func(c *sent, ids []string) { c.AdditionalSlaveSecurityGroups = ids },
		usedBy: func(a *used) []string { return a.AdditionalSlaveSecurityGroups },
	}}
}

func (g groupPart) key() string           { return strings.Join(g.suffix, "-") }
func (g groupPart) flag() string          { return "use_existing_" + g.path }
func (g groupPart) admitsClients() bool   { return g.allowedCIDRs != nil }
func (g groupPart) isServiceAccess() bool { return g.suffix[0] == "service" }

// isMade reports whether the spec makes this group.
func (g groupPart) isMade(s *spec) bool {
	return !*g.useExisting && (!g.isServiceAccess() || s.SubnetType == "private")
}

// group is one security group of one cluster: as wanted, and as seen.
type group struct {
	groupPart
	name   string
	wanted bool
	// ids are what the launch call is given. That of a group which is yet to be made is filled in by its step.
	ids []string
	// peers are the CIDR blocks and groups, other than our own, that it admits.
	peers []string
	live  *types.SecurityGroup
}

func (g *group) String() string { return groupLabel(g.name) }

func groupLabel(name string) string { return "security group " + name }

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

// references are the ids and names in a parameter.
func references(texts ...string) (all []string) {
	for _, reference := range splitList(strings.Join(texts, ",")) {
		if reference = strings.TrimSpace(reference); reference != "" {
			all = append(all, reference)
		}
	}
	return all
}

func isGroupID(reference string) bool { return strings.HasPrefix(reference, "sg-") }

// namedGroups are the groups that the spec gives by name.
func namedGroups(s *spec) (names []string) {
	for _, part := range groupParts(s) {
		if !part.isMade(s) {
			names = append(names, references(*part.existing)...)
		} else if part.admitsClients() {
			names = append(names, references(*part.allowedGroups...)...)
		}
	}
	return slices.DeleteFunc(names, isGroupID)
}

func (r *region) describeGroups(ctx context.Context, filters ...types.Filter) ([]types.SecurityGroup, error) {
	return cloud.Pages(func(token *string) ([]types.SecurityGroup, *string, error) {
		page, err := r.EC2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: filters, MaxResults: aws.Int32(1000), NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return page.SecurityGroups, page.NextToken, nil
	})
}

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

func (r *region) groupsByName(ctx context.Context, names []string) (map[string][]types.SecurityGroup, error) {
	all, err := r.describeGroups(ctx, filter("group-name", names...))
	byName := map[string][]types.SecurityGroup{}
	for _, g := range all {
		byName[aws.ToString(g.GroupName)] = append(byName[aws.ToString(g.GroupName)], g)
	}
	return byName, err
}

// inVPC picks from groups of one name the one in the cluster's VPC, or nil.
func (p *planner) inVPC(groups []types.SecurityGroup) *types.SecurityGroup {
	if i := slices.IndexFunc(groups, func(g types.SecurityGroup) bool { return aws.ToString(g.VpcId) == p.spec.VPCID }); i >= 0 {
		return &groups[i]
	}
	return nil
}

// readGroup reads one of our groups afresh.
func (p *planner) readGroup(ctx context.Context, name string) (*types.SecurityGroup, error) {
	byName, err := p.aws.groupsByName(ctx, []string{name})
	return p.inVPC(byName[name]), err
}

// ownGroups are those that have our tags, in whichever VPC.
func (p *planner) ownGroups() []types.SecurityGroup { return p.ownAmong(p.groupsNamed) }

func (p *planner) ownAmong(byName map[string][]types.SecurityGroup) (own []types.SecurityGroup) {
	for _, name := range union(p.groupNames(), nil) {
		for _, g := range byName[name] {
			if p.owns(ec2TagMap(g.Tags)) {
				own = append(own, g)
			}
		}
	}
	return own
}

func (p *planner) declareGroups() (groups []*group) {
	for _, part := range groupParts(p.spec) {
		g := &group{groupPart: part, name: p.names.ID(part.suffix...), wanted: part.isMade(p.spec)}
		if !g.wanted {
			g.ids = p.resolve(g.path, *g.existing)
		} else if g.live = p.inVPC(p.groupsNamed[g.name]); g.live != nil {
			g.ids = []string{*g.live.GroupId}
		}
		switch {
		case g.wanted && g.admitsClients():
			g.peers = union(canonicalCIDRs(*g.allowedCIDRs), p.resolve(g.allowedPath("sg-"), *g.allowedGroups...))
		case g.wanted && g.isServiceAccess() && !groups[managedMaster].wanted:
			g.peers = groups[managedMaster].ids
		}
		groups = append(groups, g)
	}
	return groups
}

// resolve turns ids and names into ids.
func (p *planner) resolve(path string, texts ...string) (ids []string) {
	for _, reference := range references(texts...) {
		if isGroupID(reference) {
			ids = append(ids, reference)
		} else if found := p.inVPC(p.groupsNamed[reference]); found != nil {
			ids = append(ids, *found.GroupId)
		} else {
			p.Refuse("%s: %s has no security group named %q", path, p.spec.VPCID, reference)
		}
	}
	return ids
}

// planGroups returns the steps that a launch must come after.
func (p *planner) planGroups(launching bool) []*engine.Step {
	before := len(p.Steps)
	made := map[*group]*engine.Step{}
	for _, g := range p.groups {
		switch {
		case !g.wanted:
			continue
		case g.live == nil:
			p.creates(g.String())
			made[g] = p.eager("create "+g.String(), func(ctx context.Context) error { return p.createGroup(ctx, g) })
		case p.take(g.String(), ec2TagMap(g.live.Tags)):
			p.retag(g.String(), ec2TagMap(g.live.Tags), p.tags(p.spec, g.suffix...), p.ec2Tagger(*g.live.GroupId))
		default:
			continue
		}
		p.planRules(g, launching, made[g], made[p.groups[managedMaster]])
	}
	return slices.Clone(p.Steps[before:])
}

func (p *planner) createGroup(ctx context.Context, g *group) error {
	reply, err := p.aws.EC2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		GroupName: &g.name, Description: &g.description, VpcId: &p.spec.VPCID,
		TagSpecifications: []types.TagSpecification{{ResourceType: types.ResourceTypeSecurityGroup, Tags: ec2Tags(p.tags(p.spec, g.suffix...))}},
	})
	if err == nil {
		g.ids = []string{*reply.GroupId}
	}
	if !cloud.Is(err, "InvalidGroup.Duplicate") {
		return err
	}
	live, err := p.readGroup(ctx, g.name)
	if live == nil {
		return p.madeByTwin(g.String(), false, nil, err)
	}
	g.ids = []string{*live.GroupId}
	return p.madeByTwin(g.String(), true, ec2TagMap(live.Tags), nil)
}

// compareGroups finds the groups in which a running cluster differs.
func (p *planner) compareGroups() (changes []engine.Change) {
	attributes := p.cluster.Ec2InstanceAttributes
	for _, own := range p.ownGroups() {
		inUse := slices.ContainsFunc(p.groups, func(g *group) bool { return slices.Contains(g.usedBy(attributes), *own.GroupId) })
		if inUse && aws.ToString(own.VpcId) != p.spec.VPCID {
			return []engine.Change{{Path: "vpc_id", From: aws.ToString(own.VpcId), To: p.spec.VPCID, Effect: engine.Replaces}}
		}
	}
	for _, g := range p.groups {
		used := union(g.usedBy(attributes), nil)
		usesOurs := slices.ContainsFunc(p.ownGroups(), func(own types.SecurityGroup) bool {
			return aws.ToString(own.GroupName) == g.name && slices.Contains(used, *own.GroupId)
		})
		change := engine.Change{Path: g.path, From: orNil(strings.Join(used, ",")), To: orNil(strings.Join(g.ids, ",")), Effect: engine.Replaces}
		switch {
		case g.wanted && g.live == nil:
			change.To = "a new group " + g.name
		case slices.Equal(used, union(g.ids, nil)):
			continue
		case g.ids == nil && !g.admitsClients() && !usesOurs:
			continue // EMR chose it.
		}
		switch {
		case g.isServiceAccess() && !*g.useExisting && g.wanted != usesOurs && (used == nil || !g.wanted):
			change.Path = "subnet_type"
		case g.wanted || usesOurs:
			change.Path = g.flag()
		}
		changes = append(changes, change)
	}
	return changes
}

func (p *planner) ec2Tagger(id string) tagger {
	return tagger{
		set: func(ctx context.Context, tags map[string]string) error {
			return errOf(p.aws.EC2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{id}, Tags: ec2Tags(tags)}))
		},
		remove: func(ctx context.Context, keys []string) error {
			input := &ec2.DeleteTagsInput{Resources: []string{id}}
			for _, key := range keys {
				input.Tags = append(input.Tags, types.Tag{Key: &key})
			}
			return errOf(p.aws.EC2.DeleteTags(ctx, input))
		},
	}
}

func ec2Tags(tags map[string]string) []types.Tag {
	return cloud.TagList(tags, func(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} })
}

func ec2TagMap(tags []types.Tag) map[string]string {
	return cloud.TagMap(tags, func(t types.Tag) (*string, *string) { return t.Key, t.Value })
}
