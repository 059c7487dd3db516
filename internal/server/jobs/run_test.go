package jobs_test

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/jobs"
	"github.com/billet/billet/internal/server/store"
)

func TestDrainLeavesAJobToTheProcessThatTookItOver(t *testing.T) {
	db, err := store.OpenSandbox(t.Context(), filepath.Join(t.TempDir(), "billet.db"))
	require.NoError(t, err)
	defer db.Close()
	write := func(change func(*store.Tx)) {
		require.NoError(t, db.Write(t.Context(), func(tx *store.Tx) error {
			change(tx)
			return nil
		}))
	}
	finished := 0
	finish := func(ctx context.Context, job *jobs.Job) error {
		return job.Write(ctx, func(tx *store.Tx) error {
			finished++
			job.Finish(tx)
			return nil
		})
	}
	second := jobs.New(db, "wipes", 1, finish)
	first := jobs.New(db, "wipes", 1, func(ctx context.Context, job *jobs.Job) error {
		write(second.Reclaim)
		if err := second.Drain(ctx); err != nil {
			return err
		}
		return finish(ctx, job)
	})
	write(func(tx *store.Tx) { first.Send(tx, "a node", 0) })
	require.NoError(t, first.Drain(t.Context()))
	require.Equal(t, 1, finished)
}
