package awssim_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/stretchr/testify/require"
)

func launch() *emr.RunJobFlowInput {
	return &emr.RunJobFlowInput{
		Name: new("etl"), ReleaseLabel: new("emr-7.6.0"), ServiceRole: new("etl-emr"), JobFlowRole: new("etl-ec2"),
		Instances: &types.JobFlowInstancesConfig{
			Ec2SubnetId: new("subnet-1"), KeepJobFlowAliveWhenNoSteps: new(true),
			InstanceGroups: []types.InstanceGroupConfig{{InstanceRole: "MASTER", InstanceType: new("m5.xlarge"), InstanceCount: new(int32(1))}},
		},
	}
}

func stepOf(command string) []types.StepConfig {
	jar := &types.HadoopJarStepConfig{Jar: new("command-runner.jar"), Args: []string{command}}
	return []types.StepConfig{{Name: &command, ActionOnFailure: "TERMINATE_CLUSTER", HadoopJarStep: jar}}
}

func (a account) run(in *emr.RunJobFlowInput) *string {
	return must(a.emr.RunJobFlow(a.Context(), in)).JobFlowId
}

func (a account) cluster(id *string) *types.Cluster {
	return must(a.emr.DescribeCluster(a.Context(), &emr.DescribeClusterInput{ClusterId: id})).Cluster
}

func (a account) terminate(id *string) string {
	return refusal(a.emr.TerminateJobFlows(a.Context(), &emr.TerminateJobFlowsInput{JobFlowIds: []string{*id}}))
}

func TestClustersGoThroughTheirStates(t *testing.T) {
	for want, edit := range map[string]func(account, *emr.RunJobFlowInput){
		"[STARTING BOOTSTRAPPING RUNNING WAITING] ": func(_ account, in *emr.RunJobFlowInput) { in.Steps = stepOf("true") },
		"[STARTING BOOTSTRAPPING RUNNING TERMINATING TERMINATED] ALL_STEPS_COMPLETED": func(_ account, in *emr.RunJobFlowInput) {
			in.Steps, in.Instances.KeepJobFlowAliveWhenNoSteps = stepOf("true"), nil
		},
		"[STARTING BOOTSTRAPPING RUNNING TERMINATING TERMINATED_WITH_ERRORS] STEP_FAILURE": func(_ account, in *emr.RunJobFlowInput) {
			in.Steps, in.Instances.KeepJobFlowAliveWhenNoSteps = stepOf("false"), nil
		},
		"[STARTING BOOTSTRAPPING WAITING TERMINATING TERMINATED] USER_REQUEST": func(_ account, in *emr.RunJobFlowInput) {
			in.AutoTerminationPolicy = &types.AutoTerminationPolicy{IdleTimeout: new(int64(300))}
		},
		"[STARTING BOOTSTRAPPING TERMINATING TERMINATED_WITH_ERRORS] BOOTSTRAP_FAILURE": func(_ account, in *emr.RunJobFlowInput) {
			in.BootstrapActions = []types.BootstrapActionConfig{{Name: new("b"), ScriptBootstrapAction: &types.ScriptBootstrapActionConfig{Path: new("file:/bin/false")}}}
		},
		"[STARTING TERMINATING TERMINATED_WITH_ERRORS] VALIDATION_ERROR": func(a account, in *emr.RunJobFlowInput) {
			in.Instances.EmrManagedMasterSecurityGroup, in.Instances.ServiceAccessSecurityGroup = a.newGroup("master"), a.newGroup("lacks-9443")
		},
	} {
		inAccount(t, func(a account) {
			in := launch()
			edit(a, in)
			id := a.run(in)
			var states []types.ClusterState
			for range 40 {
				states = append(states, a.cluster(id).Status.State)
				time.Sleep(30 * time.Second)
			}
			require.Equal(a, want, fmt.Sprint(slices.Compact(states), " ", a.cluster(id).Status.StateChangeReason.Code))
		})
	}
}

func TestAClusterReadsBackChanged(t *testing.T) {
	inAccount(t, func(a account) {
		in := launch()
		in.LogUri, in.AdditionalInfo = new("s3://logs"), new("hunter2")
		in.KerberosAttributes = &types.KerberosAttributes{Realm: new("R"), KdcAdminPassword: new("hunter2")}
		in.Configurations = []types.Configuration{{Configurations: []types.Configuration{{Properties: map[string]string{"a.Password": "hunter2", "b": "c"}}}}}
		in.Instances.InstanceGroups[0].InstanceCount = new(int32(3))
		in.Instances.InstanceGroups[0].EbsConfiguration = &types.EbsConfiguration{EbsBlockDeviceConfigs: []types.EbsBlockDeviceConfig{{
			VolumesPerInstance: new(int32(2)), VolumeSpecification: &types.VolumeSpecification{SizeInGB: new(int32(32)), VolumeType: new("gp3")},
		}}}
		id := a.run(in)
		got := a.cluster(id)
		require.Equal(a, "s3n://logs/", *got.LogUri)
		require.NotNil(a, got.OSReleaseLabel)
		require.Equal(a, map[string]string{"a.Password": "********", "b": "c"}, got.Configurations[0].Configurations[0].Properties)
		require.Len(a, must(a.emr.ListInstanceGroups(a.Context(), &emr.ListInstanceGroupsInput{ClusterId: id})).InstanceGroups[0].EbsBlockDevices, 2)
		require.Contains(a, a.terminate(id), "termination protected")

		stored := string(must(json.Marshal(must(a.store.Snapshot()))))
		require.Contains(a, stored, "s3n://logs/")
		require.NotContains(a, stored, "hunter2")
	})
}

func TestAClusterHoldsItsGroupsAndRole(t *testing.T) {
	inAccount(t, func(a account) {
		in, master, slave, extra := launch(), a.newGroup("master"), a.newGroup("slave"), a.newGroup("extra")
		in.Instances.EmrManagedMasterSecurityGroup, in.Instances.EmrManagedSlaveSecurityGroup = master, slave
		in.Instances.AdditionalMasterSecurityGroups = []string{*extra}
		require.Empty(a, a.allow(extra, 22, "0.0.0.0/0"))
		id := a.run(in)
		require.Empty(a, a.allow(extra, 80, "0.0.0.0/0"))
		require.Contains(a, refusal(a.emr.RunJobFlow(a.Context(), in)), "allow public access")

		must(a.iam.CreateRole(a.Context(), &iam.CreateRoleInput{RoleName: in.ServiceRole, AssumeRolePolicyDocument: new("{}")}))
		require.Empty(a, a.terminate(id))
		must(a.iam.DeleteRole(a.Context(), &iam.DeleteRoleInput{RoleName: in.ServiceRole}))
		time.Sleep(a.Delays.Terminate)
		require.Contains(a, a.deleteGroup(extra), "DependencyViolation")
		time.Sleep(a.Delays.Interfaces)
		require.Empty(a, a.deleteGroup(extra))
		require.Contains(a, a.deleteGroup(master), "DependencyViolation")
		require.Equal(a, []string{"security-group master", "security-group slave", "stranded-instances etl"}, a.Inventory())
	})
}

func TestListingsArePagedThrottledAndForgetful(t *testing.T) {
	inAccount(t, func(a account) {
		first := a.run(launch())
		for range 60 {
			a.run(launch())
		}
		listed := func() (sizes []int) {
			for pages := emr.NewListClustersPaginator(a.emr, nil); pages.HasMorePages(); {
				sizes = append(sizes, len(must(pages.NextPage(a.Context())).Clusters))
			}
			return sizes
		}
		require.Equal(a, []int{0}, listed())
		require.Empty(a, a.terminate(first))
		time.Sleep(time.Hour)
		require.Equal(a, []int{50, 11}, listed())

		a.RateLimits = true
		describe := &emr.DescribeClusterInput{ClusterId: first}
		for range 10 {
			a.cluster(first)
		}
		require.Contains(a, refusal(a.emr.DescribeCluster(a.Context(), describe)), "ThrottlingException")
		time.Sleep(62 * 24 * time.Hour)
		require.Equal(a, []int{50, 10}, listed())
		require.Contains(a, refusal(a.emr.DescribeCluster(a.Context(), describe)), "is not valid")
	})
}
