package server_test

import (
	"bytes"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/database"
	"github.com/billet/billet/internal/server/lease"
	"github.com/billet/billet/internal/server/servertest"
	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/wire"
)

func (r *replica) backup() []byte {
	var backup bytes.Buffer
	require.NoError(r.t, database.Backup(r.t.Context(), r.manager.DB, r.key, &backup))
	return backup.Bytes()
}

func restore(t testing.TB, backup []byte, address string) (key []byte, err error) {
	db, err := database.Connect(database.Address(address))
	require.NoError(t, err)
	defer db.Close()
	err = database.Restore(t.Context(), db, bytes.NewReader(backup), func(restored []byte) error {
		key = restored
		return nil
	})
	return key, err
}

func TestABackupRestoresIntoEitherDatabase(t *testing.T) {
	for name, from := range map[string]func(testing.TB) string{"from sqlite": newSQLite, "from postgres": newPostgres} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, db string) {
				r := stocked(t, from(t), 3, 0)
				r.lease("lab", counts{cpu: 2})
				r.ok(r.Call(wire.EditTenancy, `{"protected": true, "description": "0123"}`, "lab"))
				lab, built, backup := r.tenancy("lab"), r.rack.last("lab"), r.backup()
				r.stop()

				_, err := restore(t, backup[:len(backup)-4], db)
				require.ErrorContains(t, err, "cannot load the backup")
				_, err = restore(t, []byte("SQLite format 3"), db)
				require.ErrorContains(t, err, "not a backup")
				r.db = db
				r.key, err = restore(t, backup, db)
				require.NoError(t, err, "the failures left nothing behind")
				_, err = restore(t, backup, db)
				require.ErrorContains(t, err, "has been used")

				r = r.start(t)
				require.Equal(t, lab, r.tenancy("lab"))
				r.ok(r.As(built.Token).Call(wire.Members, nil))
				r.ok(r.Call(wire.EnrolNodes, `{"all": true}`))
				r.Settle(t)
				r.ok(r.Resize("lab", counts{cpu: 3}))
				r.await("lab", wire.Ready)
				require.Equal(t, built.Seed, r.rack.last("lab").Seed)
			})
		})
	}
}

type memoryWitness struct{ seen store.Mark }

func (w *memoryWitness) Seen() store.Mark { return w.seen }

func (w *memoryWitness) See(mark store.Mark) error {
	w.seen = mark
	return nil
}

// outrun calls snapshot while nodes 0 and 1 await a wipe, 2 is Available and 3 is being torn down.
// Then it leases all four to a tenancy of which the snapshot knows nothing, and stops.
func outrun(t *testing.T, s setup, snapshot func(*replica)) {
	r := s.start(t).stock()
	r.lease("first", counts{cpu: 2})
	r.lease("second", counts{cpu: 2})
	r.ok(r.Call(wire.UpdateTenancy, upload{File: servertest.File(counts{cpu: 1}), Wipe: []string{servertest.MAC(2)}}, "second"))
	r.Settle(t)
	r.rack.stall("Wipe")
	r.ok(r.Call(wire.DeleteTenancy, nil, "first"))
	r.awaitCalls("Wipe", 4+1+2)
	r.rack.stall("Teardown")
	r.ok(r.Call(wire.DeleteTenancy, nil, "second"))
	r.awaitCalls("Teardown", 2)
	snapshot(r)
	r.stop()
	r.rack.inject(nil)
	r = r.start(t)
	r.Settle(t)
	r.lease("unknown", counts{cpu: 4})
	r.stop()
}

// doesNothing checks that a server on a stale database leaves the hardware alone.
func doesNothing(t *testing.T, s setup, why string) {
	calls := func() int { return s.rack.count("Wipe") + s.rack.count("Teardown") + s.rack.count("Build") }
	before := calls()
	r := s.start(t)
	require.NoError(t, r.manager.Drain(t.Context()))
	require.Equal(t, counts{wire.NodeNew: 3, wire.NodeLeased: 1}, r.Settle(t))
	require.Contains(t, r.node(servertest.MAC(2)).Reason, why)
	require.Contains(t, r.await("second", wire.Failed).Reason, why)
	r.refused(r.Create("acme", "next", counts{cpu: 1}), http.StatusConflict, "0 free")
	require.Equal(t, before, calls())

	// Even a lease that the administrator then ends leads to no wipe.
	s.rack.locked(func() { clear(s.rack.ports); clear(s.rack.networks) })
	r.ok(r.Call(wire.DeleteTenancy, nil, "second"))
	require.Equal(t, counts{wire.NodeNew: 4}, r.Settle(t))
	r.ok(r.Call(wire.EnrolNodes, `{"all": true}`))
	r.Settle(t)
	r.stop()
	require.Equal(t, counts{wire.NodeAvailable: 4}, s.start(t).Settle(t), "the next start trusts the database again")
}

func TestARestoredDatabaseWipesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		s := newSetup(t, newSQLite(t), 4, 0)
		outrun(t, s, func(r *replica) {
			_, err := restore(t, r.backup(), db)
			require.NoError(t, err)
		})
		s.db = db
		doesNothing(t, s, "restored from a backup")
	})
}

func TestAnOldCopyOfTheDatabaseWipesNothing(t *testing.T) {
	t.Parallel()
	s, copied := newSetup(t, newSQLite(t), 4, 0), newSQLite(t)
	s.witness = new(memoryWitness)
	outrun(t, s, func(r *replica) {
		_, err := r.manager.DB.SQL.Exec("VACUUM INTO $1", copied)
		require.NoError(t, err)
	})
	s.db = copied
	doesNothing(t, s, "does not know of the hardware's last change")
}

// The first database has the longer history, so that counting changes would not show it to be out of date.
func TestADatabaseThatWasSetAsideLeasesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		aside := newSetup(t, db, 2, 0)
		aside.witness = new(memoryWitness)
		r := aside.start(t).stock()
		for range 50 {
			r.ok(r.Call(wire.NewAdminToken, nil))
		}
		r.stop()
		r.db = newSQLite(t)
		r = r.start(t).stock()
		r.lease("unknown", counts{cpu: 2})
		r.stop()
		require.Equal(t, counts{wire.NodeNew: 2}, aside.start(t).Settle(t))
	})
}

// A failover to a standby that lags does this.
func TestADatabaseThatLosesCommitsUnderARunningServerBuildsNothing(t *testing.T) {
	t.Parallel()
	s := newSetup(t, newPostgres(t), 2, 0)
	s.witness = new(memoryWitness)
	r := s.start(t).stock()
	r.lease("lost", counts{cpu: 2})
	require.NoError(t, servertest.Exec(s.db, `UPDATE nodes SET state = 'available', tenancy = NULL; DELETE FROM tenancies;
		DELETE FROM audit WHERE id >= (SELECT id FROM audit WHERE action = 'tenancy.create')`))
	r.ok(r.Create("acme", "next", counts{cpu: 1}))
	require.Contains(t, r.await("next", wire.Failed).Reason, "does not know of")
	require.Equal(t, counts{wire.NodeLeased: 1, wire.NodeNew: 1}, r.Settle(t))
	require.Equal(t, 1, r.rack.count("Build"))
}

func TestAnEmptyDatabaseWipesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, newSQLite(t), 2, 0)
		r.lease("lab", counts{cpu: 2})
		r.stop()
		r.db = db
		r = r.start(t)
		require.NoError(t, r.manager.Drain(t.Context()))
		require.Equal(t, counts{wire.NodeNew: 2}, r.Settle(t))
		require.Equal(t, 2, r.rack.count("Wipe"))
	})
}

func TestTheWrongDatabaseIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 1, 0)
		require.ErrorIs(t, database.Backup(t.Context(), r.manager.DB, nil, new(bytes.Buffer)), lease.ErrWrongKey)
		r.stop()
		status, output := run(t, "--site", r.site, "--db", db, "--driver", "sim", "--listen", "127.0.0.1:0")
		require.Equal(t, 1, status)
		require.Contains(t, output, "made for real hardware")
		for _, r.key = range [][]byte{nil, bytes.Repeat([]byte("x"), 32)} {
			_, err := r.open(t, r.log)
			require.ErrorIs(t, err, lease.ErrWrongKey)
		}

		simulated := newSetup(t, newSQLite(t), 1, 0)
		servertest.Start(t, simulated.site, simulated.db).Kill()
		_, err := simulated.open(t, r.log)
		require.ErrorContains(t, err, "made for simulated hardware")
	})
}
