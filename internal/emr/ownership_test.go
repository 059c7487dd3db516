package emr_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/manifest"
)

func TestNamesakeThatIsNotOursStopsTheRunAndSurvivesDestroy(t *testing.T) {
	for part, build := range map[string]func(*account){
		"role etl-emr":             func(a *account) { makeRole(a.Context(), a.aws, "etl-emr", `"ec2.amazonaws.com"`) },
		"security group etl-slave": func(a *account) { a.makeGroup("etl-slave") },
		"cluster etl":              func(a *account) { a.launchForeign("etl", nil) },
		"DNS record emr-master":    func(a *account) { a.setHost("emr-master-etl.example.test", "theirs", 60) },
		"instance profile etl-ec2": func(a *account) {
			must(a.aws.IAM.CreateInstanceProfile(a.Context(), &iam.CreateInstanceProfileInput{InstanceProfileName: new("etl-ec2")}))
		},
	} {
		t.Run(part, func(t *testing.T) {
			inAccount(t, func(a *account) {
				build(a)
				theirs, etl := a.sim.Inventory(), cluster("etl", "zone_id: Z1")
				a.stopped(cluster("other")+etl, part, replace)
				a.stopped(etl, "take it over with --adopt")
				a.destroy(etl, theirs...)
				require.Empty(a, a.writes())
			})
		})
	}
}

func TestAnotherResourcesClusterIsNeverTaken(t *testing.T) {
	inAccount(t, func(a *account) {
		a.apply(cluster("etl"))
		theirs, rival := a.sim.Inventory(), cluster("etl, namespace: other")
		a.stopped(rival, "belongs to default/etl", adopt)
		a.destroy(rival, theirs...)
		a.stopped(cluster("etl", "region: eu-west-1"), "role etl-emr belongs to default/etl (us-east-1/etl)", adopt)
		a.destroy(cluster("etl", "region: eu-west-1"), theirs...)
		a.loseRecord("etl")
		a.stopped(rival, "belongs to default/etl", adopt)
	})
}

func TestOneNameInTwoStagesIsTwoClusters(t *testing.T) {
	inAccount(t, func(a *account) {
		dev, prod := cluster("etl", "stage: dev"), cluster("etl", "stage: prod")
		a.apply(prod)
		before := a.sim.Inventory()
		a.apply(dev)
		require.Len(a, a.find("etl"), 2)
		require.Len(a, a.find("us-east-1/dev-etl"), 1)
		a.destroy(dev, before...)
		a.stopped(cluster("a", "zone_id: Z1", "master_dns_name: same")+cluster("b", "zone_id: Z1", "master_dns_name: same"), "is also that of")
	})
}

func TestAdoptingTheModulesClusterChangesOnlyTagsAndTheRecord(t *testing.T) {
	inAccount(t, func(a *account) {
		configurations := []types.Configuration{{Classification: new("spark-defaults"), Properties: map[string]string{"spark.executor.memory": "4g"}}}
		id := moduleBuild{a.aws, vpcID, "subnet-0a", tableID, configurations, a.sim.Delays.IAM}.run(a.Context())
		time.Sleep(time.Hour)
		a.setHost("emr-master-mini.example.test", *a.described().MasterPublicDnsName, 300)
		a.admit("mini-master", 0, 65535, "10.0.0.0/16")
		exported := a.export(id)
		a.stopped(exported, "--adopt")

		written := cluster("mini", "release_label:", "applications: [Hadoop]", "zone_id: Z1", memory("4g"), "master_allowed_cidr_blocks: [10.0.0.0/16]")
		require.Equal(a, describe(a.plan(exported, adopt)), describe(a.plan(written, adopt)))
		require.Equal(a, []string{"tags.billet.dev/id: > us-east-1/mini", "tags.billet.dev/owner: > default/mini"}, describe(a.apply(written, adopt).Plan))
		require.Equal(a, []string{"AddTags", "CreateTags", "PutParameter", "TagInstanceProfile", "TagRole"}, a.writes())

		a.apply(strings.Replace(written, "10.0.0.0/16", "10.1.0.0/16", 1))
		require.Equal(a, []string{"10.1.0.0/16"}, a.admitted("mini-master"), "an adopted rule is ours")
		require.Len(a, a.sim.Launches(), 1)
		a.destroy(written)
	})
}

func TestClusterMadeByHandIsAdoptedWithoutItsSurroundings(t *testing.T) {
	inAccount(t, func(a *account) {
		a.launchForeign("My cluster_2", new(a.makeGroup("ElasticMapReduce-master")))
		exported := a.export(a.latest().ID)
		require.Contains(a, exported, "metadata:\n  name: my-cluster-2\n")
		a.apply(exported, adopt)
		require.Equal(a, []string{"AddTags", "PutParameter"}, a.writes())
		a.settled(a.export("my-cluster-2"))
		a.destroy(exported, "security-group ElasticMapReduce-master")
	})
}

func TestPlanListsWhatNoFileMentions(t *testing.T) {
	inAccount(t, func(a *account) {
		a.apply(cluster("old"))
		id := a.latest().ID
		a.apply(cluster("kept") + cluster("off") + cluster("theirs, namespace: other") + cluster("far", "region: eu-west-1"))
		leftovers := func() []string {
			return must(engine.New(a.access).Leftovers(a.Context(), a.load(cluster("new")+cluster("kept")+cluster("off", "enabled: false"), manifest.Apply)))
		}
		require.Equal(a, []string{"EMRCluster/old (us-east-1/old, cluster " + id + ")"}, leftovers())
		a.loseRecord("old")
		require.Equal(a, []string{"EMRCluster/old (us-east-1/old, no record)"}, leftovers())
	})
}

func TestEndpointOfSomeoneElseIsUsedAndLeft(t *testing.T) {
	inAccount(t, func(a *account) {
		makeEndpoint(a.Context(), a.aws, vpcID, tableID, "network")
		require.Contains(a, notes(a.apply(cluster("etl"), adopt).Plan), "which is already on "+tableID)
		require.Empty(a, a.sent("CreateVpcEndpoint"))
		a.destroy(cluster("etl"), "endpoint "+tableID)
	})
}

func TestOurEndpointGoesWithItsLastUser(t *testing.T) {
	inAccount(t, func(a *account) {
		a.apply(cluster("first"))
		a.apply(cluster("second") + cluster("third"))
		left := slices.DeleteFunc(a.sim.Inventory(), func(thing string) bool { return strings.Contains(thing, "first") })
		require.Contains(a, notes(a.destroy(cluster("first"), left...)), "is kept while EMRCluster/us-east-1/")
		a.settled(cluster("second"))
		a.destroy(cluster("second") + cluster("third"))

		both := cluster("first") + cluster("second")
		a.apply(both)
		require.Len(a, a.sent("CreateVpcEndpoint"), 1)
		a.apply(cluster("first", "route_table_id: rtb-0b") + cluster("second", "route_table_id: rtb-0b"))
		require.NotContains(a, a.sim.Inventory(), "endpoint "+tableID)
		a.destroy(both)

		a.apply(cluster("first"))
		crossing := cluster("first", "route_table_id: rtb-0b") + cluster("second")
		a.apply(crossing)
		a.destroy(crossing)
	})
}

func TestProtectedClusterStopsDestroyBeforeAnyWrite(t *testing.T) {
	for _, cause := range []string{"termination_protection: true", "master_instance_group_instance_count: 3"} {
		t.Run(cause, func(t *testing.T) {
			inAccount(t, func(a *account) {
				etl := cluster("etl", "zone_id: Z1", cause)
				a.apply(etl)
				run := a.planDestroy(etl)
				require.Contains(a, run.Items[0].Plan.Refusals[0], "has termination protection")
				require.Error(a, run.Apply(a.Context(), engine.ApplyOptions{}))
				require.Empty(a, a.writes())
				a.stopped(etl, "has termination protection", replace)
				a.apply(cluster("etl", "zone_id: Z1", cause, "termination_protection: false"))
				a.destroy(etl)
			})
		})
	}
}

func TestDestroySaysWhatOthersPutOnOurRoles(t *testing.T) {
	inAccount(t, func(a *account) {
		etl, role := cluster("etl", "zone_id: Z1"), new("etl-ec2")
		a.apply(etl)
		must(a.aws.IAM.AttachRolePolicy(a.Context(), &iam.AttachRolePolicyInput{RoleName: role, PolicyArn: new("arn:aws:iam::123456789012:policy/lake")}))
		must(a.aws.IAM.PutRolePolicy(a.Context(), &iam.PutRolePolicyInput{RoleName: role, PolicyName: new("inline"), PolicyDocument: new("{}")}))
		a.setHost("emr-master-etl.example.test", *a.described().MasterPublicDnsName, 60)
		plan := a.destroy(etl)
		require.Contains(a, notes(plan), "role etl-ec2 has policies that others attached, which will be detached: arn:aws:iam::123456789012:policy/lake")
		require.Contains(a, plan.Losses, "the inline policies that others put on role etl-ec2: inline")
	})
}

func TestDestroyNamesTheForeignRuleThatHoldsOurGroup(t *testing.T) {
	inAccount(t, func(a *account) {
		a.apply(cluster("etl"))
		database, ours := a.makeGroup("database"), *a.groupNamed("etl-slave").GroupId
		a.admit("database", 5432, 5432, ours)
		require.ErrorContains(a, a.planDestroy(cluster("etl")).Apply(a.Context(), engine.ApplyOptions{}), "a rule in security group database")
		require.Equal(a, []string{"parameter /billet/emr/etl", "security-group database", "security-group etl-slave"}, a.sim.Inventory())
		must(a.aws.EC2.RevokeSecurityGroupIngress(a.Context(), &ec2.RevokeSecurityGroupIngressInput{GroupId: &database, IpPermissions: tcp(5432, 5432, ours, nil)}))
		a.destroy(cluster("etl"), "security-group database")
	})
}

func TestDestroyNeedsOnlyTheIdentity(t *testing.T) {
	inAccount(t, func(a *account) {
		require.ErrorContains(a, a.try(cluster("etl", "core_instance_group_instance_type: nope")), "Instance type 'nope' is not supported")
		a.destroy("apiVersion: billet.dev/v1\nkind: EMRCluster\nmetadata: {name: etl}\nspec: {region: us-east-1, applications: {}, typo: 1}\n")

		a.apply(cluster("etl", "namespace: acme", "delimiter: _", "id_length_limit: 12", "zone_id: Z1"))
		run := engine.New(a.access).PlanDelete(a.Context(), []*engine.Target{a.find("etl")[0].Target})
		require.NoError(a, run.Apply(a.Context(), engine.ApplyOptions{}))
		require.Empty(a, a.sim.Inventory())
	})
}

func TestDeleteResourceFalseMakesNoCall(t *testing.T) {
	inAccount(t, func(a *account) {
		kept := cluster("etl", "deleteResource: false")
		a.apply(kept)
		a.destroy(kept, a.sim.Inventory()...)
		require.Empty(a, a.calls)
	})
}

func TestFailedReadIsNeverAbsence(t *testing.T) {
	inAccount(t, func(a *account) {
		etl := cluster("etl", "zone_id: Z1", "auto_termination_idle_timeout: 7200")
		a.apply(etl)
		a.sim.Calls()
		a.settled(etl)
		for operation := range a.sim.Calls() {
			a.refuse(operation, "Broken", "on purpose")
			a.stopped(etl, ":"+operation+": Broken: on purpose")
		}
	})
}
