package operator

import (
	"context"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/billet/billet/internal/engine"
)

// collector adds billet's metrics to those of controller-runtime.
type collector struct {
	cache   client.Reader
	kinds   engine.Kinds
	objects *prometheus.Desc
	checks  *prometheus.CounterVec
}

func newCollector(cache client.Reader, kinds engine.Kinds) *collector {
	return &collector{
		cache: cache, kinds: kinds,
		objects: prometheus.NewDesc("billet_objects", "Objects, by the condition that is true.", []string{"kind", "condition"}, nil),
		checks: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "billet_drift_checks_total", Help: "Periodic checks, by whether they found anything changed.",
		}, []string{"kind", "changed"}),
	}
}

func (c *collector) checked(kind *engine.Definition, changed bool) {
	c.checks.WithLabelValues(kind.Name, strconv.FormatBool(changed)).Inc()
}

// Describe implements prometheus.Collector.
func (c *collector) Describe(out chan<- *prometheus.Desc) {
	out <- c.objects
	c.checks.Describe(out)
}

// Collect implements prometheus.Collector. A kind whose objects are not loaded yet is left out.
func (c *collector) Collect(out chan<- prometheus.Metric) {
	c.checks.Collect(out)
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, kind := range c.kinds {
		list := newList(kind)
		if c.cache.List(ctx, list, client.UnsafeDisableDeepCopy) != nil {
			continue
		}
		counts := map[string]float64{Ready: 0, Reconciling: 0, Stalled: 0}
		for _, object := range list.Items {
			status, _ := statusOf(&object)
			for _, condition := range status.Conditions {
				if isTrue(&condition) {
					counts[condition.Type]++
				}
			}
		}
		for condition, count := range counts {
			out <- prometheus.MustNewConstMetric(c.objects, prometheus.GaugeValue, count, kind.Name, condition)
		}
	}
}
