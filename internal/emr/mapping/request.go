// Package mapping translates between a spec and the EMR API, and compares the two. It makes no call.
//
// A parameter of the cluster has one line in Request and one in Live.ReadInto. Compare and export
// follow from those, and a difference needs a new cluster unless inPlace lists the parameter.
package mapping

import (
	"encoding/json"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/emr/label"
)

// OnDemandPrice is the bid price that asks for Spot instances at no more than the on-demand rate.
const OnDemandPrice = "OnDemandPrice"

// Request is the launch call, less the roles, security groups and tags.
func Request(s *v1.EMRClusterSpec, names label.Label) *emr.RunJobFlowInput {
	request := &emr.RunJobFlowInput{
		Name:                  aws.String(names.ID()),
		ReleaseLabel:          &s.ReleaseLabel.Value,
		Applications:          each(s.Applications, func(name string) types.Application { return types.Application{Name: &name} }),
		Configurations:        Configurations(s.Configurations),
		BootstrapActions:      each(s.BootstrapActions, bootstrapAction),
		Steps:                 each(s.Steps, step),
		StepConcurrencyLevel:  Optional(s.StepConcurrencyLevel),
		AutoTerminationPolicy: IdlePolicy(s),
		VisibleToAllUsers:     &s.VisibleToAllUsers,
		LogUri:                Optional(s.LogURI),
		CustomAmiId:           Optional(s.CustomAMIID),
		EbsRootVolumeSize:     Optional(s.EBSRootVolumeSize),
		ScaleDownBehavior:     types.ScaleDownBehavior(s.ScaleDownBehavior),
		SecurityConfiguration: Optional(s.SecurityConfiguration),
		AdditionalInfo:        Optional(string(s.AdditionalInfo)),
		Instances: &types.JobFlowInstancesConfig{
			Ec2SubnetId:                 &s.SubnetID,
			Ec2KeyName:                  Optional(s.KeyName),
			KeepJobFlowAliveWhenNoSteps: &s.KeepAlive,
			TerminationProtected:        &s.TerminationProtection.Value,
			UnhealthyNodeReplacement:    aws.Bool(false),
			InstanceGroups:              []types.InstanceGroupConfig{Master(s).Config(names)},
		},
	}
	if s.CoreCount > 0 {
		request.Instances.InstanceGroups = append(request.Instances.InstanceGroups, Core(s).Config(names))
	}
	if s.CreateTaskGroup {
		request.Instances.InstanceGroups = append(request.Instances.InstanceGroups, Task(s).Config(names))
	}
	if s.KerberosEnabled {
		request.KerberosAttributes = &types.KerberosAttributes{
			Realm:                            &s.KerberosRealm,
			KdcAdminPassword:                 aws.String(s.KDCAdminPassword.Reveal()),
			CrossRealmTrustPrincipalPassword: Optional(s.CrossRealmPassword.Reveal()),
			ADDomainJoinUser:                 Optional(s.ADDomainJoinUser),
			ADDomainJoinPassword:             Optional(s.ADDomainJoinPassword.Reveal()),
		}
	}
	return request
}

// IdlePolicy is nil for a cluster that never idles out.
func IdlePolicy(s *v1.EMRClusterSpec) *types.AutoTerminationPolicy {
	if s.IdleTimeout == 0 {
		return nil
	}
	return &types.AutoTerminationPolicy{IdleTimeout: aws.Int64(int64(s.IdleTimeout))}
}

// Configurations gives the list in the SDK's type.
func Configurations(list []v1.EMRConfiguration) []types.Configuration {
	return convert[[]types.Configuration](list)
}

// Policy gives an autoscaling policy, or nil, in the SDK's type.
func Policy(policy *v1.EMRAutoscalingPolicy) *types.AutoScalingPolicy {
	return convert[*types.AutoScalingPolicy](policy)
}

func bootstrapAction(action v1.EMRBootstrapAction) types.BootstrapActionConfig {
	return types.BootstrapActionConfig{Name: &action.Name, ScriptBootstrapAction: &types.ScriptBootstrapActionConfig{Path: &action.Path, Args: action.Args}}
}

func step(step v1.EMRStep) types.StepConfig {
	jar := step.HadoopJarStep
	return types.StepConfig{Name: &step.Name, ActionOnFailure: types.ActionOnFailure(step.ActionOnFailure), HadoopJarStep: &types.HadoopJarStepConfig{
		Jar: &jar.Jar, MainClass: Optional(jar.MainClass), Args: jar.Args,
		Properties: cloud.TagList(jar.Properties, func(key, value *string) types.KeyValue { return types.KeyValue{Key: key, Value: value} }),
	}}
}

// Optional leaves a zero value out of a request.
func Optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func each[From, To any](list []From, translate func(From) To) (translated []To) {
	for _, item := range list {
		translated = append(translated, translate(item))
	}
	return translated
}

// convert copies between our type and the SDK's for a document whose JSON is the same in both.
func convert[To any](from any) (to To) {
	text, _ := json.Marshal(from) // Both sides are plain data.
	_ = json.Unmarshal(text, &to)
	return to
}
