package mapping

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/emr/redact"
)

// Live is a cluster as EMR's several calls describe it. Its Ec2InstanceAttributes are not nil.
type Live struct {
	Cluster     *types.Cluster
	Groups      []types.InstanceGroup
	Actions     []v1.EMRBootstrapAction
	IdleTimeout int32
}

// ReadInto overwrites each parameter of s that EMR returns. task is the group to read as the task group, or nil.
func (l Live) ReadInto(s *v1.EMRClusterSpec, task *types.InstanceGroup) {
	c := l.Cluster
	s.ReleaseLabel = v1.Some(aws.ToString(c.ReleaseLabel))
	s.Applications = each(c.Applications, func(a types.Application) string { return aws.ToString(a.Name) })
	s.Configurations = l.configurations(l.Group(types.InstanceGroupTypeMaster))
	s.BootstrapActions = l.Actions
	s.StepConcurrencyLevel = aws.ToInt32(c.StepConcurrencyLevel)
	s.IdleTimeout = l.IdleTimeout
	s.LogURI = strings.Replace(aws.ToString(c.LogUri), "s3n://", "s3://", 1)
	s.CustomAMIID = aws.ToString(c.CustomAmiId)
	s.EBSRootVolumeSize = aws.ToInt32(c.EbsRootVolumeSize)
	s.ScaleDownBehavior = cmp.Or(string(c.ScaleDownBehavior), s.ScaleDownBehavior)
	s.SecurityConfiguration = aws.ToString(c.SecurityConfiguration)
	s.SubnetID = aws.ToString(c.Ec2InstanceAttributes.Ec2SubnetId)
	s.KeyName = aws.ToString(c.Ec2InstanceAttributes.Ec2KeyName)
	s.KeepAlive = !aws.ToBool(c.AutoTerminate)
	s.TerminationProtection = v1.Some(aws.ToBool(c.TerminationProtected))
	if s.KerberosEnabled = c.KerberosAttributes != nil && aws.ToString(c.KerberosAttributes.Realm) != ""; s.KerberosEnabled {
		s.KerberosRealm = *c.KerberosAttributes.Realm
	}
	Master(s).read(l.Group(types.InstanceGroupTypeMaster), c)
	Core(s).read(l.Group(types.InstanceGroupTypeCore), c)
	if s.CreateTaskGroup = task != nil; s.CreateTaskGroup {
		Task(s).read(task, c)
	}
}

// Group returns the master or core group, or nil.
func (l Live) Group(role types.InstanceGroupType) *types.InstanceGroup {
	for i, group := range l.Groups {
		if group.InstanceGroupType == role {
			return &l.Groups[i]
		}
	}
	return nil
}

// TaskGroups returns the task groups of that name that have not ended. Groups cannot be
// deleted, so those that were replaced are among them.
func (l Live) TaskGroups(name string) (groups []*types.InstanceGroup) {
	ended := []types.InstanceGroupState{types.InstanceGroupStateTerminating, types.InstanceGroupStateTerminated, types.InstanceGroupStateShuttingDown, types.InstanceGroupStateEnded}
	for i, group := range l.Groups {
		if group.InstanceGroupType == types.InstanceGroupTypeTask && aws.ToString(group.Name) == name &&
			(group.Status == nil || !slices.Contains(ended, group.Status.State)) {
			groups = append(groups, &l.Groups[i])
		}
	}
	return groups
}

// InUse reports whether a group has nodes, or may get some by itself.
func InUse(group *types.InstanceGroup) bool {
	return aws.ToInt32(group.RequestedInstanceCount) > 0 || HasPolicy(group)
}

// Actions reads bootstrap actions back, less the echo that the Terraform module puts first to force replacements.
func Actions(commands []types.Command) (actions []v1.EMRBootstrapAction) {
	for i, command := range commands {
		action := v1.EMRBootstrapAction{Name: aws.ToString(command.Name), Path: aws.ToString(command.ScriptPath), Args: command.Args}
		if len(action.Args) == 0 {
			action.Args = nil
		}
		if i > 0 || action.Path != "file:/bin/echo" || !strings.HasPrefix(action.Name, "Dummy bootstrap action") {
			actions = append(actions, action)
		}
	}
	return actions
}

// ActionsDigest tells lists of bootstrap actions apart, by all but their secrets. It is never empty.
func ActionsDigest(actions []v1.EMRBootstrapAction) string {
	digest := sha256.New()
	for _, action := range actions {
		fmt.Fprintf(digest, "%q %q %q\n", action.Name, action.Path, new(redact.Masker).Args("", action.Args))
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil))
}

// Step reads a submitted step back.
func Step(step types.StepSummary) v1.EMRStep {
	config := *cmp.Or(step.Config, &types.HadoopStepConfig{})
	if len(config.Properties) == 0 {
		config.Properties = nil
	}
	return v1.EMRStep{Name: aws.ToString(step.Name), ActionOnFailure: string(step.ActionOnFailure), HadoopJarStep: v1.EMRJarStep{
		Jar: aws.ToString(config.Jar), MainClass: aws.ToString(config.MainClass), Args: config.Args, Properties: config.Properties,
	}}
}

// StepsDigest tells lists of steps apart, by all but their secrets. It is empty for none.
// Records keep it, so it must not change between releases.
func StepsDigest(steps []v1.EMRStep) string {
	if len(steps) == 0 {
		return ""
	}
	digest := sha256.New()
	for _, step := range new(redact.Masker).Spec(v1.EMRClusterSpec{EMRSoftware: v1.EMRSoftware{Steps: steps}}).Steps {
		jar := step.HadoopJarStep
		fmt.Fprintf(digest, "%q %q %q %q %q %q\n", step.Name, step.ActionOnFailure, jar.Jar, jar.MainClass, jar.Args, jar.Properties)
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil))
}

// Document is the cluster's description without its secrets.
func Document(cluster types.Cluster, masker *redact.Masker) map[string]any {
	cluster.Configurations = Configurations(masker.Configurations("", convert[[]v1.EMRConfiguration](cluster.Configurations)))
	cluster.Applications = each(cluster.Applications, func(a types.Application) types.Application {
		return types.Application{Name: a.Name, Version: a.Version}
	})
	if kerberos := cluster.KerberosAttributes; kerberos != nil {
		cluster.KerberosAttributes = &types.KerberosAttributes{Realm: kerberos.Realm}
	}
	return withoutBlanks(convert[any](cluster)).(map[string]any)
}

func withoutBlanks(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			if item == nil {
				delete(value, key)
			}
			withoutBlanks(item)
		}
	case []any:
		for _, item := range value {
			withoutBlanks(item)
		}
	}
	return value
}

func toJSON(value any) string {
	text, _ := json.Marshal(value) // It is plain data.
	return string(text)
}
