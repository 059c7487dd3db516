// Package emr measures EMR clusters: every command against the sandbox's AWS, and a plan beside OpenTofu's on moto.
package emr

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"testing"

	"github.com/billet/billet/bench/measure"
	"github.com/billet/billet/internal/sandbox/awssim"
	"github.com/billet/billet/internal/sandbox/standin"
	"github.com/billet/billet/internal/testkit"
)

//go:embed testdata/cluster.yaml
var clusterFile string

// network holds the ids of a cluster's vpc, subnet, route_table and zone.
type network map[string]string

func manifest(name string, in network) string {
	return os.Expand(clusterFile, func(variable string) string {
		if variable == "name" {
			return name
		}
		return in[variable]
	})
}

func BenchmarkCommands(b *testing.B) {
	results := measure.Commands(b, measure.Subject{
		Kind: "EMRCluster",
		Service: func(testing.TB, int) http.Handler {
			sim := awssim.New(new(standin.Store))
			sim.Delays = awssim.Delays{}
			return sim
		},
		Vars: testkit.AWSVars,
		Manifest: func(random *rand.Rand, i int) (string, string) {
			name := fmt.Sprintf("etl%x-%d", random.Uint32(), i)
			return name, manifest(name, network{
				"vpc": "vpc-0123456789abcdef0", "zone": "Z0123456789ABCDEFGHIJ",
				"subnet": fmt.Sprintf("subnet-%017x", i), "route_table": fmt.Sprintf("rtb-%017x", i),
			})
		},
	})
	if plan, measured := results[measure.Case{Command: "plan", Size: 1, Latency: measure.Latency}]; measured {
		measure.AtMost(b, "EMRCluster plan of one, sequential round trips", float64(plan.Rounds), 5)
	}
}
