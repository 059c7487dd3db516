package servertest

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/billet/billet/internal/tenancy/wire"
)

// Crowd has clients create, grow, shrink and delete tenancies of the tenant at once, each call on
// the next of the replicas. Only a shortage may be refused. It returns how many changes were made.
func Crowd(t testing.TB, replicas []Client, tenant string, clients, rounds int) int {
	var group sync.WaitGroup
	var changes atomic.Int64
	made := func(reply Reply) bool {
		if reply.Status == http.StatusOK {
			changes.Add(1)
			return true
		}
		assert.NotEmpty(t, reply.Shortages, "status %d: %s", reply.Status, reply.Reason)
		return false
	}
	for client := range clients {
		group.Go(func() {
			calls := client
			next := func() Client {
				calls++
				return replicas[calls%len(replicas)]
			}
			for round := range rounds {
				name := fmt.Sprintf("crowd-%d-%d", client, round)
				if made(next().Create(tenant, name, Counts{CPU: 2 + client%3})) {
					made(next().Resize(name, Counts{CPU: 6}))
					made(next().Resize(name, Counts{CPU: 1}))
					made(next().Call(wire.DeleteTenancy, nil, name))
				}
			}
		})
	}
	group.Wait()
	return int(changes.Load())
}
