package daemon

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/database"
	"github.com/billet/billet/internal/server/lease"
	"github.com/billet/billet/internal/tenancy/site"
	"github.com/billet/billet/internal/tenancy/wire"
)

// startReal opens the books as for real hardware, and returns the key and the reason of its one node.
func startReal(t *testing.T, s state) (key []byte, reason string, err error) {
	const mac = "02:00:00:00:00:01"
	db, err := database.Open(t.Context(), s.address())
	require.NoError(t, err)
	defer db.Close()
	folder, err := s.folder()
	require.NoError(t, err)
	options := lease.Options{DB: db, Site: &site.Site{Inventory: site.Inventory{Nodes: []site.Node{{MAC: mac, Shape: "any"}}}}}
	manager, err := new(serveOptions).openManager(t.Context(), options, folder)
	if err != nil {
		return nil, "", err
	}
	node, err := manager.Node(t.Context(), mac)
	require.NoError(t, err)
	require.Equal(t, wire.NodeNew, node.State)
	return manager.Key, node.Reason, nil
}

func TestTheKeyAndTheSerialGuardADatabase(t *testing.T) {
	t.Chdir(t.TempDir())
	first := state{db: "first.db"}
	key, _, err := startReal(t, first)
	require.NoError(t, err)
	again, reason, err := startReal(t, first)
	require.NoError(t, err)
	require.Equal(t, key, again)
	require.Contains(t, reason, "not enrolled")
	for _, name := range []string{keyFile, serialFile} {
		info, err := os.Stat(filepath.Join("first.db.secrets", name))
		require.NoError(t, err)
		require.Equal(t, os.FileMode(0o600), info.Mode(), name)
	}

	_, _, err = startReal(t, state{db: "first.db", secrets: "lost"})
	require.ErrorContains(t, err, "lost/key is missing")
	require.NoDirExists(t, "lost", "no new key is made for a database that has one")

	require.NoError(t, first.backup(t.Context(), "first.db.secrets", "backup"))
	require.ErrorContains(t, first.backup(t.Context(), "first.db.secrets", "backup"), "already exists")
	restored := state{db: "restored.db"}
	_, _, err = startReal(t, state{db: "other.db"})
	require.NoError(t, err)
	require.ErrorContains(t, restored.restore(t.Context(), "other.db.secrets", "backup"), "holds another key")
	require.NoError(t, restored.restore(t.Context(), "restored.db.secrets", "backup"))
	again, reason, err = startReal(t, restored)
	require.NoError(t, err)
	require.Equal(t, key, again)
	require.Contains(t, reason, "restored from a backup")

	_, reason, err = startReal(t, state{db: "mistyped.db", secrets: "first.db.secrets"})
	require.NoError(t, err)
	require.Contains(t, reason, "does not know of the hardware's last change")

	require.NoError(t, os.WriteFile(filepath.Join("first.db.secrets", serialFile), []byte("many"), 0o600))
	_, _, err = startReal(t, first)
	require.ErrorContains(t, err, "two whole numbers")
}
