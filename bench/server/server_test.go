// Package server_test measures billet-server on simulated hardware, with each kind of database.
package server_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/billet/billet/bench/measure"
	"github.com/billet/billet/internal/server/database"
	"github.com/billet/billet/internal/server/servertest"
	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/wire"
)

// backend is a kind of database. Both kinds flush each commit to disk, as they do by default.
type backend struct {
	name  string
	fresh func() string
}

func onBoth(b *testing.B, run func(*testing.B, backend)) {
	b.Run("SQLite", func(b *testing.B) {
		run(b, backend{"SQLite", func() string { return filepath.Join(b.TempDir(), "billet.db") }})
	})
	b.Run("PostgreSQL", func(b *testing.B) {
		postgres := servertest.StartPostgres(b)
		b.Cleanup(postgres.Close)
		run(b, backend{"PostgreSQL", func() string { return postgres.NewDatabase(b) }})
	})
}

// pool is a running server that has the tenant acme.
type pool struct {
	*servertest.Process
	b        *testing.B
	site, db string
	nodes    int
	books    *store.DB
}

// newPool returns once all the nodes are Available.
func newPool(b *testing.B, kind backend, nodes int) *pool {
	p := &pool{b: b, site: servertest.Site(b, nodes, 0), db: kind.fresh(), nodes: nodes}
	p.Process = servertest.Start(b, p.site, p.db)
	var err error
	p.books, err = database.Connect(database.Address(p.db))
	require.NoError(b, err)
	b.Cleanup(func() { p.books.Close() })
	p.must(p.Call(wire.CreateTenant, `{"name": "acme"}`))
	p.idle()
	return p
}

func (p *pool) must(reply servertest.Reply) {
	p.b.Helper()
	require.Equal(p.b, http.StatusOK, reply.Status, reply.Reason)
}

func cpus(count int) servertest.Counts { return servertest.Counts{servertest.CPU: count} }

func tenancyName(i int) string { return fmt.Sprint("lab-", i) }

// each makes a call for each of so many tenancies, sixteen at a time, and waits for the work that follows.
func (p *pool) each(tenancies int, call func(name string) servertest.Reply) {
	var group errgroup.Group
	group.SetLimit(16)
	for i := range tenancies {
		group.Go(func() error {
			if reply := call(tenancyName(i)); reply.Status != http.StatusOK {
				return &reply.Failure
			}
			return nil
		})
	}
	require.NoError(p.b, group.Wait())
	p.idle()
}

// idle waits until no job is left. It asks the database, so as to cost the server nothing.
func (p *pool) idle() {
	servertest.Until(p.b, "the jobs to end", func() bool {
		jobs, err := store.Get(p.b.Context(), p.books, func(tx *store.Tx) (int, error) { return tx.CountJobs(), nil })
		require.NoError(p.b, err)
		return jobs == 0
	})
}

// usage returns the server's CPU time so far, and its peak resident memory in MiB.
func (p *pool) usage() (cpu time.Duration, mib float64) {
	process, err := procfs.NewProc(p.Command.Process.Pid)
	require.NoError(p.b, err)
	status, err := process.NewStatus()
	require.NoError(p.b, err)
	// The process's own count is in steps of 10 ms; its threads' are in nanoseconds.
	threads, err := procfs.AllThreads(process.PID)
	require.NoError(p.b, err)
	for _, thread := range threads {
		if times, err := thread.Schedstat(); err == nil {
			cpu += time.Duration(times.RunningNanoseconds)
		}
	}
	return cpu, float64(status.VmHWM) / (1 << 20)
}

// sample measures work that makes so many calls. CPU and memory are billet-server's, without PostgreSQL's.
func (p *pool) sample(calls int, work func()) measure.Sample {
	before, _ := p.usage()
	began := time.Now()
	work()
	wall := time.Since(began)
	after, mib := p.usage()
	return measure.Sample{Wall: wall, CPU: after - before, MiB: mib, Calls: calls}
}

// pageRoutes are what the web page reads each time it brings itself up to date.
func pageRoutes() []wire.Route {
	return []wire.Route{wire.ListTenancies, wire.GetPool, wire.ListRequests}
}

// read fetches routes at once. It does not decode the replies, which would be the client's cost.
func (p *pool) read(routes ...wire.Route) {
	var group errgroup.Group
	for _, route := range routes {
		group.Go(func() error {
			_, path := route.Fill(tenancyName(0))
			_, err := p.Get(path)
			return err
		})
	}
	require.NoError(p.b, group.Wait())
}
