// Package operator_test measures the real billet-operator, on a real API server, against the AWS stand-in.
package operator_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/bench/measure"
	"github.com/billet/billet/internal/operator/kubetest"
)

// BenchmarkObjects takes EMRCluster objects, the costliest kind, to Ready and deletes them.
func BenchmarkObjects(b *testing.B) {
	cluster := kubetest.Start(b)
	for _, latency := range []time.Duration{0, measure.Latency} {
		name := fmt.Sprintf("operator +%s", latency)
		means := measure.Growth(b, name, 1, func(b *testing.B, size int, record measure.Recorder) {
			f := newFleet(b, cluster, latency)
			f.startOperator(time.Hour)
			record("create", f.measure(func() { f.create(size) }))
			require.Len(b, f.aws.Launches(), size)
			record("delete", f.measure(f.deleteAll))
			require.Empty(b, f.aws.Inventory())
		})
		for phase, bySize := range means {
			most := slices.Max(slices.Collect(maps.Keys(bySize)))
			measure.AtMost(b, fmt.Sprintf("%s, %s of %d, MiB", name, phase, most), bySize[most].MiB, 150)
		}
	}
}

// BenchmarkDriftChecks has 200 clusters checked as often as the operator will, under EMR's real rate limits.
func BenchmarkDriftChecks(b *testing.B) {
	const clusters, checks = 200, 15
	f := newFleet(b, kubetest.Start(b), 0)
	f.startOperator(time.Hour)
	f.create(clusters)
	f.limitRates()
	alone := f.measure(func() { f.create(1) })
	alone.Print("operator create, beside 200 unchecked clusters")

	// After a restart, every check is due at once.
	f.startOperator(time.Second)
	f.aws.Calls()
	f.measure(func() {
		for f.operator.Metric(b, "billet_drift_checks_total", `changed="false"`) < checks {
			require.Zero(b, f.operator.Metric(b, "billet_drift_checks_total", `changed="true"`))
			time.Sleep(time.Second)
		}
	}).Print(fmt.Sprintf("operator restart, and %d drift checks", checks))
	calls, writes := f.aws.Calls(), 0
	throttled, reads := calls["throttled"], regexp.MustCompile(`^(Get|List|Describe|throttled)`)
	for operation, count := range calls {
		if !reads.MatchString(operation) {
			writes += count
		}
	}
	measure.AtMost(b, "operator at rest, writes to AWS", float64(writes), 0)
	measure.AtMost(b, "operator at rest, writes to the API server", f.operator.Writes(b), 0)

	measure.AtLeast(b, "drift checks in the queue as a new cluster comes", f.operator.Metric(b, "workqueue_depth", "emrclusters_checks"), clusters-2*checks)
	beside := f.measure(func() { f.create(1) })
	beside.Print("operator create, beside 200 checked clusters")
	// The operator polls no more than once a second, so that is the finest difference that means anything.
	measure.AtMost(b, "seconds by which drift checks delay a new cluster", (beside.Wall - alone.Wall).Seconds(), 1)
	measure.AtMost(b, "calls that EMR throttled", float64(throttled+f.aws.Calls()["throttled"]), 0)
}
