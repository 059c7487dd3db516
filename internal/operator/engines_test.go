package operator

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/engine"
)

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
		require.Empty(t, e.open)
	})
}
