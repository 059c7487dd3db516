package server_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/database"
	"github.com/billet/billet/internal/server/servertest"
	"github.com/billet/billet/internal/tenancy/wire"
	"github.com/billet/billet/internal/testkit"
)

func TestWorkResumesAfterACrashInAnyCall(t *testing.T) {
	t.Parallel()
	r := stocked(t, newSQLite(t), 3, 0)
	for _, step := range []struct {
		call   string
		change func() servertest.Reply
		leased int
	}{
		{"Build", func() servertest.Reply { return r.Create("acme", "lab", counts{cpu: 2}) }, 2},
		{"Build", func() servertest.Reply { return r.Resize("lab", counts{cpu: 3}) }, 3},
		{"Shrink", func() servertest.Reply { return r.Resize("lab", counts{cpu: 2}) }, 2},
		{"Wipe", func() servertest.Reply { return r.Resize("lab", counts{cpu: 1}) }, 1},
		{"Teardown", func() servertest.Reply { return r.Call(wire.DeleteTenancy, nil, "lab") }, 0},
	} {
		before := r.rack.count(step.call)
		r.rack.stall(step.call)
		r.ok(step.change())
		r.awaitCalls(step.call, before+1)
		r.crash()
		r.rack.inject(nil)
		r = r.start(t)
		states := r.Settle(t)
		require.Equal(t, []int{step.leased, 3 - step.leased}, []int{states[wire.NodeLeased], states[wire.NodeAvailable]}, step.call)
		require.Equal(t, before+2, r.rack.count(step.call))
	}
	require.NotContains(t, r.history("lab"), "tenancy.fail")
}

// Every change adds to the audit log, so refusing each entry in turn cuts the life at every write.
func TestACutAtAnyWriteRepeatsNoStep(t *testing.T) {
	t.Parallel()
	steps := []func(*replica) servertest.Reply{
		func(r *replica) servertest.Reply { return r.Call(wire.EnrolNodes, `{"all": true}`) },
		func(r *replica) servertest.Reply { return r.Call(wire.CreateTenant, `{"name": "acme"}`) },
		func(r *replica) servertest.Reply { return r.Create("acme", "lab", counts{cpu: 1}) },
		func(r *replica) servertest.Reply { return r.Resize("lab", counts{cpu: 2}) },
		func(r *replica) servertest.Reply { return r.Resize("lab", counts{cpu: 1}) },
		func(r *replica) servertest.Reply { return r.Call(wire.DeleteTenancy, nil, "lab") },
	}
	// life returns the actions in the audit log, and how often it was cut.
	life := func(cutAt int) (actions []string, cuts int) {
		s := newSetup(t, newSQLite(t), 2, 0)
		s.idle = true
		r := s.start(t)
		defer func() { r.stop() }()
		change := func(statement string) {
			_, err := r.manager.DB.SQL.Exec(statement)
			require.NoError(t, err)
		}
		restart := func() {
			cuts++
			change("DROP TRIGGER cut")
			r.crash()
			r = s.start(t)
		}
		change(fmt.Sprintf("CREATE TRIGGER cut BEFORE INSERT ON audit WHEN NEW.id = %d BEGIN SELECT RAISE(ROLLBACK, 'cut'); END", cutAt))
		for _, step := range steps {
			if step(r).Status != http.StatusOK {
				restart()
				r.ok(step(r))
			}
			if r.manager.Drain(t.Context()) != nil {
				restart()
				require.NoError(t, r.manager.Drain(t.Context()))
			}
		}
		require.Equal(t, counts{wire.NodeAvailable: 2}, r.Settle(t))
		require.Zero(t, len(r.rack.ports)+len(r.rack.data)+len(r.rack.networks), "something is left on the hardware")
		return r.history(""), cuts
	}
	whole, _ := life(0)
	for cutAt := slices.Index(whole, "node.enrol") + 1; cutAt <= len(whole); cutAt++ {
		actions, cuts := life(cutAt)
		require.Equal(t, 1, cuts)
		require.Equal(t, whole, actions, "cut at %s", whole[cutAt-1])
	}
}

// The real program is killed at arbitrary moments of a busy life.
func TestKillingTheServerLosesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		site, random := servertest.Site(t, 120, 0), rand.New(rand.NewPCG(1, 2))
		kept := map[string]int{} // the node counts that the server confirmed; 0 is deleted
		server := servertest.Start(t, site, db)
		servertest.Data[string](t, server.Call(wire.CreateTenant, `{"name": "acme"}`))
		for life := range 8 {
			var calling sync.WaitGroup
			var confirmed atomic.Int32
			calling.Go(func() {
				for i := 0; ; i++ {
					name := fmt.Sprintf("lab-%d-%d", life, i)
					for step, want := range []int{2, 3, 1, 0}[:4-i%2] {
						delete(kept, name) // Either outcome is right for a call that gets no answer.
						var reply servertest.Reply
						switch {
						case step == 0:
							reply = server.Create("acme", name, counts{cpu: want})
						case want == 0:
							reply = server.Call(wire.DeleteTenancy, nil, name)
						default:
							reply = server.Resize(name, counts{cpu: want})
						}
						if reply.Status != http.StatusOK {
							assert.True(t, reply.Status == 0 || reply.Shortages != nil, reply.Reason)
							confirmed.Store(100)
							return
						}
						kept[name] = want
						confirmed.Add(1)
					}
				}
			})
			enough := 1 + random.Int32N(12)
			servertest.Until(t, "some changes", func() bool { return confirmed.Load() >= enough })
			server.Kill()
			calling.Wait()
			server = servertest.Start(t, site, db, "--sim-delay", "3ms")
		}
		states := server.Settle(t)
		require.Equal(t, 120, states[wire.NodeLeased]+states[wire.NodeAvailable])
		server.CheckBooks(t, 120)
		require.NotEmpty(t, kept)
		for name, want := range kept {
			if reply := server.Call(wire.GetTenancy, nil, name); want == 0 {
				require.Equal(t, http.StatusNotFound, reply.Status)
			} else {
				tenancy := servertest.Data[wire.Tenancy](t, reply)
				require.Equal(t, wire.Ready, tenancy.Status)
				require.Len(t, tenancy.Nodes, want)
			}
		}
	})
}

func TestALongJobStaysWithItsReplicaUntilThatDies(t *testing.T) {
	t.Parallel()
	first := stocked(t, newPostgres(t), 1, 0)
	first.rack.stall("Build")
	first.ok(first.Create("acme", "lab", counts{cpu: 1}))
	first.awaitCalls("Build", 1)
	second := first.start(t)
	time.Sleep(12 * time.Second) // longer than a job's term; the rack reports any overlap
	first.rack.inject(nil)
	first.crash()
	second.await("lab", wire.Ready)
	require.NotContains(t, second.history("lab"), "tenancy.fail")
}

func TestPostgresRestartsInMidBuild(t *testing.T) {
	t.Parallel()
	server := servertest.StartPostgres(t, "fsync=off")
	t.Cleanup(server.Close)
	r := stocked(t, server.NewDatabase(t), 2, 0)
	var stopped atomic.Bool
	r.rack.inject(func(ctx context.Context, _, _ string) error {
		<-ctx.Done()
		stopped.Store(true)
		return ctx.Err()
	})
	r.ok(r.Create("acme", "lab", counts{cpu: 1}))
	r.awaitCalls("Build", 1)
	r.rack.inject(nil)

	server.Crash()
	r.refused(r.Call(wire.GetTenancy, nil, "lab"), http.StatusServiceUnavailable, "cannot use its database")
	servertest.Until(t, "the build to stop, since another replica may take it", stopped.Load)
	server.Start(t)
	servertest.Until(t, "the server to reconnect", func() bool { return r.Call(wire.GetTenancy, nil, "lab").Status == http.StatusOK })
	r.await("lab", wire.Ready)
	require.NotContains(t, r.history("lab"), "tenancy.fail")
}

// fillDisk makes the database's writes fail, and returns what mends that.
func fillDisk(t *testing.T, server *servertest.Process, db string) (mend func()) {
	if !database.Address(db).IsFile() {
		require.NoError(t, servertest.Exec(db, `CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
			CREATE TRIGGER no_space BEFORE INSERT ON audit EXECUTE FUNCTION no_space()`))
		return func() { require.NoError(t, servertest.Exec(db, "DROP TRIGGER no_space ON audit")) }
	}
	limit := func(bytes string) {
		require.NoError(t, exec.Command(testkit.Program(t, "prlimit"), fmt.Sprint("--pid=", server.Command.Process.Pid), "--fsize="+bytes+":").Run())
	}
	limit("0")
	return func() { limit("unlimited") }
}

func TestAFullDiskRefusesChangesAndLosesNone(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		server := servertest.Start(t, servertest.Site(t, 4, 0), db, "--sim-delay", "100ms")
		servertest.Data[string](t, server.Call(wire.CreateTenant, `{"name": "acme"}`))
		server.Settle(t)
		servertest.Data[string](t, server.Create("acme", "begun", counts{cpu: 2}))

		mend := fillDisk(t, server, db)
		tally := race([]servertest.Client{server.Client}, 8, func(c servertest.Client, i int) servertest.Reply {
			return c.Create("acme", fmt.Sprint("refused", i), counts{cpu: 1})
		})
		require.Equal(t, map[int]int{http.StatusServiceUnavailable: 8}, tally)
		time.Sleep(time.Second) // The build ends, and cannot be recorded.
		server.CheckBooks(t, 4)

		mend()
		servertest.Data[string](t, server.Create("acme", "later", counts{cpu: 2}))
		require.Equal(t, counts{wire.NodeLeased: 4}, server.Settle(t))
		require.Equal(t, wire.Ready, servertest.Data[wire.Tenancy](t, server.Call(wire.GetTenancy, nil, "begun")).Status)
	})
}

func TestADeadBMCHoldsUpOnlyItsNode(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 3, 0)
		dead := r.lease("lab", counts{cpu: 3}).Nodes[1].MAC
		r.rack.inject(func(_ context.Context, _, subject string) error {
			if subject == dead || subject == "BMC "+dead {
				return errors.New("ipmi://192.0.2.7: no answer")
			}
			return nil
		})
		inside := r.As(r.rack.last("lab").Token)
		for _, reply := range []servertest.Reply{inside.Call(wire.GetPower, nil, dead), inside.Call(wire.SetPower, `{"power": "on"}`, dead)} {
			r.refused(reply, http.StatusBadGateway, "did not answer")
			require.NotContains(t, reply.Reason, "192.0.2.7")
		}
		r.ok(inside.Call(wire.SetPower, `{"power": "off"}`, servertest.MAC(0)))
		require.Equal(t, "off", servertest.Data[wire.Power](t, inside.Call(wire.GetPower, nil, servertest.MAC(0))).Power)

		r.ok(r.Call(wire.DeleteTenancy, nil, "lab"))
		require.Equal(t, counts{wire.NodeAvailable: 2, wire.NodeFailed: 1}, r.Settle(t))
		require.Contains(t, r.node(dead).Reason, "no answer")
	})
}

func TestACrowdOnFlakyHardware(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 300, 0)
		random := rand.New(rand.NewPCG(3, 4))
		r.rack.inject(func(_ context.Context, call, _ string) error {
			var roll int
			r.rack.locked(func() { roll = random.IntN(20) })
			time.Sleep(time.Duration(roll) * time.Millisecond)
			if roll < 3 && call != "Teardown" { // which would only add its pause
				return errors.New("flaky")
			}
			return nil
		})
		require.Greater(t, servertest.Crowd(t, r.replicas(), "acme", 64, 2), 64)
		r.Settle(t)
		r.rack.inject(nil)
		r.ok(r.Call(wire.RetryNodes, `{"all": true}`))
		require.Equal(t, counts{wire.NodeAvailable: 300}, r.Settle(t))
		r.rack.locked(func() {
			require.Zero(t, len(r.rack.ports)+len(r.rack.data)+len(r.rack.networks), "something is left on the hardware")
		})
	})
}

func TestReplicasMayStartTogetherOnAnEmptyDatabase(t *testing.T) {
	t.Parallel()
	s := newSetup(t, newPostgres(t), 5, 0)
	var starting sync.WaitGroup
	for range 3 {
		starting.Go(func() {
			_, err := s.open(t, new(bytes.Buffer))
			assert.NoError(t, err)
		})
	}
	starting.Wait()
	s.start(t).CheckBooks(t, 5)
}
