package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/sandbox/tenancysim"
	"github.com/billet/billet/internal/server/web"
	"github.com/billet/billet/internal/server/web/webtest"
	"github.com/billet/billet/internal/tenancy/client"
	"github.com/billet/billet/internal/tenancy/tenancytest"
	"github.com/billet/billet/internal/tenancy/wire"
	"github.com/billet/billet/internal/testkit"
)

const markup = `<img src=x onerror="document.title='run'">`

func newServer(t *testing.T, racks ...tenancysim.Rack) *tenancytest.Server {
	t.Helper()
	return tenancytest.New(t, tenancysim.NewSite(racks...))
}

func admin[T any](s *tenancytest.Server, request client.Request) T {
	return tenancytest.Call[T](s, tenancytest.Token, request)
}

func lease(s *tenancytest.Server, tenant, name, description string, counts map[string]int) {
	var nodes []map[string]any
	for shape, count := range counts {
		nodes = append(nodes, map[string]any{"shape": shape, "count": count})
	}
	spec, _ := json.Marshal(map[string]any{
		"name": name, "tenant": tenant, "description": description, "user": "research", "pub_key": "ssh-ed25519 AAAA", "nodes": nodes,
	})
	if admin[wire.Preview](s, client.To(wire.PreviewTenancy, name).With(wire.Change{Spec: spec})).TenantMissing {
		admin[string](s, client.To(wire.CreateTenant).With(wire.TenantFields{Name: tenant}))
	}
	admin[string](s, client.To(wire.CreateTenancy, tenant).With(wire.Change{Spec: spec}))
}

// upload submits an example file after some edits.
func upload(p webtest.Page, example string, edits ...string) {
	p.Helper()
	text, err := os.ReadFile(testkit.Root(p, "examples", "tenancy", example))
	require.NoError(p, err)
	path := filepath.Join(p.TempDir(), "main.tf")
	require.NoError(p, os.WriteFile(path, []byte(strings.NewReplacer(edits...).Replace(string(text))), 0o600))
	p.Do(chromedp.SetUploadFiles(chromedp.ID("upload-file"), []string{path}))
	p.Press("Review")
}

func TestEveryFileCarriesThePolicy(t *testing.T) {
	for path, kind := range map[string]string{"/": "text/html", "/app.js": "text/javascript", "/style.css": "text/css"} {
		reply := httptest.NewRecorder()
		web.Handler().ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		require.Equal(t, http.StatusOK, reply.Code)
		require.Contains(t, reply.Header().Get("Content-Type"), kind)
		require.Contains(t, reply.Header().Get("Content-Security-Policy"), "default-src 'none'")
	}
}

func TestFromEnrolmentToDeletion(t *testing.T) {
	const badNode = "02:b1:11:e7:02:04"
	s := newServer(t, tenancysim.Rack{Shape: "BareMetal", Nodes: 8}, tenancysim.Rack{Shape: "GPU", Nodes: 4})
	s.Break(badNode, "disk says "+markup)
	p := webtest.Open(t, s)
	p.SignIn("wrong")
	p.Sees("#problem", "token")
	p.SignIn(tenancytest.Token)

	p.Press("Enrol the new nodes")
	p.Sees("dialog", "Every disk of 12 nodes")
	p.Press("Enrol and wipe")
	p.Sees("#quarantine", "disk says "+markup)

	p.Fill("upload-tenant", "acme")
	p.Fill("upload-name", "lab")
	upload(p, "small.tf", `"BareMetal"`, fmt.Sprintf("%q", markup), "storage_gb = 32", "storage_gb = 33")
	p.Sees("#verdict", "The file has 2 faults")
	p.Sees(`#source li[value="13"]`, "Error at 13:3: cw_bare_metal_node.compute.shape: \"<img src=x")
	p.Sees(`#source li[value="45"]`, "storage_gb = 33\n\nError at 45:3")
	upload(p, "small.tf", "count = 4", "count = 9")
	p.Sees("#verdict", "9 needed, 8 free")

	s.Hold(true)
	s.Break("lab", "no lease for "+markup)
	p.Fill("upload-vars", "gpu_nodes=3")
	upload(p, "mixed.tf")
	p.Sees("dialog", "There is no tenant acme yet")
	p.Sees("dialog", "6 BareMetal, 3 GPU")
	p.Press("Create")
	p.Sees("#tenancies", "provisioning")
	s.Hold(false)
	p.Sees("#tenancies", "no lease for "+markup)
	s.Break("lab", "")
	p.Press("Retry lab")
	p.Sees("#tenancies", "ssh -p 2201 research@gateway.example.org")
	admin[any](s, client.To(wire.EditTenancy, "lab").With(wire.TenancyFields{Description: new(markup)}))
	p.Sees("#tenancies", markup)
	require.Equal(t, "billet 1", webtest.Evaluate[string](p, "`${document.title} ${document.images.length}`"))

	p.Do(chromedp.Focus(chromedp.CSS("#map canvas")), chromedp.KeyEvent(kb.ArrowRight))
	p.Sees("#node", "02:b1:11:e7:01:02 · BareMetal · lab · leased")

	p.Fill("upload-vars", "gpu_nodes=2")
	upload(p, "mixed.tf")
	p.Sees("dialog", "Every disk of 3 nodes will be erased: 02:b1:11:e7:01:05")
	p.Press("Shrink and wipe")
	p.Sees("#tenancies", "4 BareMetal, 2 GPU")

	p.Press("Delete lab")
	p.Press("Cancel")
	p.Press("Delete lab")
	p.Sees("dialog", "Every disk of 6 nodes")
	require.Equal(t, wire.Ready, admin[wire.Tenancy](s, client.To(wire.GetTenancy, "lab")).Status)
	p.Press("Delete and wipe")
	p.Sees("#tenancies", "None.")
	s.Break(badNode, "")
	p.Press("Retry " + badNode)
	p.Press("Retry and wipe")
	p.Sees("#totals", "Available\n12")
}

func TestEachKindOfTokenGetsItsOwnPage(t *testing.T) {
	s := newServer(t, tenancysim.Rack{Shape: "BareMetal", Nodes: 128}, tenancysim.Rack{Shape: "GPU", Nodes: 40})
	s.Break("02:b1:11:e7:01:4b", "nvme1n1 still has data after the erase")
	s.Enrolled()
	lease(s, "acme", "genomics", "Sequence alignment", map[string]int{"BareMetal": 30, "GPU": 4})
	lease(s, "borealis", "weather", "", map[string]int{"BareMetal": 36})
	lease(s, "cygnus", "training", "", map[string]int{"BareMetal": 16, "GPU": 16})
	s.Hold(true)
	lease(s, "acme", "folding", "", map[string]int{"BareMetal": 12, "GPU": 8})
	p := webtest.Open(t, s)

	p.SignIn(admin[string](s, client.To(wire.NewTenantToken, "acme")))
	p.Sees("#tenancies", "genomics")
	require.NotRegexp(t, "weather|Delete|Quarantine", webtest.Evaluate[string](p, "document.body.innerText"))
	p.Press("Sign out")

	p.SignIn(admin[string](s, client.To(wire.NewTenancyToken, "weather")))
	p.Sees("#map", "BareMetal 36 nodes")
	p.Fill("ask-count", "34\r")
	p.Sees("#asked", "Sent")
	p.Press("Sign out")

	p.SignIn(tenancytest.Token)
	p.Sees("#requests", "BareMetal: 36 → 34")
	p.Picture("pool", "body")
	p.Press("Approve the request of weather for 34 BareMetal")
	p.Sees("dialog", "Every disk of 2 nodes")
	p.Press("Shrink and wipe")
	p.Sees("#tenancies", "34 BareMetal")

	p.Fill("upload-tenant", "acme")
	p.Fill("upload-name", "lab")
	upload(p, "small.tf", `"BareMetal"`, `"Baremetal"`, "storage_gb = 32", "storage_gb = 33")
	p.Sees("#verdict", "2 faults")
	p.Picture("faults", "#upload")

	unlabelled := "[...document.querySelectorAll('input, select, textarea, button, canvas, progress')]" +
		".filter((e) => !(e.ariaLabel || e.ariaHidden || e.labels?.length || e.textContent)).map((e) => e.outerHTML)"
	require.Empty(t, webtest.Evaluate[[]string](p, "%s", unlabelled))
	p.Do(chromedp.EmulateViewport(390, 800))
	p.Until("document.documentElement.scrollWidth <= 390")
	p.Picture("phone", "body")
}

// canned shows the page to the superadministrator of an API that gives fixed replies.
func canned(t *testing.T, tenancies map[string]wire.Tenancy, pool []wire.Group, requests ...wire.Request) webtest.Page {
	replies := map[string]any{
		"whoami": wire.Token{Kind: wire.AdminToken}, "site": wire.Site{}, "requests": append([]wire.Request{}, requests...), "tenancies": tenancies, "pool": pool,
	}
	p := webtest.Open(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(wire.Reply[any]{Success: true, Data: replies[filepath.Base(r.URL.Path)]})
	}))
	p.SignIn("any")
	return p
}

// The real server refuses most of these names, but the page does not rely on that.
func TestEveryNameStaysText(t *testing.T) {
	marked := func(field string) string { return field + markup }
	p := canned(t, map[string]wire.Tenancy{
		"a": {Name: marked("name"), Tenant: marked("tenant"), Status: wire.Provisioning, Step: marked("step"), Counts: map[string]int{marked("shape"): 1}},
		"b": {Name: "b", Status: wire.Ready, Login: &wire.Login{User: marked("user"), Host: marked("host"), Port: 22}},
	}, []wire.Group{{Tenancy: marked("name"), State: wire.NodeLeased, Shape: marked("shape"), MACs: []string{"02:00:00:00:00:01"}}},
		wire.Request{Tenancy: marked("name"), Shape: marked("shape"), Wipe: []string{marked("mac")}})
	for _, field := range []string{"name", "tenant", "step", "shape", "user", "host"} {
		p.Sees("#tenancies", marked(field))
	}
	p.Sees("#map", marked("shape"))
	p.Press("Approve the request of " + marked("name") + " for 0 " + marked("shape"))
	p.Sees("dialog", marked("mac"))
	require.Equal(t, "billet 1", webtest.Evaluate[string](p, "`${document.title} ${document.images.length}`"))
}

// The API is canned, because building 2,000 tenancies is the benchmarks' job.
func TestTheMapOfALargePool(t *testing.T) {
	tenancies, pool := map[string]wire.Tenancy{}, []wire.Group{}
	for i := range 2000 {
		name := fmt.Sprint("t", i)
		tenancies[name] = wire.Tenancy{UID: name, Name: name, Tenant: "acme", Status: wire.Ready, Counts: map[string]int{"CPU": 10}}
		pool = append(pool, wire.Group{Tenancy: name, State: wire.NodeLeased, Shape: "CPU"})
		for n := range 10 {
			pool[i].MACs = append(pool[i].MACs, fmt.Sprintf("02:00:00:%02x:%02x:%02x", i>>8, i&0xff, n))
		}
	}
	p := canned(t, tenancies, pool)
	p.Sees("#map", "20,000 nodes")
	p.Sees("#more", "And 1,950 more.")
	require.Less(t, webtest.Evaluate[int](p, "document.querySelectorAll('*').length"), 1000)
	require.Less(t, webtest.Evaluate[int](p, "document.querySelector('#map canvas').height"), 500)
	p.Picture("large", "body")

	const opacity = "document.querySelector('#map canvas').getContext('2d').getImageData(1, 1, 1, 1).data[3]"
	p.Until("%s === 255", opacity)
	p.Fill("filter", "t1999")
	p.Until("document.querySelectorAll('tbody tr').length === 1 && %s < 100", opacity)
}
