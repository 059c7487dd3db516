package server_test

// Each test here is a bug that was reported against another bare-metal manager.

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/servertest"
	"github.com/billet/billet/internal/tenancy/wire"
)

// replicas returns r and, on PostgreSQL, a second server.
func (r *replica) replicas() []servertest.Client {
	if !r.manager.DB.Shared() {
		return []servertest.Client{r.Client}
	}
	return []servertest.Client{r.Client, r.start(r.t).Client}
}

// race makes calls at once, spread over the replicas, and counts the replies by status.
func race(replicas []servertest.Client, calls int, call func(c servertest.Client, i int) servertest.Reply) map[int]int {
	statuses := make([]int, calls)
	var group sync.WaitGroup
	for i := range calls {
		group.Go(func() { statuses[i] = call(replicas[i%len(replicas)], i).Status })
	}
	group.Wait()
	tally := map[int]int{}
	for _, status := range statuses {
		tally[status]++
	}
	return tally
}

// github.com/metal3-io/cluster-api-provider-metal3/issues/1004
func TestTwoTenanciesNeverPickTheSameNode(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 17, 0)
		tally := race(r.replicas(), 32, func(c servertest.Client, i int) servertest.Reply {
			return c.Create("acme", fmt.Sprint("lab", i), counts{cpu: 2})
		})
		require.Equal(t, map[int]int{http.StatusOK: 8, http.StatusConflict: 24}, tally)
		require.Equal(t, counts{wire.NodeLeased: 16, wire.NodeAvailable: 1}, r.Settle(t))
		r.CheckBooks(t, 17)
	})
}

// github.com/metal3-io/cluster-api-provider-metal3/issues/3516
func TestAnEarlierOwnerCannotTouchTheNextOnesNode(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 1, 0)
		old := r.lease("lab", counts{cpu: 1})
		token := r.text(r.Call(wire.NewTenancyToken, nil, "lab"))
		r.ok(r.Call(wire.DeleteTenancy, nil, "lab"))
		r.Settle(t)
		next := r.lease("lab", counts{cpu: 1})
		require.Equal(t, old.Nodes, next.Nodes)

		r.refused(r.As(token).Call(wire.SetPower, `{"power": "off"}`, old.Nodes[0].MAC), http.StatusUnauthorized, "unknown")
		r.refused(r.Call(wire.DeleteTenancy, nil, old.UID), http.StatusNotFound, "No tenancy")
		r.refused(r.Resize(old.UID, counts{cpu: 1}), http.StatusNotFound, "No tenancy")
		require.Equal(t, next, r.tenancy("lab"))
	})
}

// The same report, where the stale owner is a job that is run again.
func TestAJobThatIsRunAgainLeavesTheNodesItHasFinished(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := newSetup(t, db, 2, 0).start(t)
		r.rack.inject(func(ctx context.Context, _, subject string) error {
			if subject == servertest.MAC(1) {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		r.ok(r.Call(wire.EnrolNodes, `{"all": true}`))
		r.ok(r.Call(wire.CreateTenant, `{"name": "acme"}`))
		servertest.Until(t, "the quick wipe", func() bool { return r.node(servertest.MAC(0)).Tenancy == wire.Available })
		r.lease("lab", counts{cpu: 1})
		r.stop()
		r.rack.inject(nil)
		require.Equal(t, counts{wire.NodeLeased: 1, wire.NodeAvailable: 1}, r.start(t).Settle(t))
		require.Equal(t, 3, r.rack.count("Wipe"))
	})
}

// github.com/openshift/cluster-api-provider-baremetal/pull/275
func TestARepeatedRequestClaimsNoMoreNodes(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 40, 0)
		replicas := r.replicas()
		tally := race(replicas, 16, func(c servertest.Client, _ int) servertest.Reply { return c.Create("acme", "lab", counts{cpu: 2}) })
		require.Equal(t, map[int]int{http.StatusOK: 1, http.StatusConflict: 15}, tally)
		tally = race(replicas, 16, func(c servertest.Client, _ int) servertest.Reply { return c.Resize("lab", counts{cpu: 3}) })
		require.Equal(t, map[int]int{http.StatusOK: 16}, tally)
		require.Equal(t, counts{wire.NodeLeased: 3, wire.NodeAvailable: 37}, r.Settle(t))
	})
}

// github.com/metal3-io/baremetal-operator/issues/1182
func TestANodeWhoseCleaningFailedStaysInQuarantine(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 1, 0)
		mac, good := r.lease("lab", counts{cpu: 1}).Nodes[0].MAC, r.rack.evidence
		r.rack.fail("Wipe", mac, "the trusted image did not boot")
		r.ok(r.Call(wire.DeleteTenancy, nil, "lab"))
		r.Settle(t)
		require.Equal(t, "the trusted image did not boot", r.node(mac).Reason)
		r.stop()
		r.rack.inject(nil)
		r = r.start(t)

		for reason, evidence := range map[string]driver.WipeRecord{
			"the erasure of the disk sdb was not verified": {Disks: []wire.Disk{good.Disks[0], {Name: "sdb"}}},
			"the health check memory failed: half is gone": {Disks: good.Disks, Checks: []wire.Check{{Name: "memory", Detail: "half is gone"}}},
			"the wipe left no evidence":                    {},
		} {
			require.Equal(t, wire.Quarantine, r.node(mac).Tenancy)
			r.refused(r.Create("acme", "next", counts{cpu: 1}), http.StatusConflict, "0 free")
			r.rack.locked(func() { r.rack.evidence = evidence })
			r.ok(r.Call(wire.RetryNodes, `{"all": true}`))
			require.Equal(t, counts{wire.NodeFailed: 1}, r.Settle(t))
			require.Equal(t, reason, r.node(mac).Reason)
		}
		r.rack.locked(func() { r.rack.evidence = good })
		r.ok(r.Call(wire.RetryNodes, wire.Nodes{Nodes: []string{mac}}))
		require.Equal(t, counts{wire.NodeAvailable: 1}, r.Settle(t))
		wipes := servertest.Data[[]wire.Wipe](t, r.Call(wire.ListWipes+"?tenancy=lab", nil))
		require.Len(t, wipes, 5)
		require.True(t, wipes[0].OK)
		require.False(t, wipes[1].OK)
	})
}

// github.com/rackerlabs/understack/pull/2180, and then
// github.com/metal3-io/cluster-api-provider-metal3/issues/1123, where deprovisioning never ends.
func TestANetworkIsReusedOnlyOnceItsTeardownHasBeenSeenThrough(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 3, 0)
		r.rack.fail("Build", "", "half built")
		r.ok(r.Create("acme", "old", counts{cpu: 1}))
		r.await("old", wire.Failed)
		r.rack.fail("Teardown", "", "the switch is busy")
		r.ok(r.Call(wire.DeleteTenancy, nil, "old"))
		servertest.Until(t, "the reason", func() bool { return r.tenancy("old").Reason == "the switch is busy" })

		r.lease("second", counts{cpu: 1})
		require.Equal(t, 2, r.rack.last("second").Network)
		require.Equal(t, "old", r.node(servertest.MAC(0)).Tenancy)

		r.rack.inject(nil) // and nobody asks again
		require.Equal(t, counts{wire.NodeLeased: 1, wire.NodeAvailable: 2}, r.Settle(t))
		r.lease("third", counts{cpu: 1})
		require.Equal(t, 1, r.rack.last("third").Network)
	})
}

// github.com/ansible-collections/community.network/issues/196. Reading the port back is the driver's part.
func TestANodeWhosePortStaysIsNeitherWipedNorLeased(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 2, 0)
		r.lease("lab", counts{cpu: 2})
		r.rack.fail("Shrink", "", "the port is still in the VLAN")
		r.ok(r.Resize("lab", counts{cpu: 1}))
		lab := r.await("lab", wire.Failed)
		require.Equal(t, "the port is still in the VLAN", lab.Reason)
		require.True(t, lab.Nodes[1].Leaving)
		r.refused(r.Create("acme", "next", counts{cpu: 1}), http.StatusConflict, "0 free")
		require.Equal(t, 2, r.rack.count("Wipe"))

		r.rack.inject(nil)
		r.ok(r.Call(wire.RetryTenancy, nil, "lab"))
		require.Equal(t, counts{wire.NodeLeased: 1, wire.NodeAvailable: 1}, r.Settle(t))
	})
}

// github.com/metal3-io/baremetal-operator/issues/432
func TestARestartChangesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 3, 0)
		lab, built := r.lease("lab", counts{cpu: 1}), r.rack.last("lab")
		r.crash()
		r = r.start(t)
		require.Equal(t, counts{wire.NodeLeased: 1, wire.NodeAvailable: 2}, r.Settle(t))
		require.Equal(t, lab, r.tenancy("lab"))
		require.Equal(t, []int{1, 3}, []int{r.rack.count("Build"), r.rack.count("Wipe")})

		r.lease("next", counts{cpu: 1})
		r.ok(r.Resize("lab", counts{cpu: 2}))
		r.await("lab", wire.Ready)
		require.Equal(t, built.Seed, r.rack.last("lab").Seed)
		require.NotEqual(t, built.Seed, r.rack.last("next").Seed)
		r.ok(r.As(built.Token).Call(wire.Members, nil))
	})
}
