package emr

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/billet/billet/internal/emr/label"
	"github.com/billet/billet/internal/emr/mapping"
	"github.com/billet/billet/internal/emr/record"
	"github.com/billet/billet/internal/param"
)

// AWS's limits.
const (
	maxRoleName    = 64
	maxClusterName = 200
	maxTags        = 50
	maxTagKey      = 128
	maxTagValue    = 256
	maxSteps       = 256
	maxBootstrap   = 16
)

type namePatterns struct{ role, tag *regexp.Regexp }

var patterns = sync.OnceValue(func() namePatterns {
	return namePatterns{role: regexp.MustCompile(`^[\w+=,.@-]+$`), tag: regexp.MustCompile(`^[\pL\pZ\pN_.:/=+@-]*$`)}
})

// checker finds the faults that can be told without AWS.
type checker struct {
	*param.Report
	spec *spec
	id   identity
}

func (*kind) Check(r resource, report *param.Report) {
	c := checker{report, r.Spec, identify(r)}
	c.names()
	c.tags()
	c.place()
	c.software()
	c.nodes()
	c.roles()
	c.groups()
	c.kerberos()
	c.unused("in billet", "additional_tag_map", "descriptor_formats")
}

// unused warns of each of the parameters that has been given a value.
func (c checker) unused(when string, paths ...string) {
	for _, path := range paths {
		if !c.Given(path) || c.Faulty(path) {
			continue
		}
		// Files made from the module's variables spell out defaults and empty values.
		if value := param.Encode(c.spec).Get(path); value != nil && !slices.Contains([]string{"[]", "{}", `"{}"`}, value.JSON()) {
			c.Warnf(path, "has no effect %s", when)
		}
	}
}

func (c checker) names() {
	if _, err := label.New(c.spec.EMRLabel); err != nil {
		c.Errorf("regex_replace_chars", "%v", err)
	}
	if limit := c.spec.IDLengthLimit; limit > 0 && limit < 6 {
		c.Errorf("id_length_limit", "must be 0 or at least 6, not %d", limit)
	}
	if c.id.name == "" || len(c.id.name) > maxClusterName {
		c.Errorf("name", "the labels give the id %.80q, which must have 1 to %d characters", c.id.name, maxClusterName)
		return
	}
	var made []string
	for _, role := range slices.Backward(roleParts(c.spec)) {
		switch name := c.id.names.ID(role.suffix...); {
		case !*role.enabled:
		case len(name) > maxRoleName:
			c.Errorf("name", "the role %q would have %d characters, and IAM allows %d; shorten the labels, or set id_length_limit", name, len(name), maxRoleName)
			return
		case !patterns().role.MatchString(name):
			c.Errorf("name", "the role %q would have characters that IAM does not allow", name)
			return
		default:
			made = append(made, "role "+name)
		}
	}
	for _, group := range groupParts(c.spec) {
		if name := c.id.names.ID(group.suffix...); group.isMade(c.spec) {
			if made = append(made, groupLabel(name)); isGroupID(strings.ToLower(name)) {
				c.Errorf("name", "the security group %q cannot be made: EC2 allows no name that starts with sg-", name)
				return
			}
		}
	}
	for i, part := range made {
		if slices.Contains(made[:i], part) {
			c.Errorf("attributes", "the labels give two parts the same name: %s; label_order must list attributes, and attributes must not repeat a part's suffix", part)
			return
		}
	}
}

func (c checker) tags() {
	tags := c.id.tags(c.spec, "master")
	if len(tags) > maxTags {
		c.Errorf("tags", "with the generated and ownership tags there are %d, and AWS allows %d", len(tags), maxTags)
	}
	folded := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		path, lower, value := "tags."+key, strings.ToLower(key), tags[key]
		_, given := c.spec.Tags[key]
		if !given {
			path = "name"
		}
		switch {
		case given && (strings.HasPrefix(lower, reservedPrefix) || strings.HasPrefix(lower, "aws:")):
			c.Errorf(path, "keys that start with %s or aws: are reserved", reservedPrefix)
		case key == "" || utf8.RuneCountInString(key) > maxTagKey || utf8.RuneCountInString(value) > maxTagValue:
			c.Errorf(path, "a tag has a key of 1 to %d characters and a value of at most %d", maxTagKey, maxTagValue)
		case !patterns().tag.MatchString(key + value):
			c.Errorf(path, "the tag %.60q may have only letters, digits, spaces and _ . : / = + - @", key+"="+value)
		case folded[lower] != "" && (c.spec.ServiceRoleEnabled || c.spec.EC2RoleEnabled || c.spec.AutoscalingRoleEnabled):
			c.Errorf("tags", "IAM takes the keys %q and %q for the same; keep one", folded[lower], key)
		}
		folded[lower] = key
	}
	// An edit may for a while have the record hold both the old lists and the new.
	peers := len(c.spec.MasterAllowedCIDRs) + len(c.spec.SlaveAllowedCIDRs) + len(c.spec.MasterAllowedGroups) + len(c.spec.SlaveAllowedGroups)
	const bytesPerPeer, otherBytes = 23, 1000
	if size := len(strings.Join(slices.Collect(maps.Keys(tags)), `","`)) + bytesPerPeer*peers; 2*size+otherBytes > record.MaxBytes {
		c.Errorf("tags", "the tag keys and the %d allowed CIDR blocks and groups are more than the cluster's record can hold", peers)
	}
}

func (c checker) place() {
	s := c.spec
	if s.CustomRegion != "" && s.Region != "" && s.CustomRegion != s.Region {
		c.Errorf("customRegion", "%q disagrees with region %q; make them the same", s.CustomRegion, s.Region)
	}
	switch {
	case s.SubnetType != "private":
		c.unused("in a public subnet", "route_table_id")
	case !s.CreateVPCEndpointS3:
		c.unused("while create_vpc_endpoint_s3 is false", "route_table_id")
	case s.RouteTableID == "" && !c.Faulty("subnet_type"):
		c.Errorf("route_table_id", "a private subnet needs its route table for the S3 endpoint; give it, or set create_vpc_endpoint_s3: false or subnet_type: public")
	}
	if s.ZoneID == "" {
		c.unused("without zone_id", "master_dns_name")
	} else if name := defaultHostName(c.id); s.MasterDNSName == "" && (len(name) > 63 || !patterns().role.MatchString(name)) {
		c.Errorf("master_dns_name", "the default %q is not a valid host name; give one", name)
	}
}

func (c checker) software() {
	s := c.spec
	release := s.ReleaseLabel.Value
	if c.Given("release_label") && release == "" {
		c.Errorf("release_label", "must not be empty")
	}
	if !c.Faulty("release_label") {
		if s.StepConcurrencyLevel > 1 && mapping.ReleaseBefore(release, 5, 28) {
			c.Errorf(mapping.Concurrency, "needs release 5.28.0 or later, not %s", release)
		}
		if s.IdleTimeout != 0 && (mapping.ReleaseBefore(release, 5, 30) || strings.HasPrefix(release, "emr-6.0.")) {
			c.Errorf(mapping.IdleTimeout, "needs release 5.30.0, 6.1.0 or later, not %s", release)
		}
	}
	for i, application := range s.Applications {
		if strings.TrimSpace(application) == "" || strings.ContainsAny(application, ", ") {
			c.Errorf(fmt.Sprintf("applications[%d]", i), "%.40q is not the name of one application", application)
		}
	}
	if len(s.Steps) > maxSteps {
		c.Errorf("steps", "EMR takes at most %d at launch", maxSteps)
	}
	if len(s.BootstrapActions) > maxBootstrap {
		c.Errorf("bootstrap_action", "EMR takes at most %d", maxBootstrap)
	}
	if !s.VisibleToAllUsers {
		c.Warnf("visible_to_all_users", "AWS no longer honours false; use IAM policies to limit access")
	}
}

func (c checker) nodes() {
	s := c.spec
	if s.MasterCount == 2 {
		c.Errorf("master_instance_group_instance_count", "must be 1 or 3, not 2")
	}
	if s.MasterCount == 3 && !s.KeepAlive {
		c.Errorf(mapping.KeepAlive, "EMR keeps a cluster with three masters alive")
	}
	groups := []mapping.Nodes{mapping.Master(s), mapping.Core(s)}
	if task := mapping.Task(s); !s.CreateTaskGroup {
		names := param.TypeOf[spec]().Names()
		c.unused("while create_task_instance_group is false", slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, task.Path("")) })...)
	} else if groups = append(groups, task); s.TaskType == "" {
		c.Errorf(task.Path("instance_type"), "is needed when create_task_instance_group is true")
	} else if s.CoreCount == 0 {
		c.Errorf("core_instance_group_instance_count", "a cluster with a task group needs at least one core node")
	}
	for _, n := range groups {
		if price, err := strconv.ParseFloat(*n.BidPrice, 64); *n.BidPrice != "" && *n.BidPrice != mapping.OnDemandPrice && (err != nil || !(price > 0 && price < 1e6)) {
			c.Errorf(n.Path("bid_price"), "%.40q is not a price in dollars such as 0.30", *n.BidPrice)
		}
		if strings.HasPrefix(*n.VolumeType, "io") && *n.IOPS == 0 && *n.Volumes > 0 {
			c.Errorf(n.Path("ebs_iops"), "is needed for %s volumes", *n.VolumeType)
		}
		switch policy := *n.Autoscaling; {
		case policy == nil:
		case policy.Constraints.MinCapacity > policy.Constraints.MaxCapacity:
			c.Errorf(n.Path(mapping.Autoscaling), "MinCapacity is above MaxCapacity")
		case !s.AutoscalingRoleEnabled && s.ExistingAutoscalingRole == "":
			c.Errorf(n.Path(mapping.Autoscaling), "needs a role: set ec2_autoscaling_role_enabled or existing_ec2_autoscaling_role_arn")
		}
	}
}

func (c checker) roles() {
	for _, role := range roleParts(c.spec) {
		if *role.enabled {
			c.unused("while "+role.flag+" is true", role.existingPath)
			continue
		}
		c.unused("while "+role.flag+" is false", role.boundaryPath)
		if role.forNodes {
			c.unused("while "+role.flag+" is false", ssmAccess)
		}
		if *role.existingParameter == "" && role.enabled != &c.spec.AutoscalingRoleEnabled {
			c.Errorf(role.flag, "is false, so %s is needed", role.existingPath)
		}
	}
}

func (c checker) groups() {
	parts := groupParts(c.spec)
	for _, g := range parts {
		given := references(*g.existing)
		switch {
		case g.isMade(c.spec):
			c.unused("while "+g.flag()+" is false", g.path)
		case g.admitsClients():
			c.unused("while "+g.flag()+" is true", g.allowedPath(anyIPv4), g.allowedPath("sg-"))
		case len(given) > 1:
			c.Errorf(g.path, "takes one group, not %d", len(given))
		case given == nil && *g.useExisting && !g.isServiceAccess() && parts[serviceAccess].isMade(c.spec):
			c.Errorf(g.flag(), "is true, so %s is needed", g.path)
		case given == nil && *g.useExisting:
			c.Warnf(g.flag(), "%s is empty, so EMR uses its own default group", g.path)
		}
		if g.admitsClients() && g.isMade(c.spec) && c.spec.SubnetType == "public" && slices.Contains(canonicalCIDRs(*g.allowedCIDRs), anyIPv4) {
			c.Warnf(g.allowedPath(anyIPv4), "%s opens every port to the internet, and EMR refuses the launch unless block public access is off", anyIPv4)
		}
	}
}

func (c checker) kerberos() {
	switch {
	case !c.spec.KerberosEnabled:
		c.unused("while kerberos_enabled is false", "kerberos_realm", "kerberos_kdc_admin_password",
			"kerberos_cross_realm_trust_principal_password", "kerberos_ad_domain_join_user", "kerberos_ad_domain_join_password")
	case !c.spec.KDCAdminPassword.Given():
		// An export cannot have it, and a running cluster does not need it.
		c.Warnf("kerberos_enabled", "a launch is refused without kerberos_kdc_admin_password")
	case c.spec.SecurityConfiguration == "":
		c.Warnf("kerberos_enabled", "EMR also needs a security_configuration that turns Kerberos on")
	}
}
