package store_test

import (
	"database/sql"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/store"
)

func TestASandboxWaitsForTheCommandThatIsMakingIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "billet.db")
	other, err := sql.Open("sqlite", path+"?_txlock=immediate")
	require.NoError(t, err)
	defer other.Close()
	making, err := other.Begin()
	require.NoError(t, err)
	time.AfterFunc(100*time.Millisecond, func() { _ = making.Rollback() })

	db, err := store.OpenSandbox(t.Context(), path)
	require.NoError(t, err)
	require.NoError(t, db.Close())
}
