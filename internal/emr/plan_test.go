package emr_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/engine"
)

func TestPlanShowsAllThatWillRun(t *testing.T) {
	inAccount(t, func(a *account) {
		created := describe(a.apply(cluster("etl")).Plan)
		require.Subset(a, created, []string{"core_instance_group_instance_count: > 1", `subnet_type: > "private"`, "role etl-emr: > create"})
		require.NotContains(a, strings.Join(created, "\n"), "task_")

		require.Subset(a, describe(a.plan(cluster("etl", withTask, taskType, "task_instance_group_instance_count: 40"))),
			[]string{`task_instance_group_instance_type: > "c5.xlarge"`, "task_instance_group_instance_count: > 40"})

		reviewed := a.planAll(cluster("etl", oneStep), replace).Digest()
		require.NotEqual(a, reviewed, a.planAll(cluster("etl", strings.Replace(oneStep, "[run]", "[wipe]", 1)), replace).Digest())
	})
}

func TestRebuildingTheRecordIsAWriteAndNoChange(t *testing.T) {
	inAccount(t, func(a *account) {
		a.apply(cluster("etl"))
		require.False(a, a.planAll(cluster("etl")).Writes())
		must(a.aws.SSM.DeleteParameter(a.Context(), &ssm.DeleteParameterInput{Name: new("/billet/emr/etl")}))
		run := a.planAll(cluster("etl"))
		require.True(a, run.Writes() && !run.Changes())
		require.Contains(a, notes(run.Items[0].Plan), "apply rewrites it")
	})
}

func TestDestroyNamesAPartThatHasLostOurTags(t *testing.T) {
	inAccount(t, func(a *account) {
		a.apply(cluster("etl"))
		id := *groupNamed(a.Context(), a.aws, "etl-master").GroupId
		must(a.aws.EC2.DeleteTags(a.Context(), &ec2.DeleteTagsInput{Resources: []string{id}, Tags: []ec2types.Tag{{Key: new("billet.dev/owner")}}}))
		require.Contains(a, notes(a.planDestroy(cluster("etl")).Items[0].Plan), id+") lacks our tags")
	})
}

func TestPartsAloneAreNotSaidToRun(t *testing.T) {
	inAccount(t, func(a *account) {
		a.refuse("RunJobFlow", "ValidationException", "no")
		run := a.planAll(cluster("etl"))
		require.Error(a, run.Apply(a.Context(), engine.ApplyOptions{}))
		require.True(a, run.Items[0].State.Idle)
	})
}
