package mapping

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/emr/label"
	"github.com/billet/billet/internal/param"
)

// Nodes points at the parameters of one instance group, so that the three are handled alike.
type Nodes struct {
	// Role is "master", "core" or "task".
	Role                       string
	Type, BidPrice, VolumeType *string
	Count, Size, IOPS, Volumes *int32
	Optimized                  *bool
	Autoscaling                **v1.EMRAutoscalingPolicy
}

// Master is the master group of s.
func Master(s *v1.EMRClusterSpec) Nodes {
	return Nodes{"master", &s.MasterType, &s.MasterBidPrice, &s.MasterEBSType, &s.MasterCount, &s.MasterEBSSize, &s.MasterEBSIOPS, &s.MasterEBSVolumes, new(bool), new(*v1.EMRAutoscalingPolicy)}
}

// Core is the core group of s.
func Core(s *v1.EMRClusterSpec) Nodes {
	return Nodes{"core", &s.CoreType, &s.CoreBidPrice, &s.CoreEBSType, &s.CoreCount, &s.CoreEBSSize, &s.CoreEBSIOPS, &s.CoreEBSVolumes, new(bool), &s.CoreAutoscaling}
}

// Task is the task group of s.
func Task(s *v1.EMRClusterSpec) Nodes {
	return Nodes{"task", &s.TaskType, &s.TaskBidPrice, &s.TaskEBSType, &s.TaskCount, &s.TaskEBSSize, &s.TaskEBSIOPS, &s.TaskEBSVolumes, &s.TaskEBSOptimized, &s.TaskAutoscaling}
}

// Path is the name of one of the group's parameters, such as "bid_price".
func (n Nodes) Path(parameter string) string { return n.Role + "_instance_group_" + parameter }

// Config is the group as a request has it.
func (n Nodes) Config(names label.Label) types.InstanceGroupConfig {
	config := types.InstanceGroupConfig{
		Name: aws.String(names.ID(n.Role)), InstanceRole: types.InstanceRoleType(strings.ToUpper(n.Role)),
		InstanceType: n.Type, InstanceCount: n.Count, Market: types.MarketTypeOnDemand, AutoScalingPolicy: Policy(*n.Autoscaling),
		EbsConfiguration: &types.EbsConfiguration{EbsOptimized: Optional(*n.Optimized)},
	}
	if *n.BidPrice != "" {
		config.Market = types.MarketTypeSpot
		if *n.BidPrice != OnDemandPrice {
			config.BidPrice = n.BidPrice
		}
	}
	if *n.Volumes > 0 {
		config.EbsConfiguration.EbsBlockDeviceConfigs = []types.EbsBlockDeviceConfig{{
			VolumesPerInstance:  n.Volumes,
			VolumeSpecification: &types.VolumeSpecification{VolumeType: n.VolumeType, SizeInGB: n.Size, Iops: Optional(*n.IOPS)},
		}}
	}
	return config
}

func (n Nodes) read(group *types.InstanceGroup, cluster *types.Cluster) {
	if group == nil {
		*n.Count = 0
		return
	}
	*n.Type, *n.Count, *n.BidPrice = aws.ToString(group.InstanceType), aws.ToInt32(group.RequestedInstanceCount), ""
	if group.Market == types.MarketTypeSpot {
		*n.BidPrice = cmp.Or(aws.ToString(group.BidPrice), OnDemandPrice)
	}
	// EMR returns N volumes as N devices.
	if *n.Volumes = int32(len(group.EbsBlockDevices)); *n.Volumes > 0 && group.EbsBlockDevices[0].VolumeSpecification != nil {
		volume := group.EbsBlockDevices[0].VolumeSpecification
		*n.VolumeType, *n.Size, *n.IOPS = aws.ToString(volume.VolumeType), aws.ToInt32(volume.SizeInGB), aws.ToInt32(volume.Iops)
	}
	// EMR leaves out false. An emulator that drops the field altogether drops the collection type too.
	if group.EbsOptimized != nil || cluster.InstanceCollectionType != "" {
		*n.Optimized = aws.ToBool(group.EbsOptimized)
	}
	*n.Autoscaling = readPolicy(group, *cluster.Id)
}

// forgive makes n equal to want wherever the difference is EMR's doing, or only one of spelling.
func (n Nodes) forgive(want Nodes) {
	if price, err := strconv.ParseFloat(*n.BidPrice, 64); err == nil {
		if wanted, _ := strconv.ParseFloat(*want.BidPrice, 64); price == wanted {
			*n.BidPrice = *want.BidPrice
		}
	}
	if strings.EqualFold(*n.Type, *want.Type) {
		*n.Type = *want.Type
	}
	if *want.Volumes == 0 {
		*n.Volumes, *n.VolumeType, *n.Size, *n.IOPS = 0, *want.VolumeType, *want.Size, *want.IOPS
	}
	if *want.IOPS == 0 {
		*n.IOPS = 0
	}
	if canonicalPolicy(*n.Autoscaling) == canonicalPolicy(*want.Autoscaling) {
		*n.Autoscaling = *want.Autoscaling
	}
}

// sameMachines reports whether the groups differ only in what can be changed.
func (n Nodes) sameMachines(o Nodes) bool {
	return *n.Type == *o.Type && *n.BidPrice == *o.BidPrice && *n.Optimized == *o.Optimized &&
		*n.Volumes == *o.Volumes && *n.VolumeType == *o.VolumeType && *n.Size == *o.Size && *n.IOPS == *o.IOPS
}

const clusterPlaceholder = "${emr.clusterId}"

// HasPolicy reports whether an autoscaling policy is in force. A removed one lingers for a while.
func HasPolicy(group *types.InstanceGroup) bool {
	policy := group.AutoScalingPolicy
	if policy == nil || policy.Constraints == nil {
		return false
	}
	return policy.Status == nil || !slices.Contains([]types.AutoScalingPolicyState{
		types.AutoScalingPolicyStateDetaching, types.AutoScalingPolicyStateDetached, types.AutoScalingPolicyStateFailed,
	}, policy.Status.State)
}

func readPolicy(group *types.InstanceGroup, clusterID string) *v1.EMRAutoscalingPolicy {
	if !HasPolicy(group) {
		return nil
	}
	// Decoding it as a parameter gives what EMR left out the same defaults as the spec has.
	text := strings.ReplaceAll(toJSON(types.AutoScalingPolicy{Constraints: group.AutoScalingPolicy.Constraints, Rules: group.AutoScalingPolicy.Rules}), clusterID, clusterPlaceholder)
	node, _ := document.ParseJSON("", []byte(text))
	policy := new(v1.EMRAutoscalingPolicy)
	param.Decode(node, policy, param.Options{})
	return policy
}

func canonicalPolicy(policy *v1.EMRAutoscalingPolicy) string {
	if policy == nil {
		return ""
	}
	rules := each(policy.Rules, func(rule v1.EMRScalingRule) string {
		alarm := &rule.Trigger.CloudWatchAlarmDefinition
		alarm.Dimensions = slices.DeleteFunc(slices.Clone(alarm.Dimensions), func(d v1.EMRDimension) bool {
			return d == v1.EMRDimension{Key: "JobFlowId", Value: clusterPlaceholder}
		})
		alarm.Unit, rule.Action.Market = cmp.Or(alarm.Unit, "NONE"), ""
		return toJSON(rule)
	})
	slices.Sort(rules)
	return toJSON([]any{policy.Constraints, rules})
}
