package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/servertest"
	"github.com/billet/billet/internal/tenancy/spec"
	"github.com/billet/billet/internal/tenancy/wire"
)

func TestFromUploadToDeleted(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 4, 2)
		uid := r.text(r.Create("acme", "lab", counts{cpu: 3, gpu: 1}))
		require.Regexp(t, "^[0-9a-f]{32}$", uid)
		lab := r.await(uid, wire.Ready)
		require.Equal(t, counts{cpu: 3, gpu: 1}, lab.Counts)
		require.Len(t, lab.VMs, 5)
		require.Equal(t, &wire.Login{User: "root", Host: "gateway", Port: 2201}, lab.Login)
		require.Equal(t, "lab", r.node(strings.ToUpper(lab.Nodes[3].MAC)).Tenancy)
		require.Equal(t, []string{"lab"}, servertest.Data[wire.Tenant](t, r.Call(wire.GetTenant, nil, "acme")).Tenancies)
		require.Equal(t, lab.Counts, servertest.Data[map[string]wire.Tenancy](t, r.Call(wire.ListTenancies, nil))[uid].Counts)
		require.Equal(t, []wire.Group{
			{Tenancy: "lab", State: wire.NodeLeased, Shape: cpu, MACs: macsOf(lab.Nodes[:3])},
			{Tenancy: wire.Available, State: wire.NodeAvailable, Shape: cpu, MACs: []string{servertest.MAC(3)}},
			{Tenancy: "lab", State: wire.NodeLeased, Shape: gpu, MACs: []string{servertest.MAC(4)}},
			{Tenancy: wire.Available, State: wire.NodeAvailable, Shape: gpu, MACs: []string{servertest.MAC(5)}},
		}, servertest.Data[[]wire.Group](t, r.Call(wire.GetPool, nil)))
		r.refused(r.Create("acme", "lab", counts{cpu: 1}), http.StatusConflict, "already exists")
		r.refused(r.Call(wire.DeleteTenant, nil, "acme"), http.StatusConflict, "still has tenancies: lab")
		r.refused(r.Call(wire.DeleteTenantTenancy, nil, "other", "lab"), http.StatusNotFound, "No tenancy found")

		again := servertest.Data[wire.Tenancy](t, r.Call(wire.UpdateTenancy, wire.Change{Spec: lab.Spec}, "lab"))
		require.Equal(t, lab, again, "its own spec changes nothing")

		r.ok(r.Call(wire.DeleteTenantTenancy, nil, "acme", "lab"))
		require.Equal(t, counts{wire.NodeAvailable: 6}, r.Settle(t))
		r.refused(r.Call(wire.GetTenancy, nil, "lab"), http.StatusNotFound, "No tenancy found for ID=lab")
		require.Len(t, servertest.Data[[]wire.Wipe](t, r.Call(wire.ListWipes+"?tenancy=lab", nil)), 4)
		require.Equal(t, []string{"tenancy.create", "tenancy.ready", "tenancy.delete", "tenancy.release", "tenancy.gone"}, r.history("lab"))
		r.ok(r.Call(wire.DeleteTenant, nil, "acme"))
		require.Equal(t, []string{"tenant.create", "tenant.delete"}, r.history("acme"))
	})
}

func TestReservingIsAllOrNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 4, 2)
		reply := r.Create("acme", "lab", counts{cpu: 4, gpu: 3})
		r.refused(reply, http.StatusConflict, `shape "GPU": 3 needed, 2 free`)
		require.Equal(t, []wire.Shortage{{Shape: gpu, Needed: 3, Free: 2}}, reply.Shortages)
		require.Equal(t, counts{wire.NodeAvailable: 6}, r.Settle(t))

		lab := r.lease("lab", counts{cpu: 2, gpu: 1})
		r.refused(r.Resize("lab", counts{cpu: 1, gpu: 3}), http.StatusConflict, "2 needed, 1 free")
		require.Equal(t, lab, r.tenancy("lab"))
	})
}

func TestHardwareAdmitsByWhatIsInUse(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 4, 0)
		r.lease("a", counts{cpu: 1})
		r.lease("b", counts{cpu: 1})
		r.refused(r.Create("acme", "too-big", counts{cpu: 1}), http.StatusConflict, "no room beside 10 vCPUs")
		r.ok(r.Call(wire.DeleteTenancy, nil, "a"))
		require.Equal(t, counts{wire.NodeAvailable: 3, wire.NodeLeased: 1}, r.Settle(t))
		preview := r.Call(wire.PreviewTenancy, upload{File: servertest.File(counts{cpu: 1})}, "too-big")
		require.Equal(t, "no room beside 5 vCPUs", servertest.Data[wire.Preview](t, preview).Refusal)
	})
}

func TestGrowAndShrinkInPlace(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 6, 1)
		small := r.lease("lab", counts{cpu: 2})
		r.ok(r.Resize("lab", counts{cpu: 4}))
		large := r.await("lab", wire.Ready)
		require.Equal(t, small.Nodes, large.Nodes[:2])
		require.Len(t, r.rack.last("lab").Nodes, 4)

		file, all := servertest.File(counts{cpu: 2}), macsOf(large.Nodes)
		preview := servertest.Data[wire.Preview](t, r.Call(wire.PreviewTenancy, upload{File: file}, "lab"))
		require.Equal(t, all[2:], macsOf(preview.Wipe))
		for _, wrong := range [][]string{nil, all[3:], all[1:], {all[3], all[3]}, {all[3], servertest.MAC(5)}} {
			reply := r.Call(wire.UpdateTenancy, upload{File: file, Wipe: wrong}, "lab")
			r.refused(reply, http.StatusConflict, "must name exactly")
			require.Equal(t, all[2:], reply.Wipe)
		}
		stale := wire.Change{Spec: small.Spec, Revision: small.Revision, Approval: wire.Approval{Wipe: all[2:]}}
		r.refused(r.Call(wire.UpdateTenancy, stale, "lab"), http.StatusConflict, "has changed since")
		require.Equal(t, large, r.tenancy("lab"))

		for range 2 { // as when the first reply is lost
			r.ok(r.Call(wire.UpdateTenancy, upload{File: file, Wipe: []string{all[0], all[2]}}, "lab"))
		}
		r.Settle(t)
		require.Equal(t, []wire.Member{large.Nodes[1], large.Nodes[3]}, r.tenancy("lab").Nodes)
		require.Equal(t, 2, r.rack.count("Build"), "a shrink builds nothing")
		require.Equal(t, 7+2, r.rack.count("Wipe"))

		r.refused(r.Call(wire.AddNodes, wire.Nodes{Nodes: []string{servertest.MAC(6), "n123"}}, "lab"), http.StatusNotFound, "No node found for ID=n123")
		r.ok(r.Call(wire.AddNodes, wire.Nodes{Nodes: []string{servertest.MAC(6)}}, "lab"))
		require.Equal(t, wire.Member{MAC: servertest.MAC(6), Shape: gpu, Index: 1}, r.await("lab", wire.Ready).Nodes[0])
	})
}

func TestWhatNeedsANewTenancyIsRefused(t *testing.T) {
	t.Parallel()
	r := stocked(t, newSQLite(t), 2, 0)
	r.lease("lab", counts{cpu: 1})
	file := servertest.File(counts{cpu: 2})
	r.refused(r.Call(wire.UpdateTenancy, upload{File: strings.Replace(file, `"root"`, `"ada"`, 1)}, "lab"), http.StatusConflict, "the user of")
	r.refused(r.Call(wire.UpdateTenancy, upload{File: strings.Replace(file, "ssh-ed25519 ", "ssh-ed25519 B", 1)}, "lab"), http.StatusConflict, "the pub_key of")
	r.ok(r.Call(wire.UpdateTenancy, upload{File: strings.Replace(file, " test", " another comment", 1)}, "lab"))
}

func TestAPreviewSaysWhatAReplacementWouldMeet(t *testing.T) {
	t.Parallel()
	r := stocked(t, newSQLite(t), 3, 0)
	r.lease("other", counts{cpu: 1})
	r.lease("lab", counts{cpu: 2})
	refusal := func(user string) string {
		file := strings.Replace(servertest.File(counts{cpu: 2}), "root", user, 1)
		return servertest.Data[wire.Preview](t, r.Call(wire.PreviewTenancy, upload{File: file}, "lab")).ReplacementRefusal
	}
	require.Empty(t, refusal("ada"))
	require.Equal(t, "no room beside 5 vCPUs", refusal("too-big"), "its own VMs will have gone")

	r.db = newSQLite(t)
	_, err := restore(t, r.backup(), r.db)
	require.NoError(t, err)
	r.stop()
	r = r.start(t)
	require.Contains(t, refusal("ada"), "2 needed, 0 free, since its own must be enrolled again")
}

func TestFaultsAreThoseOfValidate(t *testing.T) {
	t.Parallel()
	r := stocked(t, newSQLite(t), 2, 0)
	file := strings.NewReplacer(`"slurm"`+"\n  man", `"pbs"`+"\n  man", "ram_gb = 2", "ram_gb = 3").Replace(servertest.File(counts{"Bare": 1}))
	_, want := spec.FromFile(spec.File{Name: "main.tf", Data: []byte(file), Tenant: "acme", Tenancy: "lab"}, r.manager.Rules)
	require.Len(t, want, 7)
	reply := r.Call(wire.CreateTenancy, upload{Name: "lab", File: file}, "acme")
	r.refused(reply, http.StatusUnprocessableEntity, "main.tf:2:")
	require.Equal(t, want, reply.Diagnostics)
	require.Equal(t, want, servertest.Data[wire.Preview](t, r.Call(wire.PreviewTenancy, upload{File: file}, "lab")).Diagnostics)

	file = "variable \"n\" {}\n" + strings.Replace(servertest.File(counts{cpu: 1}), "count = 1", "count = var.n", 1)
	r.ok(r.Call(wire.CreateTenancy, upload{Name: "lab", File: file, Vars: []string{"n=2"}}, "acme"))
	require.Len(t, r.tenancy("lab").Nodes, 2)
}

func TestProtection(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 2, 0)
		r.lease("lab", counts{cpu: 1})
		r.ok(r.Call(wire.EditTenancy, `{"protected": true}`, "lab"))
		r.ok(r.Resize("lab", counts{cpu: 2})) // A file says nothing of protection.
		r.refused(r.Call(wire.DeleteTenancy, nil, "lab"), http.StatusConflict, "protected")
		r.refused(r.Call(wire.DeleteTenantTenancy, nil, "acme", "lab"), http.StatusConflict, "protected")
		r.ok(r.Call(wire.EditTenancy, `{"protected": false}`, "lab"))
		r.ok(r.Call(wire.DeleteTenancy, nil, "lab"))
		require.Subset(t, r.history("lab"), []string{"tenancy.protect", "tenancy.unprotect"})
	})
}

func TestCountRequests(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 4, 1)
		r.lease("lab", counts{cpu: 2})
		inside := r.As(r.rack.last("lab").Token)
		pending := func() []wire.Request { return servertest.Data[[]wire.Request](t, r.Call(wire.ListRequests, nil)) }
		for body, reason := range map[string]string{
			`{"count": 0}`: "from 1 to", `{"count": 1.5}`: "count cannot be", `{"count": 1, "shape": "GPU"}`: "one that the tenancy has", `{"count": 3, "user": "x"}`: "unknown field",
		} {
			r.refused(inside.Call(wire.RequestCount, body), http.StatusUnprocessableEntity, reason)
		}

		seen := r.text(inside.Call(wire.RequestCount, `{"count": 3}`))
		greedy := r.text(inside.Call(wire.RequestCount, `{"count": 9}`))
		r.refused(r.Call(wire.ApproveRequest, nil, seen), http.StatusNotFound, "No request") // What was approved is not what is now asked.
		r.refused(r.Call(wire.ApproveRequest, nil, greedy), http.StatusConflict, "7 needed, 2 free")
		require.Len(t, pending(), 1)
		r.ok(r.Call(wire.DenyRequest, nil, greedy))
		require.Len(t, r.tenancy("lab").Nodes, 2)

		r.ok(r.Call(wire.ApproveRequest, nil, r.text(inside.Call(wire.RequestCount, `{"count": 4}`))))
		require.Len(t, r.await("lab", wire.Ready).Nodes, 4)

		fewer := r.text(inside.Call(wire.RequestCount, `{"count": 1}`))
		r.refused(r.Call(wire.ApproveRequest, nil, fewer), http.StatusConflict, "must name exactly")
		r.ok(r.Call(wire.ApproveRequest, wire.Approval{Wipe: pending()[0].Wipe}, fewer))
		require.Len(t, r.await("lab", wire.Ready).Nodes, 1)
		require.Empty(t, pending())
	})
}

func TestAFailedBuildKeepsItsReason(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 2, 0)
		r.rack.fail("Build", "", "no DHCP lease\x00\xff\x1b[2J")
		for _, name := range []string{"retried", "deleted"} {
			r.ok(r.Create("acme", name, counts{cpu: 1}))
			require.Equal(t, `no DHCP lease\x00?\x1b[2J`, r.await(name, wire.Failed).Reason)
		}
		r.stop()
		r.rack.inject(nil)
		r = r.start(t)
		require.Contains(t, r.tenancy("retried").Reason, "no DHCP lease")
		r.ok(r.Call(wire.RetryTenancy, nil, "retried"))
		require.Empty(t, r.await("retried", wire.Ready).Reason)
		r.ok(r.Call(wire.RetryTenancy, nil, "retried"))
		r.await("retried", wire.Ready)
		require.Equal(t, 4, r.rack.count("Build"), "a ready tenancy is built again too")
		r.ok(r.Call(wire.DeleteTenancy, nil, "deleted"))
		require.Equal(t, counts{wire.NodeAvailable: 1, wire.NodeLeased: 1}, r.Settle(t))
	})
}

func TestABuildShowsItsStepAndYieldsToADelete(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 2, 0)
		r.rack.stall("Build")
		r.ok(r.Create("acme", "lab", counts{cpu: 2}))
		servertest.Until(t, "the step", func() bool { return r.tenancy("lab").Step == "booting" })
		r.ok(r.Call(wire.DeleteTenancy, nil, "lab"))
		require.Equal(t, counts{wire.NodeAvailable: 2}, r.Settle(t))
		require.NotContains(t, r.history("lab"), "tenancy.fail")
	})
}

func TestOnlyEnrolledNodesAreWiped(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := newSetup(t, db, 3, 0).start(t)
		r.ok(r.Call(wire.CreateTenant, `{"name": "acme"}`))
		r.refused(r.Create("acme", "lab", counts{cpu: 1}), http.StatusConflict, "0 free")
		r.refused(r.Call(wire.EnrolNodes, nil), http.StatusUnprocessableEntity, "give either")
		r.refused(r.Call(wire.RetryNodes, wire.Nodes{Nodes: []string{servertest.MAC(0)}}), http.StatusConflict, "is new")
		r.ok(r.Call(wire.EnrolNodes, wire.Nodes{Nodes: []string{servertest.MAC(1)}}))
		require.Equal(t, counts{wire.NodeNew: 2, wire.NodeAvailable: 1}, r.Settle(t))
		require.Equal(t, wire.Quarantine, r.node(servertest.MAC(0)).Tenancy)

		r.lease("lab", counts{cpu: 1})
		r.refused(r.Call(wire.EnrolNodes, wire.Nodes{Nodes: []string{servertest.MAC(0), servertest.MAC(1)}}), http.StatusConflict, "is leased")
		require.Equal(t, counts{wire.NodeNew: 2, wire.NodeLeased: 1}, r.Settle(t))
		require.Equal(t, 1, r.rack.count("Wipe"))
	})
}

func TestTheSiteMayChangeAroundLeasedNodes(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 4, 0)
		r.lease("lab", counts{cpu: 2})
		r.stop()
		for _, broken := range []string{servertest.Site(t, 1, 0), servertest.Site(t, 1, 3)} {
			r.site = broken
			_, err := r.open(t, r.log)
			require.ErrorContains(t, err, fmt.Sprintf("the tenancy lab has the node %s", servertest.MAC(1)))
		}
		r.site = servertest.Site(t, 2, 1)
		r = r.start(t)
		require.Equal(t, gpu, r.node(servertest.MAC(2)).Shape)
		r.CheckBooks(t, 3)
		r.stop()
		r.site = servertest.Site(t, 2, 2)
		r = r.start(t)
		require.Equal(t, wire.NodeNew, r.node(servertest.MAC(3)).State, "a node that comes back is not trusted")
	})
}
