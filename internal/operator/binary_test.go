package operator_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/operator"
	"github.com/billet/billet/internal/operator/kubetest"
	"github.com/billet/billet/internal/testkit"
)

// trap passes requests on to moto. It holds back the reply to the first launch, for good.
func trap(t *testing.T, endpoint string) (address string, launched <-chan struct{}) {
	target, err := url.Parse(endpoint)
	require.NoError(t, err)
	proxy, signal := httputil.NewSingleHostReverseProxy(target), make(chan struct{})
	var once sync.Once
	proxy.ModifyResponse = func(response *http.Response) error {
		if strings.HasSuffix(response.Request.Header.Get("X-Amz-Target"), ".RunJobFlow") {
			once.Do(func() {
				close(signal)
				<-response.Request.Context().Done()
			})
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	return server.URL, signal
}

func motoNetwork(t *testing.T, network *ec2.Client) string {
	vpc, err := network.CreateVpc(t.Context(), &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")})
	require.NoError(t, err)
	subnet, err := network.CreateSubnet(t.Context(), &ec2.CreateSubnetInput{VpcId: vpc.Vpc.VpcId, CidrBlock: new("10.0.1.0/24")})
	require.NoError(t, err)
	table, err := network.CreateRouteTable(t.Context(), &ec2.CreateRouteTableInput{VpcId: vpc.Vpc.VpcId})
	require.NoError(t, err)
	return "vpc_id: " + *vpc.Vpc.VpcId + ", subnet_id: " + *subnet.Subnet.SubnetId + ", route_table_id: " + *table.RouteTable.RouteTableId
}

// testBinaryOnMoto runs the real program, with its own credentials, against an AWS that we did not write.
func testBinaryOnMoto(t *testing.T, cluster *kubetest.Cluster) {
	vars, ctx := testkit.Moto(t), t.Context()
	config := aws.Config{Region: "us-east-1", BaseEndpoint: new(vars["AWS_ENDPOINT_URL"]), Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
	clusters, network := emr.NewFromConfig(config), ec2.NewFromConfig(config)
	var launched <-chan struct{}
	vars["AWS_ENDPOINT_URL"], launched = trap(t, vars["AWS_ENDPOINT_URL"])
	startOperator := func() *kubetest.Operator {
		return cluster.StartOperator(t, vars, "--leader-elect", "--trusted-namespaces=default", "--drift-interval=2s")
	}
	leads := func(o *kubetest.Operator) {
		kubetest.Eventually(t, func(t *assert.CollectT) { require.Equal(t, 1.0, o.Metric(t, "leader_election_master_status")) })
	}
	onlyCluster := func(t require.TestingT) *types.Cluster {
		all, err := clusters.ListClusters(ctx, &emr.ListClustersInput{})
		require.NoError(t, err)
		require.Len(t, all.Clusters, 1)
		described, err := clusters.DescribeCluster(ctx, &emr.DescribeClusterInput{ClusterId: all.Clusters[0].Id})
		require.NoError(t, err)
		return described.Cluster
	}

	first := startOperator()
	leads(first)
	second := startOperator()
	kubetest.Eventually(t, func(t *assert.CollectT) { kubetest.Fetch(t, "http://"+second.Probes+"/readyz") })
	object := example(t, cluster, "emr.yaml", "real", motoNetwork(t, network)+`, credentialsSecretRef: null, tags: {team: data}`)
	object.SetNamespace("default")
	object.Create()

	// The leader is killed after AWS has launched the cluster, and before it hears so.
	kubetest.Eventually(t, func(t *assert.CollectT) {
		select {
		case <-launched:
		default:
			t.Errorf("not launched: %v %v", object.Refresh(), object.Status().Conditions)
		}
	})
	require.Zero(t, second.Metric(t, "controller_runtime_reconcile_total"))
	require.NoError(t, first.Kill())
	leads(second)
	id := object.Ready().Outputs["cluster_id"]
	require.Equal(t, id, *onlyCluster(t).Id)
	require.Equal(t, id, cluster.Secret(t, "default", "real")["cluster_id"])
	require.Len(t, cluster.Secret(t, "default", "real"), 7)

	_, err := clusters.RemoveTags(ctx, &emr.RemoveTagsInput{ResourceId: &id, TagKeys: []string{"team"}})
	require.NoError(t, err)
	kubetest.Eventually(t, func(t *assert.CollectT) {
		require.Contains(t, onlyCluster(t).Tags, types.Tag{Key: new("team"), Value: new("data")})
	})

	third := startOperator()
	require.NoError(t, second.Signal(syscall.SIGTERM))
	leads(third)
	object.Edit(`spec: {core_instance_group_instance_count: 5}`).Ready()
	groups, err := clusters.ListInstanceGroups(ctx, &emr.ListInstanceGroupsInput{ClusterId: &id})
	require.NoError(t, err)
	require.Contains(t, toJSON(t, groups.InstanceGroups), `"RequestedInstanceCount":5`)

	object.Edit(`spec: {core_instance_group_ebs_size: 64}`).Stalled("NeedsReplacement", "core_instance_group_ebs_size")
	require.Equal(t, types.ClusterStateWaiting, onlyCluster(t).Status.State)

	// A check notes that the cluster has begun a job, and hands nothing to the workers.
	object.Edit(`spec: {core_instance_group_ebs_size: 32}`).Ready()
	awaitChecks(t, third.Endpoints, 1)
	handed := third.Metric(t, "billet_drift_checks_total", `changed="true"`)
	job := types.StepConfig{Name: new("job"), HadoopJarStep: &types.HadoopJarStepConfig{Jar: new("job.jar")}}
	_, err = clusters.AddJobFlowSteps(ctx, &emr.AddJobFlowStepsInput{JobFlowId: &id, Steps: []types.StepConfig{job}})
	require.NoError(t, err)
	object.Await(operator.Ready, "Ready", "RUNNING")
	require.Equal(t, handed, third.Metric(t, "billet_drift_checks_total", `changed="true"`))

	object.Delete().Gone()
	require.Equal(t, types.ClusterStateTerminated, onlyCluster(t).Status.State)
	require.Nil(t, cluster.Secret(t, "default", "real"))
	roles, err := iam.NewFromConfig(config).ListRoles(ctx, &iam.ListRolesInput{})
	require.NoError(t, err)
	require.Empty(t, roles.Roles)
	records, err := ssm.NewFromConfig(config).DescribeParameters(ctx, &ssm.DescribeParametersInput{})
	require.NoError(t, err)
	require.Empty(t, records.Parameters)
	firewalls, err := network.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{})
	require.NoError(t, err)
	require.NotContains(t, toJSON(t, firewalls.SecurityGroups), "billet.dev/owner")
}
