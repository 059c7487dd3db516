// Package cdp_test measures every command on CDP environments and ML workspaces.
package cdp_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/bench/measure"
	"github.com/billet/billet/internal/sandbox/cdpsim"
	"github.com/billet/billet/internal/sandbox/standin"
	"github.com/billet/billet/internal/testkit"
)

// home is the environment that exists before each benchmark of workspaces.
const home = "bench-home"

// controlPlane finishes everything at once, so that only billet's own time is measured.
func controlPlane(testing.TB, int) http.Handler {
	sim := cdpsim.New(new(standin.Store))
	sim.Pace = time.Nanosecond
	return sim
}

func withHome(b testing.TB, size int) http.Handler {
	sim, reply := controlPlane(b, size), httptest.NewRecorder()
	request := httptest.NewRequest(http.MethodPost, "/api/v1/environments2/createAWSEnvironment",
		strings.NewReader(`{"environmentName": "`+home+`", "credentialName": "c", "region": "us-east-1", "logStorage": {}}`))
	request.Header.Set("Authorization", cdpsim.Token)
	sim.ServeHTTP(reply, request)
	require.Equal(b, http.StatusOK, reply.Code, reply.Body)
	return sim
}

func environment(random *rand.Rand, i int) (name, manifest string) {
	name = fmt.Sprintf("env-%d-%x", i, random.Uint32())
	return name, fmt.Sprintf(`apiVersion: billet.dev/v1
kind: CDPEnvironment
metadata: {name: %[1]s}
spec:
  cloud: aws
  region: us-east-1
  credential: credential-%[2]x
  log_location: s3a://bucket-%[2]x/logs
  log_identity: arn:aws:iam::123456789012:instance-profile/%[1]s
  public_key_id: key-%[2]x
  vpc_id: vpc-%[2]x
  subnet_ids: [subnet-%[2]xa, subnet-%[2]xb]
  inbound_cidr: 10.%[3]d.0.0/16
  tags: {team: team-%[3]d}`, name, random.Uint32(), random.IntN(256))
}

func workspace(random *rand.Rand, i int) (name, manifest string) {
	name = fmt.Sprintf("ml-%d-%x", i, random.Uint32())
	return home + "/" + name, fmt.Sprintf(`apiVersion: billet.dev/v1
kind: MLWorkspace
metadata: {name: %[1]s}
spec:
  environment: %[2]s
  monitoring: true
  ip_addresses: [10.%[3]d.0.0/16]
  k8s_request:
    environmentName: %[2]s
    instanceGroups:
      - {name: cpu, instanceType: m5.2xlarge, autoscaling: {minInstances: 0, maxInstances: %[3]d}}
      - {name: gpu, instanceType: p3.2xlarge, autoscaling: {minInstances: 0, maxInstances: 2}}`, name, home, 1+random.IntN(255))
}

func BenchmarkCommands(b *testing.B) {
	for _, subject := range []measure.Subject{
		{Kind: "CDPEnvironment", Service: controlPlane, Vars: cdpsim.Vars, Manifest: environment},
		{Kind: "MLWorkspace", Service: withHome, Vars: cdpsim.Vars, Manifest: workspace},
	} {
		results, worst := measure.Commands(b, subject), 0.0
		for c, sample := range results {
			if c.Command == "plan" {
				worst = max(worst, float64(sample.Calls)/float64(c.Size))
			}
		}
		measure.AtMost(b, subject.Kind+" plan, calls for each resource", worst, 1)
		if hundred, ran := results[measure.Case{Command: "plan", Size: 100, Latency: measure.Latency}]; ran {
			measure.AtMost(b, subject.Kind+" plan of 100, in the time of this many calls", float64(hundred.Wall)/float64(measure.Latency), 10)
		}
	}
}

// recordedCDP is what cdp 0.9.117 took to describe one environment over loopback, on two AMD EPYC cores.
const recordedCDP = 164 * time.Millisecond

// BenchmarkAgainstTheCDPCLI plans one environment, and has Cloudera's cdp describe it if that is on PATH.
func BenchmarkAgainstTheCDPCLI(b *testing.B) {
	name, manifest := environment(rand.New(rand.NewPCG(rand.Uint64(), 0)), 0)
	file, traffic := filepath.Join(b.TempDir(), "environment.yaml"), measure.Watch(b, controlPlane(b, 1), 0)
	require.NoError(b, os.WriteFile(file, []byte(manifest), 0o600))
	vars := cdpsim.Vars(traffic.URL)
	vars["HOME"] = b.TempDir()
	process := func(args ...string) measure.Process { return measure.Process{Args: args, Vars: vars, Traffic: traffic} }

	billet := testkit.Build(b, "billet")
	process(billet, "apply", "--yes", "-f", file).Run(b)
	ours := process(billet, "plan", "--detailed-exitcode", "-f", file).Repeat(b, 21)
	ours.Print("billet plan, 1 environment")
	measure.AtMost(b, "plan of 1 environment, MiB", ours.MiB, 30)

	theirs, peer := measure.Sample{Wall: recordedCDP}, fmt.Sprintf("the %s recorded for cdp, which is not on PATH", recordedCDP)
	if cdp, err := exec.LookPath("cdp"); err == nil {
		peer = "cdp in the same run"
		theirs = process(cdp, "--endpoint-url", traffic.URL, "environments", "describe-environment", "--environment-name", name).Repeat(b, 7)
		theirs.Print("cdp environments describe-environment")
	}
	measure.AtLeast(b, "plan of 1 environment, times faster than "+peer, float64(theirs.Wall)/float64(ours.Wall), 10)
}
