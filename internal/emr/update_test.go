package emr_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/engine"
)

func memory(size string) string {
	return "configurations_json: [{Classification: spark-defaults, Properties: {spark.executor.memory: " + size + "}}]"
}

func TestOtherSpellingsAreNoChange(t *testing.T) {
	inAccount(t, func(a *account) {
		common := []string{"core_instance_group_ebs_volumes_per_instance: 2", "visible_to_all_users: false"}
		a.apply(cluster("etl", append(common, "log_uri: s3://b", "applications: [Spark, Hive]", `core_instance_group_bid_price: "0.30"`,
			"master_allowed_cidr_blocks: [10.0.0.0/16, 10.1.0.0/16]", memory("4g"))...))
		require.Equal(a, "s3n://b/", *a.described().LogUri)
		require.NotNil(a, a.described().OSReleaseLabel)
		a.settled(cluster("etl", append(common, "log_uri: s3n://b/", "applications: [hive, SPARK]", "core_instance_group_bid_price: 0.3",
			"master_allowed_cidr_blocks: [10.1.2.3/16, 10.0.0.0/16]", "step_concurrency_level: 1", "termination_protection: false",
			`configurations_json: '[ { "Properties": {"spark.executor.memory": "4g"},  "classification": "spark-defaults", "Configurations": [] } ]'`)...))
	})
}

func TestReplacementNeedsConsentAndNamesTheField(t *testing.T) {
	inAccount(t, func(a *account) {
		a.apply(cluster("etl", "zone_id: Z1"))
		bigger := cluster("etl", "zone_id: Z1", "core_instance_group_ebs_size: 64")
		a.stopped(bigger, "changing core_instance_group_ebs_size needs a replacement", disrupt, adopt, retry)
		plan := a.apply(bigger, replace).Plan
		require.Equal(a, "core_instance_group_ebs_size: 32 > 64 replace", describe(plan)[0])
		require.Contains(a, plan.Losses[0], "HDFS")
		require.Equal(a, "TERMINATED", a.sim.Launches()[0].State)
		require.Contains(a, a.sent("ChangeDNS")[0], *a.described().MasterPublicDnsName)
		a.stopped(cluster("etl", "zone_id: Z1", "core_instance_group_ebs_size: 64", "core_instance_group_instance_count: 0"), "needs a replacement")
	})
}

func TestReconfiguringIsDisruptive(t *testing.T) {
	inAccount(t, func(a *account) {
		a.apply(cluster("etl", memory("4g")))
		a.stopped(cluster("etl", memory("8g")), "changing configurations_json is disruptive")
		a.apply(cluster("etl", memory("8g")), disrupt)
		require.Equal(a, []string{"ModifyInstanceGroups"}, a.writes())
		require.Equal(a, "4g", a.described().Configurations[0].Properties["spark.executor.memory"], "the cluster's own list stays as launched")

		a.apply(cluster("etl", memory("8g"), withTask, taskType))
		require.Contains(a, a.sent("AddInstanceGroups")[0], `"spark.executor.memory":"8g"`)
		a.stopped(cluster("etl", withTask, taskType), "changing configurations_json needs a replacement", disrupt)
		require.Len(a, a.sim.Launches(), 1)

		a.apply(cluster("old", "release_label: emr-5.20.0"))
		a.stopped(cluster("old", "release_label: emr-5.20.0", memory("8g")), "needs a replacement", disrupt)
	})
}

func TestRevertedReconfigurationIsAFailureAndStaysAChange(t *testing.T) {
	inAccount(t, func(a *account) {
		a.apply(cluster("etl", memory("4g")))
		a.rewrite("ListInstanceGroups", `"LastSuccessfullyAppliedConfigurationsVersion":1`, `"LastSuccessfullyAppliedConfigurationsVersion":0`,
			`"LastSuccessfullyAppliedConfigurations":`, `"Unread":`)
		require.ErrorContains(a, a.try(cluster("etl", memory("8g")), disrupt), "has not taken the new configurations")
		require.Equal(a, []string{"configurations_json"}, a.plan(cluster("etl", memory("8g"))).Paths(engine.Disruptive))
	})
}

func TestEditedStepsAreNotedAndNotRun(t *testing.T) {
	inAccount(t, func(a *account) {
		a.apply(cluster("etl", oneStep))
		theirs := types.StepConfig{Name: new("theirs"), HadoopJarStep: &types.HadoopJarStepConfig{Jar: new("their.jar")}}
		must(a.aws.EMR.AddJobFlowSteps(a.Context(), &emr.AddJobFlowStepsInput{JobFlowId: new(a.latest().ID), Steps: []types.StepConfig{theirs}}))
		require.Empty(a, notes(a.plan(cluster("etl", oneStep))))
		require.Contains(a, a.export("etl"), "name: job")
		require.NotContains(a, a.export("etl"), "theirs")

		edited := cluster("etl", "steps: [{name: job, action_on_failure: CONTINUE, hadoop_jar_step: {jar: other.jar}}]")
		require.Contains(a, notes(a.apply(edited).Plan), "the edit is not run")
		require.Empty(a, a.writes())
	})
}

func TestTaskGroupIsReplacedWithoutTheCluster(t *testing.T) {
	inAccount(t, func(a *account) {
		a.apply(cluster("etl", withTask, taskType, "task_instance_group_autoscaling_policy: "+scaling))
		a.apply(cluster("etl", withTask, "task_instance_group_instance_type: r5.xlarge", "task_instance_group_instance_count: 4"))
		require.Equal(a, []string{"MASTER 1", "CORE 1", "TASK 0", "TASK 4"}, a.latest().Groups)
		a.apply(cluster("etl"))
		require.Equal(a, []string{"MASTER 1", "CORE 1", "TASK 0", "TASK 0"}, a.latest().Groups)
		a.apply(cluster("etl", withTask, taskType))
		require.Equal(a, []string{"MASTER 1", "CORE 1", "TASK 1", "TASK 0"}, a.latest().Groups, "an idle group is used again, since a cluster has room for only 48")
		require.Len(a, a.sim.Launches(), 1)
	})
}

func TestCountsMovedByAutoscalingAreNotDrift(t *testing.T) {
	inAccount(t, func(a *account) {
		const two = "core_instance_group_instance_count: 2"
		scaled := cluster("etl", two, "core_instance_group_autoscaling_policy: "+scaling)
		a.apply(scaled)
		a.resizeCore(5)
		require.Contains(a, notes(a.apply(scaled).Plan), "left to autoscaling: the group has 5")
		require.Empty(a, a.writes())

		// The removed policy lingers while the next plan is made.
		a.sim.Delays.Settle = time.Hour
		require.Contains(a, describe(a.apply(cluster("etl", two)).Plan), "core_instance_group_instance_count: 5 > 2")
		require.Equal(a, []string{"MASTER 1", "CORE 2"}, a.latest().Groups)
	})
}

func TestOurRulesAndTagsLeaveAndOtherPeoplesStay(t *testing.T) {
	inAccount(t, func(a *account) {
		before := cluster("etl", "tags: {team: data, cost: a}", "master_allowed_cidr_blocks: [10.0.0.0/16, 10.1.0.0/16]")
		a.apply(before)
		a.admit("etl-master", 0, 65535, "10.9.0.0/16")
		a.admit("etl-master-managed", 22, 22, "10.9.0.0/16")
		must(a.aws.EMR.AddTags(a.Context(), &emr.AddTagsInput{ResourceId: new(a.latest().ID), Tags: []types.Tag{{Key: new("audit"), Value: new("yes")}}}))
		must(a.aws.IAM.AttachRolePolicy(a.Context(), &iam.AttachRolePolicyInput{RoleName: new("etl-ec2"), PolicyArn: new("arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore")}))
		a.settled(before)

		plan := a.apply(cluster("etl", "tags: {team: ml}", "master_allowed_cidr_blocks: [10.0.0.0/16]")).Plan
		require.Equal(a, []string{"tags.cost: a >", "tags.team: data > ml", "master_allowed_cidr_blocks: 10.1.0.0/16 >"}, describe(plan))
		require.ElementsMatch(a, []string{"10.0.0.0/16", "10.9.0.0/16"}, a.admitted("etl-master"))
		require.Equal(a, map[string]string{
			"Name": "etl", "team": "ml", "audit": "yes", "billet.dev/owner": "default/etl", "billet.dev/id": "us-east-1/etl",
		}, a.clusterTags())
		require.Len(a, a.sent("UntagRole"), 3)
		require.Len(a, a.sent("UntagInstanceProfile"), 1)
		require.Len(a, a.sent("DeleteTags"), 6, "five groups and the endpoint")
		require.Empty(a, a.sent("DetachRolePolicy"))
	})
}

func TestDriftIsShownAndRepaired(t *testing.T) {
	inAccount(t, func(a *account) {
		ctx, etl := a.Context(), cluster("etl", "zone_id: Z1", "master_allowed_cidr_blocks: [10.0.0.0/16]")
		a.apply(etl)
		master := a.groupNamed("etl-master").GroupId
		const policy = "arn:aws:iam::aws:policy/service-role/AmazonElasticMapReduceRole"
		a.resizeCore(3)
		a.setHost("emr-master-etl.example.test", "elsewhere", 300)
		must(a.aws.EC2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: master, IpPermissions: tcp(0, 65535, "10.0.0.0/16", nil)}))
		must(a.aws.EC2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: []string{*master}, Tags: []ec2types.Tag{{Key: new("Name")}}}))
		must(a.aws.EC2.DeleteVpcEndpoints(ctx, &ec2.DeleteVpcEndpointsInput{VpcEndpointIds: []string{*must(a.aws.EC2.DescribeVpcEndpoints(ctx, nil)).VpcEndpoints[0].VpcEndpointId}}))
		must(a.aws.IAM.DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{RoleName: new("etl-emr"), PolicyArn: new(policy)}))
		must(a.aws.IAM.UpdateAssumeRolePolicy(ctx, &iam.UpdateAssumeRolePolicyInput{
			RoleName: new("etl-ec2"), PolicyDocument: new(`{"Statement": {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "arn:aws:iam::123456789012:user/a+b"}}}`),
		}))
		must(a.aws.IAM.RemoveRoleFromInstanceProfile(ctx, &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: new("etl-ec2"), RoleName: new("etl-ec2")}))
		require.ElementsMatch(a, []string{
			"core_instance_group_instance_count: 3 > 1", "role etl-emr policy: > " + policy, "role etl-ec2 trust: > [ec2]",
			"instance profile etl-ec2 role: > etl-ec2", "tags.Name: > etl-master", "master_allowed_cidr_blocks: > 10.0.0.0/16",
			"S3 endpoint on rtb-0a: > create", "DNS record emr-master-etl.example.test: elsewhere > the cluster's master node",
		}, describe(a.apply(etl).Plan))
		require.Contains(a, a.sent("UpdateAssumeRolePolicy")[0], "user/a+b", "other people's statements stay")
		require.Len(a, a.sim.Launches(), 1)
	})
}

func TestWhatIsNeverReturnedIsListedAsNotChecked(t *testing.T) {
	inAccount(t, func(a *account) {
		etl := cluster("etl", "additional_info: {a: b}", "visible_to_all_users: false",
			"kerberos_enabled: true", "kerberos_kdc_admin_password: one", "kerberos_ad_domain_join_user: joiner",
			"configurations_json: [{Classification: hive-site, Properties: {javax.jdo.option.ConnectionPassword: two}}]")
		a.apply(etl)
		require.ElementsMatch(a, []string{
			"additional_info", "visible_to_all_users", "kerberos_kdc_admin_password", "kerberos_ad_domain_join_user",
			"configurations_json.hive-site.javax.jdo.option.ConnectionPassword",
		}, a.plan(etl).NotChecked)
	})
}

func TestUnavailableAutoTerminationMeansNoPolicy(t *testing.T) {
	inAccount(t, func(a *account) {
		etl := cluster("etl", "auto_termination_idle_timeout: 7200")
		a.apply(etl)
		for code, message := range map[string]string{"ValidationException": "Auto-termination is not available here", "UnknownOperationException": ""} {
			a.refuse("GetAutoTerminationPolicy", code, message)
			require.Equal(a, []string{"auto_termination_idle_timeout: > 7200"}, describe(a.plan(etl)))
		}
	})
}

func TestLostRecordIsRebuiltFromTheTags(t *testing.T) {
	inAccount(t, func(a *account) {
		etl := cluster("etl", "stage: prod", "zone_id: Z1", oneStep, "master_allowed_cidr_blocks: [10.0.0.0/16]")
		a.apply(etl)
		before := a.sim.Inventory()
		a.loseRecord("prod-etl")
		require.Equal(a, "us-east-1/prod-etl", a.find("etl")[0].Key)
		require.Equal(a, "the record is missing or out of date, and apply rewrites it", notes(a.apply(etl).Plan))
		require.Equal(a, []string{"PutParameter"}, a.writes())
		require.Equal(a, before, a.sim.Inventory())

		a.loseRecord("prod-etl")
		a.apply(cluster("etl", "stage: prod", "zone_id: Z1", oneStep))
		require.Empty(a, a.admitted("prod-etl-master"))
		a.loseRecord("prod-etl")
		a.destroy(etl)
	})
}
