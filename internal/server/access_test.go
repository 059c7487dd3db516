package server_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/servertest"
	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/wire"
)

// probe is a valid call of one route, about acme and its tenancy lab.
type probe struct {
	route  wire.Route
	body   any
	values []string
	// statuses are for the superadministrator, acme, another tenant, lab, and acme's other tenancy.
	statuses [5]int
}

// probes covers every route, in an order in which the superadministrator's calls all succeed.
// It leaves the pool with tenancies, tokens, requests and wipes to be shown.
func probes(t testing.TB, c servertest.Client) (list []probe, tokens [5]string) {
	text := func(reply servertest.Reply) string { return servertest.Data[string](t, reply) }
	text(c.Call(wire.CreateTenant, `{"name": "rival"}`))
	for _, name := range []string{"lab", "sibling", "third", "fourth"} {
		text(c.Create("acme", name, counts{cpu: 1}))
	}
	c.Settle(t)
	tokens = [5]string{
		c.Token, text(c.Call(wire.NewTenantToken, nil, "acme")), text(c.Call(wire.NewTenantToken, nil, "rival")),
		text(c.Call(wire.NewTenancyToken, nil, "lab")), text(c.Call(wire.NewTenancyToken, nil, "sibling")),
	}
	ask := func(name string) string {
		return text(c.As(text(c.Call(wire.NewTenancyToken, nil, name))).Call(wire.RequestCount, `{"count": 1}`))
	}
	spare := strings.Split(text(c.Call(wire.NewAdminToken, nil)), "_")[1]
	mac, file := servertest.MAC(0), upload{Name: "fifth", File: servertest.File(counts{cpu: 1})}
	var (
		admin   = [5]int{200, 403, 403, 403, 403}
		owner   = [5]int{200, 200, 404, 403, 403}
		tenants = [5]int{200, 200, 200, 403, 403}
		inside  = [5]int{403, 403, 403, 200, 200}
		ownNode = [5]int{200, 403, 403, 200, 404}
	)
	add := func(statuses [5]int, route wire.Route, body any, values ...string) {
		list = append(list, probe{route, body, values, statuses})
	}
	add([5]int{200, 200, 200, 200, 200}, wire.WhoAmI, nil)
	for _, route := range []wire.Route{wire.GetSite, wire.ListTenants, wire.ListRequests, wire.ListNodes, wire.GetPool, wire.ListTokens, wire.ListAudit, wire.NewAdminToken} {
		add(admin, route, nil)
	}
	add(tenants, wire.ListTenancies, nil)
	add(tenants, wire.ListWipes, nil)
	add(owner, wire.GetTenant, nil, "acme")
	add(owner, wire.ListTenantTenancies, nil, "acme")
	add(owner, wire.GetTenancy, nil, "lab")
	add(owner, wire.TenancyHealth, nil, "lab")
	add(inside, wire.Members, nil)
	add(inside, wire.RequestCount, `{"count": 2}`)
	add(ownNode, wire.GetPower, nil, mac)
	add(ownNode, wire.SetPower, `{"power": "cycle"}`, mac)
	add(admin, wire.CreateTenant, `{"name": "brief"}`)
	add(admin, wire.EditTenant, `{"description": "x"}`, "acme")
	add(admin, wire.DeleteTenant, nil, "brief")
	add(admin, wire.PreviewTenancy, file, "fifth")
	add(admin, wire.CreateTenancy, file, "acme")
	add(admin, wire.UpdateTenancy, file, "lab")
	add(admin, wire.EditTenancy, `{"description": "x"}`, "lab")
	add(admin, wire.RetryTenancy, nil, "lab")
	add(admin, wire.AddNodes, wire.Nodes{Nodes: []string{servertest.MAC(7)}}, "lab")
	add(admin, wire.ApproveRequest, nil, ask("third"))
	add(admin, wire.DenyRequest, nil, ask("fourth"))
	add(admin, wire.GetNode, nil, mac)
	add(admin, wire.EnrolNodes, `{"all": true}`)
	add(admin, wire.RetryNodes, `{"all": true}`)
	add(admin, wire.NewTenantToken, nil, "acme")
	add(admin, wire.NewTenancyToken, nil, "lab")
	add(admin, wire.RevokeToken, nil, spare)
	add(admin, wire.DeleteTenancy, nil, "third")
	add(admin, wire.DeleteTenantTenancy, nil, "acme", "fourth")
	return list, tokens
}

func TestEveryRouteWithEveryKindOfToken(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 8, 0)
		list, tokens := probes(t, r.Client)
		revoked := r.text(r.Call(wire.NewAdminToken, nil))
		r.ok(r.Call(wire.RevokeToken, nil, strings.Split(revoked, "_")[1]))
		fromInside := httptest.NewServer(r.api.TenancyHandler())
		defer fromInside.Close()

		var probed, served []wire.Route
		for _, p := range list {
			probed = append(probed, p.route)
			for _, token := range []string{"", "wrong", revoked, r.Token + "x"} {
				require.Equal(t, http.StatusUnauthorized, r.As(token).Call(p.route, p.body, p.values...).Status, p.route)
			}
			status := servertest.NewClient(fromInside.URL, r.Token).Call(p.route, p.body, p.values...).Status
			require.Contains(t, []int{403, 404, 405}, status, "%s, as the superadministrator inside a tenancy", p.route)
			for i := len(tokens) - 1; i >= 0; i-- {
				reply := r.As(tokens[i]).Call(p.route, p.body, p.values...)
				require.Equal(t, p.statuses[i], reply.Status, "%s with token %d: %s", p.route, i, reply.Reason)
			}
		}
		for _, endpoint := range r.api.Endpoints() {
			served = append(served, endpoint.Route)
		}
		require.ElementsMatch(t, served, probed)
		r.ok(servertest.NewClient(fromInside.URL, tokens[3]).Call(wire.Members, nil))
	})
}

func TestListsShowOnlyWhatIsTheCallers(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 4, 0)
		r.ok(r.Call(wire.CreateTenant, `{"name": "rival"}`))
		r.ok(r.Create("rival", "theirs", counts{cpu: 2}))
		ours := r.lease("ours", counts{cpu: 2})
		r.ok(r.Resize("theirs", counts{cpu: 1}))
		r.Settle(t)
		acme, rival := r.As(r.text(r.Call(wire.NewTenantToken, nil, "acme"))), r.As(r.text(r.Call(wire.NewTenantToken, nil, "rival")))
		require.Equal(t, map[string]wire.Tenancy{ours.UID: ours}, servertest.Data[map[string]wire.Tenancy](t, acme.Call(wire.ListTenancies+"?show_details=true", nil)))
		require.Equal(t, ours.Nodes, servertest.Data[[]wire.Member](t, r.As(r.rack.last("ours").Token).Call(wire.Members, nil)))
		require.Empty(t, servertest.Data[[]wire.Wipe](t, acme.Call(wire.ListWipes+"?tenancy=theirs", nil)))
		require.Len(t, servertest.Data[[]wire.Wipe](t, rival.Call(wire.ListWipes, nil)), 1)

		r.ok(r.Call(wire.DeleteTenancy, nil, "theirs"))
		r.Settle(t)
		r.ok(r.Call(wire.DeleteTenant, nil, "rival"))
		r.ok(r.Call(wire.CreateTenant, `{"name": "rival"}`))
		r.refused(rival.Call(wire.WhoAmI, nil), http.StatusUnauthorized, "unknown")
		namesake := r.As(r.text(r.Call(wire.NewTenantToken, nil, "rival")))
		require.Empty(t, servertest.Data[[]wire.Wipe](t, namesake.Call(wire.ListWipes, nil)))
	})
}

func TestTokensEnd(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 1, 0)
		r.lease("lab", counts{cpu: 1})
		inside := r.As(r.text(r.Call(wire.NewTenancyToken, nil, "lab")))
		r.rack.stall("Teardown")
		r.ok(r.Call(wire.DeleteTenancy, nil, "lab"))
		r.refused(inside.Call(wire.Members, nil), http.StatusUnauthorized, "unknown")
		r.refused(r.Call(wire.NewTenancyToken, nil, "lab"), http.StatusConflict, "being deleted")

		first := servertest.Data[wire.Token](t, r.Call(wire.WhoAmI, nil)).ID
		r.refused(r.Call(wire.RevokeToken, nil, first), http.StatusConflict, "only token")
		second := r.text(r.Call(wire.NewAdminToken, nil))
		r.ok(r.Call(wire.RevokeToken, nil, first))
		r.stop()
		r = r.start(t) // with the first token again
		r.refused(r.Call(wire.WhoAmI, nil), http.StatusUnauthorized, "revoked")

		for _, token := range []string{"rotated", "rotated again"} {
			require.NoError(t, r.manager.SetAdminToken(t.Context(), token, nil))
			r.ok(r.As(token).Call(wire.WhoAmI, nil))
		}
		r.refused(r.As("rotated").Call(wire.WhoAmI, nil), http.StatusUnauthorized, "unknown")
		r.ok(r.As(second).Call(wire.WhoAmI, nil))
	})
}

func TestNoSecretOrFileIsStoredOrLogged(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 3, 0)
		r.ok(r.Call(wire.CreateTenancy, upload{Name: "lab", File: "# file-marker\nlocals { x = \"file-marker\" }\n" + servertest.File(counts{cpu: 1})}, "acme"))
		r.await("lab", wire.Ready)
		built := r.rack.last("lab")
		secrets := []string{"file-marker", r.Token, r.text(r.Call(wire.NewAdminToken, nil)), r.text(r.Call(wire.NewTenantToken, nil, "acme")), built.Token}
		for _, raw := range [][]byte{built.Seed, r.key} {
			secrets = append(secrets, string(raw), hex.EncodeToString(raw), base64.StdEncoding.EncodeToString(raw))
		}
		r.rack.fail("Build", "", "the script failed: curl -H "+built.Token)
		r.ok(r.Resize("lab", counts{cpu: 2}))
		require.Equal(t, "the script failed: curl -H (token)", r.await("lab", wire.Failed).Reason)

		var seen strings.Builder
		seen.Write(r.Call(wire.RevokeToken, nil, built.Token).Body) // a token in place of its ID
		seen.Write(r.Call(wire.ListTokens, nil).Body)
		require.NoError(t, r.manager.DB.Read(t.Context(), func(tx *store.Tx) error {
			tx.Dump(func(row store.Row) error {
				_, err := fmt.Fprintln(&seen, row)
				return err
			})
			return nil
		}))
		r.stop()
		seen.Write(r.log.Bytes())
		require.Contains(t, seen.String(), "token.create")
		for _, secret := range secrets {
			require.NotContains(t, seen.String(), secret[max(0, len(secret)-24):])
		}
	})
}
