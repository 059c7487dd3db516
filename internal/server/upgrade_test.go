package server_test

// The files in testdata/0.1.0 were made by that release. They never change, and every later
// release must pass these tests. One that changes the tables adds a folder of its own.

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/database"
	"github.com/billet/billet/internal/server/servertest"
	"github.com/billet/billet/internal/tenancy/wire"
)

func released(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/0.1.0/" + name)
	require.NoError(t, err)
	return data
}

// requireWithin checks that decoded JSON holds all of what was there, and lets objects gain keys.
func requireWithin(t testing.TB, was, is any, path string) {
	require.IsType(t, was, is, path)
	switch was := was.(type) {
	case map[string]any:
		for key := range was {
			requireWithin(t, was[key], is.(map[string]any)[key], path+"."+key)
		}
	case []any:
		require.Len(t, is, len(was), path)
		for i := range was {
			requireWithin(t, was[i], is.([]any)[i], fmt.Sprintf("%s[%d]", path, i))
		}
	default:
		require.Equal(t, was, is, path)
	}
}

func TestTheFirstReleasesDatabaseOpensWhole(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		raw, err := database.Connect(database.Address(db))
		require.NoError(t, err)
		_, err = raw.SQL.Exec(string(released(t, string(raw.Dialect)+".sql")))
		require.NoError(t, err)
		require.NoError(t, raw.Close())

		s := newSetup(t, db, 6, 1)
		s.idle = true
		r := s.start(t)
		var replies map[wire.Route]any
		require.NoError(t, json.Unmarshal(released(t, "replies.json"), &replies))
		for route, was := range replies {
			requireWithin(t, was, servertest.Data[any](t, r.Call(route, nil)), string(route))
		}

		require.NoError(t, r.manager.Drain(t.Context()))
		require.Equal(t, wire.Ready, r.tenancy("building").Status, "the job that was under way is finished")
		require.Equal(t, []int{1, 0}, []int{r.rack.count("Build"), r.rack.count("Wipe")})
		built := r.rack.last("building")
		require.Equal(t, "00ba4dc3e063d8d41290646132e0a194f8d219074ba2af2b8e42c171a8c6be80", hex.EncodeToString(built.Seed), "its machines keep their keys")
		r.ok(r.As(built.Token).Call(wire.Members, nil))

		r.refused(r.Create("acme", "too-big", counts{cpu: 1}), http.StatusConflict, "no room beside 15 vCPUs")
		r.ok(r.Create("acme", "next", counts{cpu: 1}))
		require.NoError(t, r.manager.Drain(t.Context()))
		require.Equal(t, 2, r.rack.last("next").Network, "the network that had been freed")
	})
}

func TestTheFirstReleasesBackupRestores(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		_, err := restore(t, released(t, "simulated.backup"), db)
		require.NoError(t, err)
		server := servertest.Start(t, servertest.Site(t, 4, 0), db)
		require.Equal(t, counts{wire.NodeLeased: 3, wire.NodeAvailable: 1}, server.Settle(t), "the build that was under way is finished")
		require.True(t, servertest.Data[wire.Tenancy](t, server.Call(wire.GetTenancy, nil, "lab")).Protected)
	})
}
