package server_test

import (
	"bytes"
	"context"
	"log/slog"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/api"
	"github.com/billet/billet/internal/server/database"
	"github.com/billet/billet/internal/server/lease"
	"github.com/billet/billet/internal/server/servertest"
	"github.com/billet/billet/internal/tenancy/site"
	"github.com/billet/billet/internal/tenancy/wire"
)

type (
	counts = servertest.Counts
	upload = servertest.Upload
)

const (
	cpu = servertest.CPU
	gpu = servertest.GPU
)

// postgres is started by the first test that needs it.
var postgres struct {
	sync.Mutex
	server *servertest.Postgres
}

func TestMain(m *testing.M) {
	m.Run()
	if postgres.server != nil {
		postgres.server.Close()
	}
}

func newPostgres(t testing.TB) string {
	postgres.Lock()
	defer postgres.Unlock()
	if postgres.server == nil {
		postgres.server = servertest.StartPostgres(t, "fsync=off", "max_connections=300")
	}
	return postgres.server.NewDatabase(t)
}

func newSQLite(t testing.TB) string { return filepath.Join(t.TempDir(), "billet.db") }

// onBoth runs a test on an empty database of each kind.
func onBoth(t *testing.T, test func(t *testing.T, db string)) {
	t.Parallel()
	for name, fresh := range map[string]func(testing.TB) string{"sqlite": newSQLite, "postgres": newPostgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, fresh(t))
		})
	}
}

// setup is what a server starts with. It drives a rack as it would real hardware.
type setup struct {
	db, site string
	rack     *rack
	key      []byte
	witness  lease.Witness
	// idle leaves the jobs to the test's calls of Drain.
	idle bool
}

func newSetup(t testing.TB, db string, cpus, gpus int) setup {
	return setup{db: db, site: servertest.Site(t, cpus, gpus), rack: newRack(t), key: bytes.Repeat([]byte("k"), 32)}
}

// replica is a running server, and the superadministrator's client of it.
type replica struct {
	servertest.Client
	setup
	t       testing.TB
	manager *lease.Manager
	api     *api.API
	// log may be read once the replica has stopped.
	log  *bytes.Buffer
	stop func()
}

func (s setup) open(t testing.TB, log *bytes.Buffer) (*lease.Manager, error) {
	loaded, faults := site.Load(s.site)
	require.Empty(t, faults)
	db, err := database.Open(t.Context(), database.Address(s.db))
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	return lease.Open(t.Context(), lease.Options{
		DB: db, Site: loaded, Hardware: s.rack, Key: s.key, Witness: s.witness, Log: slog.New(slog.NewTextHandler(log, nil)),
	})
}

func (s setup) start(t testing.TB) *replica {
	t.Helper()
	r := &replica{setup: s, t: t, log: new(bytes.Buffer)}
	var err error
	r.manager, err = s.open(t, r.log)
	require.NoError(t, err)
	require.NoError(t, r.manager.SetAdminToken(t.Context(), servertest.AdminToken, nil))
	r.api = api.New(r.manager)
	listener := httptest.NewServer(r.api.Handler())
	r.Client = servertest.NewClient(listener.URL, servertest.AdminToken)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	if !s.idle {
		running.Go(func() { r.manager.Run(ctx) })
	}
	r.stop = sync.OnceFunc(func() {
		listener.Close()
		cancel()
		running.Wait()
		r.manager.DB.Close()
	})
	t.Cleanup(r.stop)
	return r
}

// crash stops the replica without its writing another word.
func (r *replica) crash() {
	r.manager.DB.Close()
	r.stop()
}

// stocked returns a server that has the tenant acme, and all of whose nodes are Available.
func stocked(t testing.TB, db string, cpus, gpus int) *replica {
	t.Helper()
	return newSetup(t, db, cpus, gpus).start(t).stock()
}

func (r *replica) stock() *replica {
	r.t.Helper()
	r.ok(r.Call(wire.EnrolNodes, `{"all": true}`))
	r.ok(r.Call(wire.CreateTenant, `{"name": "acme"}`))
	r.Settle(r.t)
	return r
}

func (r *replica) ok(reply servertest.Reply) {
	r.t.Helper()
	servertest.Data[any](r.t, reply)
}

func (r *replica) text(reply servertest.Reply) string {
	r.t.Helper()
	return servertest.Data[string](r.t, reply)
}

func (r *replica) refused(reply servertest.Reply, status int, reason string) {
	r.t.Helper()
	require.Equal(r.t, status, reply.Status, "%s", reply.Body)
	require.False(r.t, reply.Success)
	require.Contains(r.t, reply.Reason, reason)
}

// lease gives acme a tenancy, and waits for it.
func (r *replica) lease(name string, nodes counts) wire.Tenancy {
	r.t.Helper()
	r.ok(r.Create("acme", name, nodes))
	return r.await(name, wire.Ready)
}

func (r *replica) tenancy(name string) wire.Tenancy {
	r.t.Helper()
	return servertest.Data[wire.Tenancy](r.t, r.Call(wire.GetTenancy, nil, name))
}

func (r *replica) await(name, status string) (tenancy wire.Tenancy) {
	r.t.Helper()
	servertest.Until(r.t, name+" to be "+status, func() bool {
		tenancy = r.tenancy(name)
		return tenancy.Status == status
	})
	return tenancy
}

// awaitCalls waits until the rack has had so many calls of one kind.
func (r *replica) awaitCalls(call string, count int) {
	r.t.Helper()
	servertest.Until(r.t, "a call of "+call, func() bool { return r.rack.count(call) >= count })
}

func (r *replica) node(mac string) wire.Node {
	r.t.Helper()
	return servertest.Data[wire.Node](r.t, r.Call(wire.GetNode, nil, mac))
}

// history returns the audit log's actions on a subject, oldest first.
func (r *replica) history(subject string) (actions []string) {
	r.t.Helper()
	for _, entry := range servertest.Data[[]wire.Entry](r.t, r.Call(wire.ListAudit+"?subject="+wire.Route(subject), nil)) {
		actions = append([]string{entry.Action}, actions...)
	}
	return actions
}

func macsOf(members []wire.Member) (macs []string) {
	for _, member := range members {
		macs = append(macs, member.MAC)
	}
	return macs
}
