package server_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/api"
	"github.com/billet/billet/internal/server/servertest"
	"github.com/billet/billet/internal/tenancy/tffile"
	"github.com/billet/billet/internal/tenancy/wire"
)

func TestBadRequestsAreRefusedWithTheirCause(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 1, 0)
		file := servertest.File(counts{cpu: 1})
		elsewhere := `{"spec": {"name": "lab", "tenant": "other", "user": "root", "pub_key": "` + servertest.PubKey + `", "nodes": [{"shape": "BareMetal"}]}}`
		for _, c := range []struct {
			route  wire.Route
			body   any
			status int
			reason string
		}{
			{wire.CreateTenant, `name=acme`, 400, "not JSON"},
			{wire.CreateTenant, `{"name": "a", "name": "b"}`, 400, "twice"},
			{wire.CreateTenant, strings.Repeat("[", 100_000), 400, "nested more than"},
			{wire.CreateTenant, `[]`, 422, "the body cannot be"},
			{wire.CreateTenant, `{}`, 422, "must be a letter"},
			{wire.CreateTenant, `{"name": "9lives"}`, 422, "must be a letter"},
			{wire.CreateTenant, `{"name": "acme"}`, 409, "already exists"},
			{wire.CreateTenant, `{"name": "b", "description": "\u0000"}`, 422, "no NUL character"},
			{wire.CreateTenant, `{"name": "b", "description": "` + strings.Repeat("x", 5000) + `"}`, 422, "limit of 4096"},
			{wire.CreateTenant, strings.Repeat(" ", api.MaxBodyBytes+1), 413, "limit of 2 MiB"},
			{wire.CreateTenancy, upload{Name: "lab", File: file + strings.Repeat("#", tffile.MaxBytes)}, 422, "512 KiB"},
			{wire.CreateTenancy, upload{Name: "lab", File: strings.Repeat("#", api.MaxBodyBytes)}, 413, "limit of 2 MiB"},
			{wire.CreateTenancy, upload{Name: "lab", File: file, Vars: []string{""}}, 422, "NAME=VALUE"},
			{wire.CreateTenancy, upload{File: file}, 400, "header Tenancy"},
			{wire.CreateTenancy, upload{Name: "Quarantine", File: file}, 422, "reserved"},
			{wire.CreateTenancy, upload{Name: "members", File: file}, 422, "reserved"},
			{wire.CreateTenancy, upload{Name: "lab"}, 422, "main.tf:1:1"},
			{wire.CreateTenancy, file, 400, "curl -F file=@main.tf"},
			{wire.CreateTenancy, elsewhere, 422, "must be those of the path"},
			{wire.ListAudit + "?limit=0", nil, 422, "limit must be"},
			{wire.ListTenancies + "?show_details=maybe", nil, 422, "true or false"},
			{"GET /tenancy/%ff%00", nil, 422, "not UTF-8 text"},
			{"GET /tenancy/x'%20OR%20''='", nil, 404, "No tenancy found"},
			{"GET /nothing", nil, 404, "no such route"},
			{"DELETE /tenants", nil, 405, "POST, GET"},
		} {
			r.refused(r.Call(c.route, c.body, "acme"), c.status, c.reason)
		}
		r.refused(r.Create("nobody", "lab", counts{cpu: 1}), http.StatusNotFound, "No tenant found for ID=nobody")
		require.Equal(t, counts{wire.NodeAvailable: 1}, r.Settle(t))
	})
}

func TestTextStaysText(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := stocked(t, db, 1, 0)
		text := "'); DROP TABLE nodes; -- $1 \"<script>\n\x1b[2J é"
		body, err := json.Marshal(wire.TenantFields{Name: "odd", Description: &text})
		require.NoError(t, err)
		r.ok(r.Call(wire.CreateTenant, "\ufeff"+string(body)+"\r\n"))
		require.Equal(t, text, servertest.Data[wire.Tenant](t, r.Call(wire.GetTenant, nil, "odd")).Description)
		r.lease("lab", counts{cpu: 1})
		r.ok(r.Call(wire.EditTenancy, wire.TenancyFields{Description: &text}, "lab"))
		lab := r.tenancy("lab")
		require.Equal(t, text, lab.Description)
		require.Equal(t, lab, servertest.Data[wire.Tenancy](t, r.Call(wire.UpdateTenancy, wire.Change{Spec: lab.Spec}, "lab")))
	})
}

func TestOneCallerCannotCrowdOutTheOthers(t *testing.T) {
	t.Parallel()
	r := stocked(t, newSQLite(t), 1, 0)
	r.lease("lab", counts{cpu: 1})
	for _, token := range []string{r.rack.last("lab").Token, "a guess"} {
		var reply servertest.Reply
		calls := 0
		for ; reply.Status != http.StatusTooManyRequests; calls++ {
			require.Less(t, calls, 20*api.Burst)
			reply = r.As(token).Call(wire.WhoAmI, nil)
		}
		require.Greater(t, calls, api.Burst)
		require.Contains(t, reply.Reason, "50 a second")
		require.Equal(t, "1", reply.Header.Get("Retry-After"))
		r.ok(r.As(r.text(r.Call(wire.NewTenantToken, nil, "acme"))).Call(wire.WhoAmI, nil))
	}
}
