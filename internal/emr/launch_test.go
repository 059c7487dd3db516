package emr_test

import (
	"errors"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/engine"
)

func TestCreateMakesEveryPartAndDestroyLeavesNone(t *testing.T) {
	inAccount(t, func(a *account) {
		a.sim.Strict, a.sim.RateLimits = true, true
		etl := cluster("etl", "zone_id: Z1", withTask, taskType, oneStep)
		created := a.apply(etl)
		require.Equal(a, engine.Create, created.Plan.Action)
		require.Equal(a, "account 123456789012, us-east-1", created.Plan.Where)
		require.Equal(a, []string{
			"cluster etl", "endpoint " + tableID, "parameter /billet/emr/etl", "profile etl-ec2", "record emr-master-etl.example.test.",
			"role etl-ec2", "role etl-ec2-autoscaling", "role etl-emr", "security-group etl-master", "security-group etl-master-managed",
			"security-group etl-service-managed", "security-group etl-slave", "security-group etl-slave-managed",
		}, a.sim.Inventory())
		require.Greater(a, len(a.sent("RunJobFlow")), 1, "the new instance profile was refused at first")
		require.Len(a, a.sim.Launches(), 1)
		require.Equal(a, []string{"MASTER 1", "CORE 1", "TASK 1"}, a.latest().Groups)
		require.Empty(a, a.sent("AddInstanceGroups"))
		require.NotContains(a, a.sent("RunJobFlow")[0], "EbsRootVolumeSize")

		outputs := map[string]string{
			"cluster_id": a.latest().ID, "cluster_name": "etl", "ec2_role": "etl-ec2", "master_host": "emr-master-etl.example.test",
			"master_public_dns":        *a.described().MasterPublicDnsName,
			"master_security_group_id": *a.groupNamed("etl-master").GroupId, "slave_security_group_id": *a.groupNamed("etl-slave").GroupId,
		}
		require.Equal(a, engine.Ready, created.State.Phase)
		require.Equal(a, outputs, created.State.Outputs)
		require.Equal(a, outputs, a.apply(etl).State.Outputs)
		require.Empty(a, a.writes())
		require.Equal(a, outputs, a.find("etl")[0].State.Outputs)

		require.Contains(a, a.destroy(etl).Losses[0], "HDFS")
		require.Equal(a, engine.None, a.destroy(etl).Action)
		require.Empty(a, a.find(""))
	})
}

func TestPlanSaysThatTheDefaultReleaseIsOld(t *testing.T) {
	inAccount(t, func(a *account) {
		require.Contains(a, notes(a.plan(cluster("etl", "release_label:"))), "emr-5.25.0, a release from 2019")
		require.Empty(a, notes(a.plan(cluster("etl"))))
	})
}

func TestDisabledCreatesNothingAndDeletesNothing(t *testing.T) {
	inAccount(t, func(a *account) {
		off := cluster("etl", "enabled: false")
		a.apply(off)
		require.Empty(a, a.sim.Inventory())
		a.apply(cluster("etl"))
		before := a.sim.Inventory()
		a.apply(off)
		a.destroy(off, before...)
	})
}

func TestInstanceProfileIsAwaitedForTwoMinutes(t *testing.T) {
	inAccount(t, func(a *account) {
		a.refuse("RunJobFlow", "ValidationException", "Invalid InstanceProfile: etl-ec2.")
		began := time.Now()
		require.ErrorContains(a, a.try(cluster("etl")), "elasticmapreduce:RunJobFlow: ValidationException: Invalid InstanceProfile")
		require.InDelta(a, 2.5, time.Since(began).Minutes(), 0.5)
		a.sim.Before = nil
		a.apply(cluster("etl"))
		require.Len(a, a.sim.Launches(), 1)
	})
}

func TestCallsWithoutATokenAreNotRepeatedAfterALostReply(t *testing.T) {
	inAccount(t, func(a *account) {
		a.sim.Delays.IAM = 0
		a.intercept = func(c call, serve func() (*http.Response, error)) (*http.Response, error) {
			response, err := serve()
			if c.operation == "RunJobFlow" || c.operation == "AddInstanceGroups" {
				return nil, errors.Join(response.Body.Close(), errors.New("connection reset"))
			}
			return response, err
		}
		a.apply(cluster("etl"))
		require.Len(a, a.sent("RunJobFlow"), 1)
		a.apply(cluster("etl", withTask, taskType))
		require.Len(a, a.sent("AddInstanceGroups"), 1)
		require.NotContains(a, a.sim.Inventory(), "parameter /billet/claims/etl")
	})
}

func TestThreeAppliesAtOnceMakeOneOfEverything(t *testing.T) {
	inAccount(t, func(a *account) {
		for _, text := range []string{cluster("etl", "zone_id: Z1"), cluster("etl", "zone_id: Z1", withTask, taskType)} {
			var group sync.WaitGroup
			runs := []*engine.Run{a.planAll(text), a.planAll(text), a.planAll(text)}
			for _, run := range runs {
				group.Go(func() { _ = run.Apply(a.Context(), engine.ApplyOptions{}) })
			}
			group.Wait()
			require.NoError(a, errors.Join(runs[0].Err(), runs[1].Err(), runs[2].Err()))
			a.settled(text)
		}
		require.Len(a, a.sim.Launches(), 1)
		require.Equal(a, []string{"MASTER 1", "CORE 1", "TASK 1"}, a.latest().Groups)
	})
}

func TestClusterTooNewToDescribeIsNotTakenForGone(t *testing.T) {
	inAccount(t, func(a *account) {
		etl := cluster("etl")
		require.NoError(a, a.planAll(etl).Apply(a.Context(), engine.ApplyOptions{Mode: engine.NoWait}))
		a.refuse("DescribeCluster", "InvalidRequestException", "Cluster id is not valid.")
		a.stopped(etl, "has just been launched")
		require.ErrorContains(a, a.planDestroy(etl).Err(), "has just been launched")
		a.sim.Before = nil
		require.Equal(a, engine.Working, a.plan(etl).State.Phase)
		require.Equal(a, engine.Ready, a.apply(etl).State.Phase)
		require.Len(a, a.sim.Launches(), 1)
	})
}

func TestCompletedClusterIsNotLaunchedAgain(t *testing.T) {
	for name, edits := range map[string][]string{"its steps ended": {transient, oneStep}, "it idled out": {"auto_termination_idle_timeout: 3600"}} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(a *account) {
				job := cluster("job", edits...)
				a.apply(job)
				for _, event := range []func(){
					func() { time.Sleep(day) },
					func() { a.loseRecord("job") },
					func() { time.Sleep(70 * day) },
				} {
					event()
					item := a.apply(job, retry)
					require.Equal(a, engine.Completed, item.State.Phase)
					require.Contains(a, notes(item.Plan), "has completed")
					require.Equal(a, "Completed", a.find("job")[0].State.Status)
					require.Len(a, a.sim.Launches(), 1)
				}
				a.apply(job, replace)
				require.Len(a, a.sim.Launches(), 2)
				a.destroy(job)
			})
		})
	}
}

func TestStepsAreNotRepeatedWhenBothRecordAndClusterAreForgotten(t *testing.T) {
	inAccount(t, func(a *account) {
		job := cluster("job", transient, oneStep)
		a.apply(job)
		time.Sleep(70 * day)
		a.loseRecord("job")
		a.stopped(job, "changing steps needs a replacement")
		a.destroy(job)
	})
}

func TestDeathAtLaunchShowsTheReasonAndIsNotRetriedUnasked(t *testing.T) {
	inAccount(t, func(a *account) {
		broken := cluster("etl", `bootstrap_action: [{name: fail, path: "file:/bin/false"}]`)
		const reason = "BOOTSTRAP_FAILURE: On the master instance, bootstrap action 1 returned a non-zero return code"
		require.ErrorContains(a, a.try(broken), reason)
		time.Sleep(time.Hour)
		item := a.apply(broken)
		require.Equal(a, engine.Failed, item.State.Phase)
		require.Equal(a, reason, item.State.Reason)
		require.Len(a, a.sim.Launches(), 1)

		require.Contains(a, notes(a.apply(cluster("etl"), retry).Plan), reason)
		require.Equal(a, "WAITING", a.latest().State)
	})
}

func TestTerminatedClusterIsReportedAndItsStepsAreNotRepeatedUnasked(t *testing.T) {
	inAccount(t, func(a *account) {
		a.apply(cluster("etl"))
		a.terminate()
		require.Equal(a, engine.Failed, a.find("etl")[0].State.Phase)
		withStep := cluster("etl", oneStep)
		require.Contains(a, notes(a.apply(withStep).Plan), "Terminated by user request")
		a.terminate()
		a.stopped(withStep, "changing steps needs a replacement")
		a.apply(withStep, replace)
		require.Len(a, a.sim.Launches(), 3)
	})
}

func TestServiceAccessRuleIsInPlaceBeforeTheLaunch(t *testing.T) {
	for name, edits := range map[string][]string{
		"our master group":  nil,
		"a given one by id": {"use_existing_managed_master_security_group: true", "managed_master_security_group: sg-0123"},
		"a given one":       {"use_existing_managed_master_security_group: true", "managed_master_security_group: theirs"},
	} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(a *account) {
				a.makeGroup("theirs")
				a.apply(cluster("etl", append(edits, "release_label: emr-5.30.1")...))
				require.Equal(a, "WAITING", a.latest().State)
				rule := a.groupNamed("etl-service-managed").IpPermissions[0]
				require.EqualValues(a, 9443, *rule.FromPort)
				require.Equal(a, a.described().Ec2InstanceAttributes.EmrManagedMasterSecurityGroup, rule.UserIdGroupPairs[0].GroupId)
			})
		})
	}
}

func TestMissingServiceAccessRuleShowsTheReason(t *testing.T) {
	inAccount(t, func(a *account) {
		a.makeGroup("theirs")
		etl := cluster("etl", "use_existing_service_access_security_group: true", "service_access_security_group: theirs")
		require.ErrorContains(a, a.try(etl), "VALIDATION_ERROR: ServiceAccessSecurityGroup is missing ingress rule")
		a.destroy(etl, "security-group theirs")
	})
}

func TestNamesThatAWSDoesNotKnowStopTheRun(t *testing.T) {
	inAccount(t, func(a *account) {
		a.stopped(cluster("etl", "master_allowed_security_groups: [typo]"), `master_allowed_security_groups: vpc-0a has no security group named "typo"`)
		a.refuse("GetHostedZone", "NoSuchHostedZone", "none")
		a.stopped(cluster("etl", "zone_id: Z2"), "zone_id: there is no hosted zone Z2")
	})
}

func TestAutoscalingRoleKeepsItsTrustWithoutOurServiceRole(t *testing.T) {
	inAccount(t, func(a *account) {
		a.apply(cluster("etl", "service_role_enabled: false", "existing_service_role_arn: theirs"))
		roles := a.sent("CreateRole")
		slices.Sort(roles)
		require.Len(a, roles, 2)
		require.Contains(a, roles[0], `"Service":["application-autoscaling.amazonaws.com","elasticmapreduce.amazonaws.com"]`)
	})
}

func TestRetiredPolicyNamesTheWayOut(t *testing.T) {
	inAccount(t, func(a *account) {
		a.refuse("AttachRolePolicy", "PolicyNotAttachable", "deprecated")
		require.ErrorContains(a, a.try(cluster("etl")), "set service_role_enabled: false and give existing_service_role_arn")
		require.Empty(a, a.sim.Launches())
		a.destroy(cluster("etl"))
	})
}
