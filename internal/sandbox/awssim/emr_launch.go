package awssim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

type launch struct {
	emrInput
	Name, ReleaseLabel, LogURI, CustomAmiID, SecurityConfiguration, ScaleDownBehavior string
	ServiceRole, JobFlowRole, AutoScalingRole                                         string
	EbsRootVolumeSize                                                                 int
	Applications                                                                      []struct{ Name string }
	Configurations                                                                    []configuration
	KerberosAttributes                                                                map[string]string
	BootstrapActions                                                                  []bootstrapAction
	Instances                                                                         struct {
		emrInput
		Ec2KeyName, Ec2SubnetID                                                                 string
		EmrManagedMasterSecurityGroup, EmrManagedSlaveSecurityGroup, ServiceAccessSecurityGroup string
		AdditionalMasterSecurityGroups, AdditionalSlaveSecurityGroups                           []string
		UnhealthyNodeReplacement                                                                bool
	}
}

type bootstrapAction struct {
	Name                  string
	ScriptBootstrapAction struct {
		Path string
		Args []string
	}
}

type configuration struct {
	Classification string            `json:",omitempty"`
	Properties     map[string]string `json:",omitzero"`
	Configurations []configuration   `json:",omitempty"`
}

type release struct{ Major, Minor int }

func (r release) before(major, minor int) bool {
	return cmp.Or(r.Major-major, r.Minor-minor) < 0
}

func runJobFlow(c *call, in *launch) (object, *Error) {
	machines := &in.Instances
	k := &cluster{
		ID: c.upperID("j-"), Region: c.region, Name: in.Name, Fixed: in.fixed(c), ServiceRole: in.ServiceRole,
		SecurityGroups: slices.DeleteFunc(slices.Concat(
			[]string{machines.EmrManagedMasterSecurityGroup, machines.EmrManagedSlaveSecurityGroup, machines.ServiceAccessSecurityGroup},
			machines.AdditionalMasterSecurityGroups, machines.AdditionalSlaveSecurityGroups), func(id string) bool { return id == "" }),
		Private:   machines.ServiceAccessSecurityGroup != "" || slices.Contains(c.PrivateSubnets, machines.Ec2SubnetID),
		KeepAlive: machines.KeepJobFlowAliveWhenNoSteps, Protected: machines.TerminationProtected,
		Created: c.now, Ready: c.now.Add(c.Delays.Launch), Shutdown: c.Delays.Terminate,
		BootstrapActions: each(in.BootstrapActions, func(action bootstrapAction) object {
			return object{"Name": action.Name, "ScriptPath": action.ScriptBootstrapAction.Path, "Args": c.keptArgs(action.ScriptBootstrapAction.Args)}
		}),
	}
	if _, err := fmt.Sscanf(in.ReleaseLabel, "emr-%d.%d.", &k.Release.Major, &k.Release.Minor); err != nil {
		return nil, invalid("The supplied release label is invalid: %s.", in.ReleaseLabel)
	}
	if !k.Release.before(6, 6) {
		k.Fixed["OSReleaseLabel"] = "2.0.20260105.0"
	}
	if failure := cmp.Or(c.equip(k, in), c.checkProfile(in.JobFlowRole), c.checkNetwork(k, in)); failure != nil {
		return nil, failure
	}
	if k.Planned = c.launchFailure(k, in); k.Planned.Code != "VALIDATION_ERROR" {
		c.addOwnRules(in)
	}
	c.clusters.Put(k.ID, k)
	return object{"JobFlowId": k.ID, "ClusterArn": c.summarize(k)["ClusterArn"]}, nil
}

// equip gives a new cluster the parts that later calls can change, under the rules of those calls.
func (c *call) equip(k *cluster, in *launch) *Error {
	in.InstanceGroups, in.StepConcurrencyLevel = in.Instances.InstanceGroups, cmp.Or(in.StepConcurrencyLevel, 1)
	parts := []clusterOperation{addInstanceGroups, addJobFlowSteps, changeClusterTags, modifyCluster}
	if in.AutoTerminationPolicy.IdleTimeout != 0 {
		parts = append(parts, putIdleTimeout)
	}
	for _, part := range parts {
		if _, failure := part(c, k, &in.emrInput); failure != nil {
			return failure
		}
	}
	master := slices.IndexFunc(k.Groups, func(g *instanceGroup) bool { return g.Role == "MASTER" })
	if master < 0 {
		return invalid("An instance group configuration must have a master instance group.")
	}
	k.Protected = k.Protected || k.Groups[master].Count == 3
	return nil
}

// fixed is how the launch reads back.
func (in *launch) fixed(c *call) object {
	machines := &in.Instances
	fixed := object{
		"ReleaseLabel": in.ReleaseLabel, "ServiceRole": in.ServiceRole, "AutoScalingRole": optional(in.AutoScalingRole),
		"CustomAmiId": optional(in.CustomAmiID), "SecurityConfiguration": optional(in.SecurityConfiguration),
		"ScaleDownBehavior": cmp.Or(in.ScaleDownBehavior, "TERMINATE_AT_TASK_COMPLETION"), "EbsRootVolumeSize": cmp.Or(in.EbsRootVolumeSize, 15),
		"InstanceCollectionType": "INSTANCE_GROUP", "VisibleToAllUsers": true, "UnhealthyNodeReplacement": machines.UnhealthyNodeReplacement,
		"Configurations": c.keptConfigurations(in.Configurations),
		"Applications":   each(in.Applications, func(a struct{ Name string }) object { return object{"Name": a.Name, "Version": "1.0"} }),
		"Ec2InstanceAttributes": object{
			"Ec2KeyName": optional(machines.Ec2KeyName), "Ec2SubnetId": machines.Ec2SubnetID, "RequestedEc2SubnetIds": []string{machines.Ec2SubnetID},
			"Ec2AvailabilityZone": c.region + "a", "IamInstanceProfile": in.JobFlowRole,
			"EmrManagedMasterSecurityGroup": machines.EmrManagedMasterSecurityGroup, "EmrManagedSlaveSecurityGroup": machines.EmrManagedSlaveSecurityGroup,
			"AdditionalMasterSecurityGroups": machines.AdditionalMasterSecurityGroups, "AdditionalSlaveSecurityGroups": machines.AdditionalSlaveSecurityGroups,
			"ServiceAccessSecurityGroup": optional(machines.ServiceAccessSecurityGroup),
		},
	}
	if _, place, given := strings.Cut(in.LogURI, "://"); given {
		fixed["LogUri"] = "s3n://" + strings.TrimSuffix(place, "/") + "/"
	}
	kerberos := c.keptProperties(in.KerberosAttributes)
	if fixed["KerberosAttributes"] = kerberos; kerberos["ADDomainJoinUser"] != "" {
		kerberos["ADDomainJoinUser"] = mask
	}
	return fixed
}

func (c *call) checkProfile(name string) *Error {
	switch p := c.profiles.Get(iamKey(name)); {
	case p == nil && !c.Strict && name != "":
	case p == nil || p.Role == "" || c.now.Sub(p.Filled) < c.Delays.IAM/2:
		return invalid("Invalid InstanceProfile: %s.", name)
	case c.now.Sub(p.Filled) < c.Delays.IAM:
		return fail("AccessDeniedException", "Failed to authorize instance profile %s", name)
	}
	return nil
}

func (c *call) checkNetwork(k *cluster, in *launch) *Error {
	if k.Private && in.Instances.EmrManagedMasterSecurityGroup != "" && in.Instances.ServiceAccessSecurityGroup == "" {
		return invalid("You must also specify a ServiceAccessSecurityGroup if you use custom security groups when creating a cluster in a private subnet.")
	}
	for _, id := range k.SecurityGroups {
		if g := c.groups.Get(id); g != nil && !k.Private && slices.ContainsFunc(g.Rules, rule.public) {
			return invalid("The EC2 Security Groups [%s] contain one or more ingress rules to ports other than [22] which allow public access.", id)
		}
	}
	return nil
}

// public reports whether a rule trips block public access.
func (r rule) public() bool {
	return !r.Egress && strings.HasSuffix(r.Peer, "/0") && (r.From != 22 || r.To != 22)
}

// launchFailure returns what EMR finds wrong only after it has accepted a cluster.
func (c *call) launchFailure(k *cluster, in *launch) ending {
	if fault := c.lateFault(k, in); fault != "" {
		return ending{c.now.Add(c.Delays.Launch / 4), "VALIDATION_ERROR", fault}
	}
	for i, action := range in.BootstrapActions {
		if strings.HasSuffix(action.ScriptBootstrapAction.Path, "/bin/false") {
			message := fmt.Sprintf("On the master instance, bootstrap action %d returned a non-zero return code", i+1)
			return ending{k.Ready, "BOOTSTRAP_FAILURE", message}
		}
	}
	return ending{}
}

func (c *call) lateFault(k *cluster, in *launch) string {
	service, access := c.roles.Get(iamKey(in.ServiceRole)), c.groups.Get(in.Instances.ServiceAccessSecurityGroup)
	fromMaster := permission{Protocol: "tcp", From: 9443, To: 9443, Peer: in.Instances.EmrManagedMasterSecurityGroup}
	missing := slices.IndexFunc(k.SecurityGroups, func(id string) bool { return c.groups.Get(id) == nil && !c.usersOwn(id) })
	switch {
	case service == nil && c.Strict, service != nil && !strings.Contains(service.Trust, "elasticmapreduce.amazonaws.com"):
		return "EMR service role " + in.ServiceRole + " is invalid"
	case service != nil && len(service.Attached)+len(service.Inline) == 0:
		return "Service role " + in.ServiceRole + " has insufficient EC2 permissions"
	case !wellFormed(in.Instances.Ec2SubnetID, "subnet"):
		return "The subnet ID '" + in.Instances.Ec2SubnetID + "' does not exist"
	case missing >= 0:
		return noSuchGroup(k.SecurityGroups[missing]).Message
	case access != nil && !k.Release.before(5, 30) && !access.has(fromMaster):
		return "ServiceAccessSecurityGroup is missing ingress rule from EmrManagedMasterSecurityGroup on port 9443"
	}
	return ""
}

// addOwnRules adds the rules by which EMR's managed groups refer to each other. They stay after termination.
func (c *call) addOwnRules(in *launch) {
	nodes, access := []string{in.Instances.EmrManagedMasterSecurityGroup, in.Instances.EmrManagedSlaveSecurityGroup}, in.Instances.ServiceAccessSecurityGroup
	allow := func(id string, p permission) {
		if g := c.groups.Get(id); g != nil && p.Peer != "" {
			c.ensureRule(g, p)
		}
	}
	for _, id := range nodes {
		for _, peer := range nodes {
			allow(id, permission{Protocol: "tcp", To: 65535, Peer: peer})
			allow(id, permission{Protocol: "udp", To: 65535, Peer: peer})
			allow(id, permission{Protocol: "icmp", From: -1, To: -1, Peer: peer})
		}
		allow(id, permission{Protocol: "tcp", From: 8443, To: 8443, Peer: access})
		allow(access, permission{Egress: true, Protocol: "tcp", From: 8443, To: 8443, Peer: id})
	}
}
