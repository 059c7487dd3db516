package daemon

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/billet/billet/internal/server/api"
	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/wire"
)

// metrics names no tenant or tenancy, since it is served without a token.
func metrics(db *store.DB, routes *api.API) http.Handler {
	requests := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "billet_request_duration_seconds", Help: "Time taken to answer API requests.",
	}, []string{"route", "status"})
	routes.Observe = func(route wire.Route, status int, took time.Duration) {
		requests.WithLabelValues(string(route), strconv.Itoa(status)).Observe(took.Seconds())
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(requests, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), census{
		db:        db,
		nodes:     prometheus.NewDesc("billet_nodes", "Nodes by shape and state.", []string{"shape", "state"}, nil),
		tenancies: prometheus.NewDesc("billet_tenancies", "Tenancies by status.", []string{"status"}, nil),
		requests:  prometheus.NewDesc("billet_pending_requests", "Requests for nodes that await an answer.", nil, nil),
		jobs:      prometheus.NewDesc("billet_jobs", "Jobs that are waiting or running.", nil, nil),
	})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 2, ErrorHandling: promhttp.ContinueOnError})
}

// census counts what is in the database at each scrape, so that all replicas report the same.
type census struct {
	db                               *store.DB
	nodes, tenancies, requests, jobs *prometheus.Desc
}

func (c census) Describe(to chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{c.nodes, c.tenancies, c.requests, c.jobs} {
		to <- description
	}
}

func (c census) Collect(to chan<- prometheus.Metric) {
	var gauges []prometheus.Metric
	add := func(description *prometheus.Desc, count int, labels ...string) {
		gauges = append(gauges, prometheus.MustNewConstMetric(description, prometheus.GaugeValue, float64(count), labels...))
	}
	err := c.db.Read(context.Background(), func(tx *store.Tx) error {
		for shape, counts := range tx.CountNodes() {
			for _, state := range []string{wire.NodeNew, wire.NodeWiping, wire.NodeFailed, wire.NodeAvailable, wire.NodeLeased, wire.NodeLeaving} {
				add(c.nodes, counts[state], shape, state)
			}
		}
		counts := tx.CountTenancies()
		for _, status := range []string{wire.Provisioning, wire.Ready, wire.Failed, wire.Deleting} {
			add(c.tenancies, counts[status], status)
		}
		add(c.requests, len(tx.Requests()))
		add(c.jobs, tx.CountJobs())
		return nil
	})
	if err != nil {
		gauges = []prometheus.Metric{prometheus.NewInvalidMetric(c.nodes, err)}
	}
	for _, gauge := range gauges {
		to <- gauge
	}
}
