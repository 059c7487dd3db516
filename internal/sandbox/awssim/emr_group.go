package awssim

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

const maxTaskGroups = 48

// groupConfig is a group to add, or a change to one.
type groupConfig struct {
	InstanceGroupID, Name, InstanceRole, InstanceType, Market, BidPrice string
	InstanceCount                                                       *int
	Configurations                                                      []configuration
	AutoScalingPolicy                                                   object
	EbsConfiguration                                                    struct {
		EbsOptimized          *bool
		EbsBlockDeviceConfigs []struct {
			VolumeSpecification object
			VolumesPerInstance  int
		}
	}
}

type instanceGroup struct {
	ID, Role string
	// Fixed is the part of its description that never changes.
	Fixed object
	// Count and Configurations are as asked for. Until Settled, the group is Busy and has those from before.
	Count, CountBefore                   int
	Configurations, ConfigurationsBefore []configuration
	Version                              int
	Busy                                 string
	Settled                              time.Time
	Policy                               object
	// PolicyGone is when a removed policy disappears.
	PolicyGone time.Time `json:",omitzero"`
}

func realInstanceType(name string) bool {
	family, size, _ := strings.Cut(name, ".")
	size, _, _ = strings.Cut(strings.TrimLeft(size, "0123456789"), "-")
	return strings.ContainsAny(family, "123456789") && slices.Contains([]string{"small", "medium", "large", "xlarge", "metal"}, size)
}

func (given groupConfig) fault(k *cluster) *Error {
	switch {
	case !realInstanceType(given.InstanceType):
		return invalid("Instance type '%s' is not supported.", given.InstanceType)
	case given.InstanceCount == nil || *given.InstanceCount < 0:
		return invalid("An instance group needs an instance count.")
	case given.InstanceRole == "MASTER" && *given.InstanceCount != 1 && *given.InstanceCount != 3:
		return invalid("Master instance group must have exactly 1 or 3 instances.")
	case given.InstanceRole != "TASK" && k.groupsOf(given.InstanceRole) > 0:
		return invalid("A cluster can have only one %s instance group.", given.InstanceRole)
	case k.groupsOf("TASK") >= maxTaskGroups:
		return invalid("A cluster can have at most %d task instance groups.", maxTaskGroups)
	}
	return k.checkPolicy(given.AutoScalingPolicy)
}

func (k *cluster) checkPolicy(policy object) *Error {
	if policy != nil && k.Fixed["AutoScalingRole"] == nil {
		return invalid("AutoScalingRole must be specified for a cluster with an auto scaling policy.")
	}
	return nil
}

func (k *cluster) groupsOf(role string) (count int) {
	for _, g := range k.Groups {
		if g.Role == role {
			count++
		}
	}
	return count
}

func addInstanceGroups(c *call, k *cluster, in *emrInput) (object, *Error) {
	ids, before := []string{}, k.Groups
	for _, given := range in.InstanceGroups {
		if failure := given.fault(k); failure != nil {
			k.Groups = before
			return nil, failure
		}
		g := &instanceGroup{
			ID: c.upperID("ig-"), Role: given.InstanceRole, Fixed: given.fixed(), Count: *given.InstanceCount, Policy: given.AutoScalingPolicy,
			Configurations: c.keptConfigurations(given.Configurations), Busy: "PROVISIONING", Settled: k.Ready,
		}
		if g.ConfigurationsBefore = g.Configurations; c.now.After(k.Ready) {
			g.Settled = c.now.Add(c.Delays.Resize)
		}
		k.Groups, ids = append(k.Groups, g), append(ids, g.ID)
	}
	return object{"JobFlowId": k.ID, "InstanceGroupIds": ids}, nil
}

func (given groupConfig) fixed() object {
	devices := []object{}
	for _, config := range given.EbsConfiguration.EbsBlockDeviceConfigs {
		for range min(max(config.VolumesPerInstance, 1), 25) {
			devices = append(devices, object{"Device": "/dev/sd" + string(rune('b'+len(devices))), "VolumeSpecification": config.VolumeSpecification})
		}
	}
	fixed := object{
		"Name": given.Name, "InstanceGroupType": given.InstanceRole, "InstanceType": given.InstanceType, "Market": cmp.Or(given.Market, "ON_DEMAND"),
		"EbsBlockDevices": devices, "EbsOptimized": given.EbsConfiguration.EbsOptimized, "ShrinkPolicy": object{},
	}
	if price, err := strconv.ParseFloat(given.BidPrice, 64); err == nil {
		fixed["BidPrice"] = strconv.FormatFloat(price, 'f', -1, 64)
	}
	return fixed
}

func (k *cluster) instanceGroup(id string) (*instanceGroup, *Error) {
	for _, g := range k.Groups {
		if g.ID == id {
			return g, nil
		}
	}
	return nil, invalid("Instance group id '%s' is not valid.", id)
}

func modifyInstanceGroups(c *call, k *cluster, in *emrInput) (object, *Error) {
	for _, given := range in.InstanceGroups {
		g, failure := k.instanceGroup(given.InstanceGroupID)
		switch resizing := given.InstanceCount != nil; {
		case failure != nil:
			return nil, failure
		case c.now.Before(k.Ready):
			return nil, invalid("An instance group may only be modified when the cluster is running or waiting.")
		case resizing && g.Role == "MASTER" && *given.InstanceCount != g.Count:
			return nil, invalid("The number of instances in the master instance group cannot be modified.")
		case resizing && g.Role == "CORE" && *given.InstanceCount < 1:
			return nil, invalid("The core instance group must keep at least one instance.")
		case given.Configurations != nil && k.Release.before(5, 21):
			return nil, invalid("Reconfiguration is not supported before release emr-5.21.0.")
		}
	}
	for _, given := range in.InstanceGroups {
		g, _ := k.instanceGroup(given.InstanceGroupID)
		g.CountBefore, g.ConfigurationsBefore, g.Busy, g.Settled = g.Count, g.Configurations, "RESIZING", c.now.Add(c.Delays.Resize)
		if given.InstanceCount != nil {
			g.Count = *given.InstanceCount
		}
		if given.Configurations != nil {
			g.Configurations, g.Version, g.Busy = c.keptConfigurations(given.Configurations), g.Version+1, "RECONFIGURING"
		}
	}
	return nil, nil
}

func putScalingPolicy(c *call, k *cluster, in *emrInput) (object, *Error) {
	g, missing := k.instanceGroup(in.InstanceGroupID)
	if failure := cmp.Or(missing, k.checkPolicy(in.AutoScalingPolicy)); failure != nil {
		return nil, failure
	}
	if in.AutoScalingPolicy != nil {
		g.Policy, g.PolicyGone = in.AutoScalingPolicy, time.Time{}
	} else if g.PolicyGone.IsZero() {
		g.PolicyGone = c.now.Add(c.Delays.Settle)
	}
	return object{"ClusterId": k.ID, "InstanceGroupId": g.ID, "AutoScalingPolicy": g.describePolicy(c.now)}, nil
}

func (g *instanceGroup) describePolicy(now time.Time) object {
	removed := !g.PolicyGone.IsZero()
	if g.Policy == nil || removed && !now.Before(g.PolicyGone) {
		return nil
	}
	described := maps.Clone(g.Policy)
	if described["Status"] = (object{"State": "ATTACHED"}); removed {
		described["Status"] = object{"State": "DETACHING"}
	}
	return described
}

func listInstanceGroups(c *call, k *cluster, _ *emrInput) (object, *Error) {
	listed := each(k.Groups, func(g *instanceGroup) object {
		state, running, applied, version := "RUNNING", g.Count, g.Configurations, g.Version
		switch {
		case k.over(c.now):
			state, running = "TERMINATED", 0
		case k.end().by(c.now):
			state = "TERMINATING"
		case c.now.Before(g.Settled):
			state, running, applied = g.Busy, g.CountBefore, g.ConfigurationsBefore
		}
		if state == "RECONFIGURING" {
			version--
		}
		described := object{
			"Id": g.ID, "Status": object{"State": state}, "RequestedInstanceCount": g.Count, "RunningInstanceCount": running,
			"Configurations": g.Configurations, "ConfigurationsVersion": g.Version, "AutoScalingPolicy": g.describePolicy(c.now),
			"LastSuccessfullyAppliedConfigurations": applied, "LastSuccessfullyAppliedConfigurationsVersion": version,
		}
		maps.Copy(described, g.Fixed)
		return described
	})
	slices.Reverse(listed)
	return object{"InstanceGroups": listed}, nil
}
