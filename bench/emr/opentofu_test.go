package emr

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/billet/billet/bench/measure"
	"github.com/billet/billet/internal/testkit"
)

const maxMiB = 44

type target struct{ clusters, timesFaster, calls int }

// BenchmarkBesideOpenTofu has OpenTofu build the clusters and billet adopt them, so that
// both then plan the very same resources. Either plan fails if it finds anything to do.
func BenchmarkBesideOpenTofu(b *testing.B) {
	targets := slices.DeleteFunc([]target{{1, 40, 20}, {10, 20, 140}}, func(t target) bool { return !slices.Contains(measure.Sizes(b), t.clusters) })
	accounts := make([]*account, len(targets))
	// The provider sleeps through most of an apply, so the accounts are built side by side.
	var building errgroup.Group
	for i, target := range targets {
		accounts[i] = newAccount(b, target.clusters)
		building.Go(accounts[i].build)
	}
	require.NoError(b, building.Wait())

	tofu, billet := testkit.Program(b, "tofu"), testkit.Build(b, "billet")
	for i, target := range targets {
		a, name := accounts[i], fmt.Sprintf("plan of %d on moto", target.clusters)
		a.adoptByExport(tofu, billet)
		a.process(billet, "apply", "--adopt", "--yes", "-f", "clusters.yaml").Time(b)
		// In turns, so that both meet the same noise.
		var theirRuns, ourRuns []measure.Sample
		for range measure.Passes {
			theirRuns = append(theirRuns, a.run(tofu, "plan", "-detailed-exitcode", "-no-color"))
			for range 3 {
				ourRuns = append(ourRuns, a.run(billet, "plan", "--detailed-exitcode", "-f", "clusters.yaml"))
			}
		}
		theirs, ours := measure.Median(theirRuns), measure.Median(ourRuns)
		theirs.Print("OpenTofu " + name)
		ours.Print("billet " + name)
		measure.AtLeast(b, name+", times faster than OpenTofu", theirs.Wall.Seconds()/ours.Wall.Seconds(), float64(target.timesFaster))
		measure.AtMost(b, name+", MiB", ours.MiB, maxMiB)
		measure.AtMost(b, name+", calls", float64(ours.Calls), float64(target.calls))
	}
}

// account is a moto server, and a folder that describes its clusters to both programs.
type account struct {
	b   *testing.B
	dir string
	// log has a line for each call that moto has served.
	log  string
	vars map[string]string
}

func newAccount(b *testing.B, clusters int) *account {
	a := &account{b: b, dir: b.TempDir(), log: filepath.Join(b.TempDir(), "calls")}
	endpoint := startMoto(b, a.log)
	a.vars = testkit.AWSVars(endpoint)
	networks := makeNetworks(b, endpoint, clusters)
	var manifests []string
	for _, name := range slices.Sorted(maps.Keys(networks)) {
		manifests = append(manifests, manifest(name, networks[name]))
	}
	variables, _ := json.Marshal(map[string]any{"clusters": networks})
	require.NoError(b, os.CopyFS(a.dir, os.DirFS("testdata")))
	require.NoError(b, os.WriteFile(filepath.Join(a.dir, "terraform.tfvars.json"), variables, 0o600))
	require.NoError(b, os.WriteFile(filepath.Join(a.dir, "clusters.yaml"), []byte(strings.Join(manifests, "---\n")), 0o600))

	// conda-forge installs providers beside the program. With that folder named, no registry is asked.
	tofu := testkit.Program(b, "tofu")
	a.process(tofu, "init", "-no-color", "-plugin-dir", filepath.Join(filepath.Dir(tofu), "..", "plugins")).Time(b)
	return a
}

func (a *account) process(args ...string) measure.Process {
	return measure.Process{Args: args, Dir: a.dir, Vars: a.vars}
}

func (a *account) run(args ...string) measure.Sample {
	require.NoError(a.b, os.Truncate(a.log, 0))
	sample, _ := a.process(args...).Run(a.b)
	calls, err := os.ReadFile(a.log)
	require.NoError(a.b, err)
	sample.Calls = bytes.Count(calls, []byte("\n"))
	return sample
}

func (a *account) build() error {
	apply := exec.CommandContext(a.b.Context(), "tofu", "apply", "-auto-approve", "-no-color", "-parallelism=50")
	apply.Dir, apply.Env = a.dir, testkit.Environ(a.vars)
	if output, err := apply.CombinedOutput(); err != nil {
		return fmt.Errorf("tofu apply: %w\n%s", err, output[max(0, len(output)-3000):])
	}
	return nil
}

// adoptByExport takes over one cluster from its id alone. The plans that follow hold the export to the real thing.
func (a *account) adoptByExport(tofu, billet string) {
	_, id := a.process(tofu, "output", "-raw", "first_cluster").Time(a.b)
	_, exported := a.process(billet, "export", "EMRCluster/"+id).Time(a.b)
	require.NoError(a.b, os.WriteFile(filepath.Join(a.dir, "exported.yaml"), []byte(exported), 0o600))
	a.process(billet, "apply", "--adopt", "--yes", "-f", "exported.yaml").Time(a.b)
	a.process(billet, "plan", "--detailed-exitcode", "-f", "exported.yaml").Time(a.b)
}

// startMoto runs moto with the corrections that the AWS provider needs.
func startMoto(b *testing.B, log string) (endpoint string) {
	address := testkit.FreeAddress(b)
	_, port, _ := net.SplitHostPort(address)
	python := filepath.Join(filepath.Dir(testkit.Program(b, "moto_server")), "python3")
	server := exec.CommandContext(b.Context(), python, "-B", testkit.Shared(b, "emr", "moto_server.py"), port, log)
	server.Env = testkit.Environ()
	testkit.Serve(b, server, address)
	return "http://" + address
}

// makeNetworks gives each cluster a name, a subnet and a route table, in one VPC and hosted zone.
func makeNetworks(b *testing.B, endpoint string, clusters int) map[string]network {
	ctx := b.Context()
	config := aws.Config{Region: "us-east-1", BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("testing", "testing", "")}
	client := ec2.NewFromConfig(config)
	vpc, err := client.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")})
	require.NoError(b, err)
	zone, err := route53.NewFromConfig(config).CreateHostedZone(ctx, &route53.CreateHostedZoneInput{Name: new("example.test"), CallerReference: new("bench")})
	require.NoError(b, err)

	networks := map[string]network{}
	for i := range clusters {
		subnet, err := client.CreateSubnet(ctx, &ec2.CreateSubnetInput{VpcId: vpc.Vpc.VpcId, CidrBlock: new(fmt.Sprintf("10.0.%d.0/24", i))})
		require.NoError(b, err)
		table, err := client.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: vpc.Vpc.VpcId})
		require.NoError(b, err)
		networks[fmt.Sprint("etl", i)] = network{
			"vpc": *vpc.Vpc.VpcId, "subnet": *subnet.Subnet.SubnetId, "route_table": *table.RouteTable.RouteTableId,
			"zone": strings.TrimPrefix(*zone.HostedZone.Id, "/hostedzone/"),
		}
	}
	return networks
}
