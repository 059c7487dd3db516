package operator

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/kinds"
	"github.com/billet/billet/internal/sandbox"
)

// It is the race detector that finds a client which cannot be shared.
func TestEveryKindPlansAtOnceOnOneEngine(t *testing.T) {
	services := sandbox.Memory()
	t.Cleanup(func() { require.NoError(t, services.Tenancy.Close()) })
	shared := engine.New(services.Access())
	var group sync.WaitGroup
	for _, kind := range kinds.All() {
		spec, _ := document.Parse("", []byte(kind.Starter))
		for i := range 8 {
			target, faults := kind.Decode(engine.Meta{Name: fmt.Sprint("shared", i)}, spec[0], engine.DecodeOptions{})
			assert.NoError(t, faults.Err())
			group.Go(func() {
				item := shared.Plan(t.Context(), []*engine.Target{target}, engine.Consent{}).Items[0]
				assert.Equal(t, engine.Create, item.Plan.Action, "%s: %v", item.Ref(), item.Err)
			})
		}
	}
	group.Wait()
}

func TestWhoSharesAnEngine(t *testing.T) {
	team := engine.Access{Isolated: true, Vars: map[string]string{"TOKEN": "team"}}
	other := engine.Access{Isolated: true, Vars: map[string]string{"TOKEN": "other"}}
	synctest.Test(t, func(t *testing.T) {
		var e *engines
		queued := time.Now()
		time.Sleep(time.Second)
		first := func() *engine.Engine {
			e = new(engines)
			return e.get(team, false, "a", queued)
		}
		require.Same(t, first(), e.get(team, false, "b", queued))
		require.NotSame(t, first(), e.get(other, false, "b", queued), "other credentials")
		require.NotSame(t, first(), e.get(team, true, "b", queued), "a deletion")
		require.NotSame(t, first(), e.get(team, false, "a", queued), "the same resource")
		require.NotSame(t, first(), e.get(team, false, "b", time.Now()), "queued after the reads began")

		full := first()
		for i := 1; i < shareAmong; i++ {
			require.Same(t, full, e.get(team, false, fmt.Sprint(i), queued))
		}
		require.NotSame(t, full, e.get(team, false, "b", queued), "one too many")

		first()
		time.Sleep(shareFor + time.Second)
		e.mutex.Lock()
		defer e.mutex.Unlock()
		require.Empty(t, e.open)
	})
}
