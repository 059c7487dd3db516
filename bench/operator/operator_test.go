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

func BenchmarkObjects(b *testing.B) {
	cluster, sizes := kubetest.Start(b), measure.Sizes(b)
	for _, latency := range []time.Duration{0, measure.Latency} {
		series := map[string][]measure.Sample{}
		for _, size := range sizes {
			b.Run(fmt.Sprintf("%d/%s", size, latency), func(b *testing.B) {
				lifeCycle(newFleet(b, cluster, latency), size, func(phase string, sample measure.Sample) {
					sample.Print(fmt.Sprintf("operator %s, %d objects, +%s", phase, size, latency))
					series[phase] = append(series[phase], sample)
				})
			})
		}
		for _, phase := range []string{"create", "delete"} {
			if len(series[phase]) == len(sizes) {
				name := fmt.Sprintf("operator %s, +%s", phase, latency)
				measure.Linear(b, name, sizes, series[phase])
				measure.AtMost(b, fmt.Sprintf("%s, MiB for %d objects", name, sizes[len(sizes)-1]), series[phase][len(sizes)-1].MiB, 150)
			}
		}
	}
}

func lifeCycle(f *fleet, size int, record func(phase string, sample measure.Sample)) {
	f.startOperator(time.Hour)
	record("create", f.measure(func() { f.create(size) }))
	require.Len(f.b, f.aws.Launches(), size)
	record("delete", f.measure(f.deleteAll))
	require.Empty(f.b, f.aws.Inventory())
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
