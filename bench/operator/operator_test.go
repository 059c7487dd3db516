// Package operator_test measures the real billet-operator, on a real API server, against the AWS stand-in.
package operator_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/bench/measure"
	"github.com/billet/billet/internal/operator/kubetest"
)

// BenchmarkObjects takes EMRCluster objects, the costliest kind, to Ready and deletes them.
func BenchmarkObjects(b *testing.B) {
	cluster, sizes := kubetest.Start(b), measure.Sizes(b)
	for _, latency := range []time.Duration{0, measure.Latency} {
		series := map[string][]measure.Sample{}
		for i, size := range sizes {
			b.Run(fmt.Sprintf("%d/%s", size, latency), func(b *testing.B) {
				f := newFleet(b, cluster, latency)
				record := func(phase string, work func()) {
					sample := f.measure(work)
					sample.Print(fmt.Sprintf("operator %s, %d objects, +%s", phase, size, latency))
					series[phase] = append(series[phase], sample)
				}
				f.startOperator(time.Hour)
				record("create", func() { f.create(size) })
				require.Len(b, f.aws.Launches(), size)
				if latency > 0 && i == len(sizes)-1 {
					return // The last deletion would add more than a minute, most of it asleep.
				}
				record("delete", f.deleteAll)
				require.Empty(b, f.aws.Inventory())
			})
		}
		for _, phase := range []string{"create", "delete"} {
			if last := len(series[phase]) - 1; last >= 0 {
				name := fmt.Sprintf("operator %s, +%s", phase, latency)
				measure.Linear(b, name, sizes, series[phase])
				measure.AtMost(b, fmt.Sprintf("%s, MiB for %d objects", name, sizes[last]), series[phase][last].MiB, 150)
			}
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
