package emr_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/manifest"
	"github.com/billet/billet/internal/sandbox/awssim"
)

// fleet is clusters with every part, each on its own route table.
func fleet(size int) string {
	var text strings.Builder
	for i := range size {
		text.WriteString(cluster(fmt.Sprint("c", i), fmt.Sprint("route_table_id: rtb-0", i), "zone_id: Z1", withTask, taskType, oneStep))
	}
	return text.String()
}

const roundTrip = 50 * time.Millisecond

func (a *account) slowNetwork() {
	a.intercept = func(_ call, serve func() (*http.Response, error)) (*http.Response, error) {
		time.Sleep(roundTrip)
		return serve()
	}
}

// review makes the calls of the plan command, and returns how many they were.
func (a *account) review(text string) int {
	targets, eng := a.load(text, manifest.Apply), engine.New(a.access)
	run := eng.Plan(a.Context(), targets, engine.Consent{})
	require.NoError(a, run.Err())
	require.False(a, run.Changes())
	require.Empty(a, must(eng.Leftovers(a.Context(), targets)))
	return len(a.calls)
}

func TestPlanWithNothingToDoStaysWithinItsCalls(t *testing.T) {
	inAccount(t, func(a *account) {
		a.apply(fleet(1))
		a.slowNetwork()
		began := time.Now()
		require.LessOrEqual(a, a.review(fleet(1)), 20)
		require.LessOrEqual(a, time.Since(began), 5*roundTrip)
		a.apply(fleet(10))
		require.LessOrEqual(a, a.review(fleet(10)), 80)
		require.Len(a, a.sent("GetDNS"), 2, "the zone, and one listing of it")
	})
}

func TestSharedListingsOfPoliciesShowDrift(t *testing.T) {
	inAccount(t, func(a *account) {
		a.sim.Delays = awssim.Delays{}
		const policy = "arn:aws:iam::aws:policy/service-role/AmazonElasticMapReduceRole"
		// These sort before our roles, and fill the first page.
		for i := range 100 {
			name := new(fmt.Sprint("a", i))
			must(a.aws.IAM.CreateRole(a.Context(), &iam.CreateRoleInput{RoleName: name, AssumeRolePolicyDocument: new("{}")}))
			must(a.aws.IAM.AttachRolePolicy(a.Context(), &iam.AttachRolePolicyInput{RoleName: name, PolicyArn: new(policy)}))
		}
		a.apply(fleet(4) + cluster("ssm", "enable_ssm_access: true"))
		clusters := fleet(4) + cluster("ssm")
		must(a.aws.IAM.DetachRolePolicy(a.Context(), &iam.DetachRolePolicyInput{RoleName: new("c2-emr"), PolicyArn: new(policy)}))

		a.apply(clusters)
		require.Empty(a, a.sent("ListAttachedRolePolicies"))
		require.Len(a, a.sent("AttachRolePolicy"), 1)
		require.Contains(a, a.sent("AttachRolePolicy")[0], "c2-emr")
		require.Len(a, a.sent("DetachRolePolicy"), 1)
		require.Contains(a, a.sent("DetachRolePolicy")[0], "ssm-ec2")

		a.refuse("ListEntitiesForPolicy", "AccessDenied", "not authorized")
		a.settled(clusters)
		require.Len(a, a.sent("ListAttachedRolePolicies"), 15)
	})
}

func TestBootstrapActionsAreReadOnlyIfTheRecordDoesNotVouchForThem(t *testing.T) {
	inAccount(t, func(a *account) {
		withAction := func(argument string) string {
			return cluster("etl", "bootstrap_action: [{name: b, path: 's3://b/c', args: ["+argument+"]}]")
		}
		a.apply(withAction("old"))
		a.settled(withAction("old"))
		require.Empty(a, a.sent("ListBootstrapActions"))
		require.Equal(a, []string{"bootstrap_action"}, a.plan(withAction("new")).Paths(engine.Replaces))

		a.loseRecord("etl")
		require.Equal(a, []string{"bootstrap_action"}, a.plan(withAction("new")).Paths(engine.Replaces))
		a.apply(withAction("old"))
		a.settled(withAction("old"))
		require.Empty(a, a.sent("ListBootstrapActions"))
	})
}

// The operator deletes a large fleet in many small runs.
func TestRunsThatLeaveASharedEndpointDoNotEachListEveryRecord(t *testing.T) {
	inAccount(t, func(a *account) {
		a.sim.Delays = awssim.Delays{}
		var clusters []string
		for i := range 30 {
			clusters = append(clusters, cluster(fmt.Sprint("c", i)))
		}
		a.apply(strings.Join(clusters, ""))
		one := a.planDestroy(clusters[29])
		require.Len(a, a.sent("GetParametersByPath"), 1, "the first page has a cluster that needs it")

		// While this one's cluster ends, the others go and take the endpoint with them.
		a.sim.Delays.Terminate = time.Minute
		require.NoError(a, one.Apply(a.Context(), engine.ApplyOptions{Mode: engine.Yield}))
		require.NoError(a, a.planDestroy(strings.Join(clusters[:29], "")).Apply(a.Context(), engine.ApplyOptions{}))
		a.calls = nil
		require.NoError(a, one.Apply(a.Context(), engine.ApplyOptions{}))
		require.Empty(a, a.sent("GetParametersByPath"))
		require.Empty(a, a.sim.Inventory())
	})
}

func TestTrafficGrowsInStepWithTheClusters(t *testing.T) {
	inAccount(t, func(a *account) {
		a.sim.Delays = awssim.Delays{Terminate: time.Minute}
		traffic := func(size int) (bytes [3]int64) {
			for i, work := range []func(string){
				func(text string) { require.NoError(a, a.try(text)) }, func(text string) { a.review(text) }, func(text string) { a.destroy(text) },
			} {
				a.intercept = func(_ call, serve func() (*http.Response, error)) (*http.Response, error) {
					time.Sleep(roundTrip)
					response, err := serve()
					a.mutex.Lock()
					defer a.mutex.Unlock()
					bytes[i] += response.ContentLength
					return response, err
				}
				work(fleet(size))
			}
			return bytes
		}
		few, many := traffic(4), traffic(40)
		for i, command := range []string{"apply", "plan", "destroy"} {
			require.LessOrEqual(a, many[i], 11*few[i], command)
		}
	})
}

func TestEveryPageOfOurOwnIsRead(t *testing.T) {
	inAccount(t, func(a *account) {
		a.sim.Delays = awssim.Delays{}
		require.NoError(a, a.try(fleet(11)))
		for i := range 600 {
			name := fmt.Sprint("lost", i)
			must(a.aws.EC2.CreateSecurityGroup(a.Context(), &ec2.CreateSecurityGroupInput{
				GroupName: new(name + "-master"), Description: &name, VpcId: new(vpcID),
				TagSpecifications: ec2Tagged("security-group", "billet.dev/owner", "default/"+name, "billet.dev/id", "us-east-1/"+name),
			}))
		}
		leftovers := strings.Join(must(engine.New(a.access).Leftovers(a.Context(), a.load(cluster("new"), manifest.Apply))), "\n")
		require.Equal(a, 11, strings.Count(leftovers, "cluster j-"))
		require.Equal(a, 600, strings.Count(leftovers, "no record"))

		// These sort before the clusters' names, and fill the zone's first page.
		for i := range 300 {
			a.setHost(fmt.Sprintf("a%d.example.test", i), "theirs", 60)
		}
		a.settled(fleet(11))
		require.Len(a, a.sent("GetDNS"), 3)
	})
}

func TestCrowdedAccountIsPagedAndLeftAlone(t *testing.T) {
	inAccount(t, func(a *account) {
		a.sim.Delays = awssim.Delays{}
		a.launchForeign("taken", nil)
		a.apply(cluster("etl"))
		for i := range 2000 {
			must(a.aws.EC2.CreateSecurityGroup(a.Context(), &ec2.CreateSecurityGroupInput{GroupName: new(fmt.Sprint("theirs-", i)), Description: new("theirs"), VpcId: new(vpcID)}))
			if i < 499 {
				a.launchForeign(fmt.Sprint("theirs-", i), nil)
			}
		}
		a.sim.RateLimits = true
		a.review(cluster("etl"))
		require.Len(a, a.sent("ListClusters"), 11)
		require.Len(a, a.sent("DescribeCluster"), 1)
		require.Len(a, a.sent("DescribeSecurityGroups"), 1)

		// Both are on the last page.
		a.stopped(cluster("taken"), "is not ours")
		a.loseRecord("etl")
		a.apply(cluster("etl"))
		require.Len(a, a.sim.Launches(), 501)
		require.NoError(a, a.planDestroy(cluster("etl")).Apply(a.Context(), engine.ApplyOptions{}))
		require.Len(a, a.sim.Inventory(), 2500)
	})
}

func TestCallsSlowDownFromTheFirstThrottledReply(t *testing.T) {
	inAccount(t, func(a *account) {
		a.sim.Delays = awssim.Delays{}
		clusters := fleet(40)
		require.NoError(a, a.try(clusters))
		began := time.Now()
		a.review(clusters)
		require.Zero(a, time.Since(began), "nothing is paced before a throttled reply")

		a.sim.RateLimits = true
		a.sim.Calls()
		a.review(clusters)
		// Of 81 calls to EMR, the 32 that are under way at the start may be refused, and few after them.
		require.Less(a, a.sim.Calls()["throttled"], 50)
		require.Less(a, time.Since(began), time.Minute, "the quota allows it in 30 seconds")
	})
}

func TestRoutineChecksLeaveRoomForRealWork(t *testing.T) {
	inAccount(t, func(a *account) {
		a.sim.Delays = awssim.Delays{}
		clusters := fleet(20)
		require.NoError(a, a.try(clusters))
		a.sim.RateLimits, a.access.Routine = true, true
		a.review(clusters)
		require.Empty(a, a.sent("ListClusters"))
		a.access.Routine = false
		a.settled(fleet(4))
		require.Zero(a, a.sim.Calls()["throttled"])
	})
}
