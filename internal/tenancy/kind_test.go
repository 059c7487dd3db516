package tenancy_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/sandbox/tenancysim"
	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/tenancy"
	"github.com/billet/billet/internal/tenancy/client"
	"github.com/billet/billet/internal/tenancy/tenancytest"
	"github.com/billet/billet/internal/tenancy/wire"
)

const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"

// world is a server with 8 CPU and 2 GPU nodes, on a clock that costs nothing to wait on.
type world struct {
	*testing.T
	*tenancytest.Server
	kind   *engine.Definition
	access engine.Access
	// intercept, if set, sees each request with its number, and a function that serves it.
	intercept func(n int, request *http.Request, serve func() (*http.Response, error)) (*http.Response, error)
	calls     atomic.Int32
}

func inWorld(t *testing.T, test func(w *world)) {
	synctest.Test(t, func(t *testing.T) {
		at := tenancysim.NewSite(tenancysim.Rack{Shape: "CPU", Nodes: 8}, tenancysim.Rack{Shape: "GPU", Nodes: 2})
		w := &world{T: t, Server: tenancytest.New(t, at).Enrolled(), kind: tenancy.Kinds()[0]}
		w.access = w.Access(tenancytest.Token)
		w.access.Transport = w
		test(w)
	})
}

func (w *world) RoundTrip(request *http.Request) (*http.Response, error) {
	serve := func() (*http.Response, error) { return w.Access("").Transport.RoundTrip(request) }
	if n := int(w.calls.Add(1)); w.intercept != nil {
		return w.intercept(n, request, serve)
	}
	return serve()
}

// target is lab, with three CPU nodes, but for the YAML keys in changes.
func (w *world) target(changes string) *engine.Target {
	documents, faults := document.Parse("spec", fmt.Appendf(nil,
		"{name: lab, tenant: acme, user: root, pub_key: %s, nodes: [{shape: CPU, count: 3}]}\n---\n{%s}", key, changes))
	require.Empty(w, faults)
	spec := documents[0]
	for _, entry := range documents[len(documents)-1].Entries {
		spec = spec.With(entry.Key, entry.Value)
	}
	target, faults := w.kind.Decode(engine.Meta{Name: spec.TextOf("name")}, spec, engine.DecodeOptions{})
	require.NoError(w, faults.Err())
	return target
}

func (w *world) plan(changes string, consent engine.Consent) *engine.Run {
	return engine.New(w.access).Plan(w.Context(), []*engine.Target{w.target(changes)}, consent)
}

func (w *world) replacing(changes string) *engine.Run {
	targets := []*engine.Target{w.target(changes)}
	return engine.New(w.access).Plan(w.Context(), targets, engine.Consent{Replace: targets, OnlyIfNeeded: true})
}

func (w *world) deleting(changes string) *engine.Run {
	return engine.New(w.access).PlanDelete(w.Context(), []*engine.Target{w.target(changes)})
}

func (w *world) try(run *engine.Run) error { return run.Apply(w.Context(), engine.ApplyOptions{}) }

// apply also requires that a second plan be empty.
func (w *world) apply(changes string) *engine.Item {
	run := w.plan(changes, engine.Consent{Disruption: true, RetryFailed: true})
	require.NoError(w, w.try(run))
	again := w.plan(changes, engine.Consent{RetryFailed: true})
	require.NoError(w, again.Err())
	require.False(w, again.Changes())
	require.Empty(w, again.Items[0].Plan.Steps)
	return run.Items[0]
}

func (w *world) live() wire.Tenancy {
	return tenancytest.Call[wire.Tenancy](w.Server, tenancytest.Token, client.To(wire.GetTenancy, "lab"))
}

func (w *world) free() int {
	shapes := tenancytest.Call[wire.Site](w.Server, tenancytest.Token, client.To(wire.GetSite)).Shapes
	return shapes["CPU"][wire.NodeAvailable] + shapes["GPU"][wire.NodeAvailable]
}

func TestLifeCycle(t *testing.T) {
	inWorld(t, func(w *world) {
		created := w.apply("")
		require.Equal(w, engine.Create, created.Plan.Action)
		require.Equal(w, engine.Absent, created.Plan.State.Phase)
		require.Contains(w, created.Plan.Notes[0], "no tenant acme yet")
		require.Equal(w, "ssh -p 2201 root@gateway.example.org", created.State.Outputs["ssh"])
		require.Equal(w, "ready", created.State.Document["status"])
		for _, output := range w.kind.Outputs {
			require.Contains(w, created.State.Outputs, output.Name)
		}

		grown := w.apply("description: A lab, nodes: [{shape: CPU, count: 2}, {shape: GPU}, {shape: CPU, count: 2}]")
		require.Equal(w, []engine.Change{
			{Path: "description", From: "", To: "A lab"}, {Path: "nodes[CPU].count", From: 3, To: 4}, {Path: "nodes[GPU].count", From: 0, To: 1},
		}, grown.Plan.Changes)
		require.Equal(w, created.State.Outputs["uid"], grown.State.Outputs["uid"])

		exported, _, err := engine.New(w.access).Export(w.Context(), w.kind, "lab")
		require.NoError(w, err)
		require.Equal(w, "A lab", exported.Manifest().Get("spec").TextOf("description"))
		require.False(w, engine.New(w.access).Plan(w.Context(), []*engine.Target{exported}, engine.Consent{}).Changes())

		gone := w.deleting("")
		require.Contains(w, gone.Items[0].Plan.Losses[1], "(4 CPU, 1 GPU)")
		require.NoError(w, w.try(gone))
		require.Equal(w, engine.Absent, gone.Items[0].State.Phase)
		require.Equal(w, 10, w.free())
		require.False(w, w.deleting("").Changes())
		_, _, err = engine.New(w.access).Export(w.Context(), w.kind, "lab")
		require.ErrorIs(w, err, engine.ErrNotFound)
	})
}

func TestShrinkingWipesOnlyTheNodesThatThePlanNamed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("")
		const smaller = "nodes: [{shape: CPU, count: 1}]"
		before := w.live().Nodes
		unasked := w.plan(smaller, engine.Consent{})
		require.ErrorContains(w, w.try(unasked), "disruptive")
		require.Equal(w, []string{"the nodes that will be wiped (2 CPU): " + before[1].MAC + ", " + before[2].MAC}, unasked.Items[0].Plan.Losses)

		stale := w.plan(smaller, engine.Consent{Disruption: true})
		w.apply("nodes: [{shape: CPU, count: 4}]")
		require.ErrorContains(w, w.try(stale), "plan again")
		require.Len(w, w.live().Nodes, 4)

		w.apply(smaller)
		require.Equal(w, before[:1], w.live().Nodes)
	})
}

func TestRefusalsComeBeforeAnyWrite(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("protected: true")
		before := w.live()
		const vms = "vms: [{role: head, vcpus: 9, ram_gb: 8, storage_gb: 128}, {role: login, vcpus: 4, ram_gb: 8, storage_gb: 128}, " +
			"{role: slurm, vcpus: 4, ram_gb: 8, storage_gb: 64}, {role: gateway, vcpus: 2, ram_gb: 4, storage_gb: 32}, {role: sensu, vcpus: 2, ram_gb: 4, storage_gb: 64}]"
		for want, run := range map[string]*engine.Run{
			`shape "GPU": 3 needed, 2 free`:   w.plan("name: other, nodes: [{shape: GPU, count: 3}]", engine.Consent{}),
			`did you mean "GPU"?`:             w.plan("name: other, nodes: [{shape: gpu}]", engine.Consent{}),
			"must be 4 for the role head":     w.plan(vms, engine.Consent{}),
			"taken by a tenancy of acme":      w.plan("tenant: rival", engine.Consent{}),
			"protected from deletion":         w.replacing("user: admin"),
			"billet tenancy unprotect lab":    w.deleting(""),
			"belongs to the tenant acme, not": w.deleting("tenant: rival"),
		} {
			require.NoError(w, run.Err())
			require.False(w, run.Gate(), want)
			require.ErrorContains(w, w.try(run), want)
		}
		require.Equal(w, before, w.live())
		require.Equal(w, 7, w.free())
	})
}

func TestWhatTheHardwareWouldRefuseCostsNoTenancy(t *testing.T) {
	inWorld(t, func(w *world) {
		const tooMany = "nodes: [{shape: CPU, count: 8}, {shape: GPU, count: 2}]"
		w.Rule = func(tenancy driver.Tenancy) error {
			switch {
			case tenancy.User == "slurm":
				return errors.New("slurm is a system account")
			case len(tenancy.Nodes) > 9:
				return errors.New("a tenancy has at most 9 nodes")
			}
			return nil
		}
		w.apply("")
		before := w.live()
		for run, want := range map[*engine.Run]string{
			w.replacing("user: slurm"):                           "system account",
			w.plan("name: other, user: slurm", engine.Consent{}): "system account",
			w.replacing("user: ada, " + tooMany):                 "at most 9 nodes",
			w.plan(tooMany, engine.Consent{}):                    "at most 9 nodes",
		} {
			require.False(w, run.Gate(), want)
			require.ErrorContains(w, w.try(run), want)
		}
		spec := strings.Replace(string(before.Spec), `"count":3}`, `"count":8},{"shape":"GPU","count":2}`, 1)
		unplanned := client.To(wire.UpdateTenancy, "lab").With(wire.Change{Spec: []byte(spec)})
		require.ErrorContains(w, client.New(w.access, nil).Do(w.Context(), unplanned), "at most 9 nodes")
		require.Equal(w, before, w.live())
	})
}

func TestANewUserNeedsAReplacementButANewCommentDoesNot(t *testing.T) {
	inWorld(t, func(w *world) {
		const all = "nodes: [{shape: CPU, count: 8}]"
		w.apply("description: A lab")
		uid := w.live().UID
		require.Contains(w, w.apply(all + ", pub_key: " + key + " laptop").Plan.Notes[0], "only in its comment")
		require.ErrorContains(w, w.try(w.plan(all+", user: admin", engine.Consent{})), "changing user needs a replacement")
		require.Equal(w, uid, w.live().UID)
		require.NoError(w, w.try(w.replacing(all+", user: admin")))
		require.NotEqual(w, uid, w.live().UID)
		require.Equal(w, "admin", w.live().Login.User)
		require.Equal(w, "A lab", w.live().Description)
	})
}

func TestAFailedBuildKeepsItsReasonAndIsRetriedOnlyIfAsked(t *testing.T) {
	inWorld(t, func(w *world) {
		w.Break("lab", "no DHCP offer")
		require.ErrorContains(w, w.try(w.plan("", engine.Consent{})), "it failed: no DHCP offer")
		w.Break("lab", "")
		unasked := w.plan("", engine.Consent{})
		require.Equal(w, engine.Failed, unasked.Items[0].State.Phase)
		require.ErrorContains(w, w.try(unasked), "no DHCP offer")
		require.Equal(w, engine.Ready, w.apply("").State.Phase)
	})
}

func TestApplyWaitsForWorkUnderWay(t *testing.T) {
	inWorld(t, func(w *world) {
		later := func() { time.AfterFunc(time.Minute, func() { w.Hold(false) }) }
		w.Hold(true)
		require.NoError(w, w.plan("", engine.Consent{}).Apply(w.Context(), engine.ApplyOptions{Mode: engine.NoWait}))
		later()
		require.Equal(w, engine.None, w.apply("").Plan.Action)

		uid := w.live().UID
		w.Hold(true)
		require.NoError(w, w.deleting("").Apply(w.Context(), engine.ApplyOptions{Mode: engine.NoWait}))
		later()
		require.Equal(w, engine.Create, w.apply("").Plan.Action)
		require.NotEqual(w, uid, w.live().UID)
	})
}

func TestApplyWaitsForNodesThatAreBeingWiped(t *testing.T) {
	inWorld(t, func(w *world) {
		const gpu, gpus = "02:b1:11:e7:02:01", "nodes: [{shape: GPU, count: 2}]"
		w.apply(gpus)
		w.Break(gpu, "bad disk")
		require.NoError(w, w.try(w.deleting("")))
		require.ErrorContains(w, w.try(w.plan(gpus, engine.Consent{})), "2 needed, 1 free")

		w.Break(gpu, "")
		w.Hold(true)
		tenancytest.Call[[]string](w.Server, tenancytest.Token, client.To(wire.RetryNodes).With(wire.Nodes{All: true}))
		time.AfterFunc(time.Hour, func() { w.Hold(false) })
		require.Contains(w, w.apply(gpus).Plan.Notes[0], "1 being wiped; it will wait")
	})
}

func TestADeleteSparesANewTenancyOfTheSameName(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("")
		stale := w.deleting("")
		require.NoError(w, w.try(w.deleting("")))
		w.apply("")
		require.NoError(w, w.try(stale))
		require.Equal(w, wire.Ready, w.live().Status)
	})
}

// Each call in turn loses its reply after taking effect. Then either the run goes on, or it is
// refused all further calls, as if it had been killed, and is run again.
func TestEveryCallMayBeTheLast(t *testing.T) {
	const shrunk = "user: admin, nodes: [{shape: CPU}, {shape: GPU}]"
	stages := []func(*world) *engine.Run{
		func(w *world) *engine.Run { return w.plan("", engine.Consent{}) },
		func(w *world) *engine.Run { return w.replacing("user: admin") },
		func(w *world) *engine.Run { return w.plan(shrunk, engine.Consent{Disruption: true}) },
		func(w *world) *engine.Run { return w.deleting("") },
	}
	for _, killed := range []bool{false, true} {
		for cut, reached := 1, true; reached; cut++ {
			reached = false
			inWorld(t, func(w *world) {
				for i, stage := range stages {
					w.calls.Store(0)
					w.intercept = func(n int, _ *http.Request, serve func() (*http.Response, error)) (*http.Response, error) {
						if n < cut || (n > cut && !killed) {
							return serve()
						}
						if n == cut {
							_, _ = serve()
							reached = true
						}
						return nil, errors.New("connection reset")
					}
					err := w.try(stage(w))
					if w.intercept = nil; killed {
						err = w.try(stage(w))
					}
					require.NoError(w, err, "stage %d, call %d", i, cut)
					require.False(w, stage(w).Changes())
					require.Equal(w, []int{7, 7, 8, 10}[i], w.free())
				}
				made := 0
				for _, entry := range tenancytest.Call[[]wire.Entry](w.Server, tenancytest.Token, client.To(wire.ListAudit)) {
					made += strings.Count(entry.Action, "tenancy.create")
				}
				require.Equal(w, 2, made)
			})
		}
	}
}

func TestAppliesAtOnceMakeOneTenancy(t *testing.T) {
	inWorld(t, func(w *world) {
		other := w.plan("nodes: [{shape: GPU}]", engine.Consent{})
		runs, failures := []*engine.Run{w.plan("", engine.Consent{}), w.plan("", engine.Consent{}), w.plan("", engine.Consent{})}, make([]error, 3)
		var group sync.WaitGroup
		for i, run := range runs {
			group.Go(func() { failures[i] = w.try(run) })
		}
		group.Wait()
		require.NoError(w, errors.Join(failures...))
		require.ErrorContains(w, w.try(other), "already exists")
		require.Equal(w, 7, w.free())
	})
}

func TestARunWithNothingToDoTakesOneCall(t *testing.T) {
	inWorld(t, func(w *world) {
		var targets []*engine.Target
		for i := range 8 {
			targets = append(targets, w.target(fmt.Sprintf("name: lab%d, nodes: [{shape: CPU}]", i)))
		}
		require.NoError(w, w.try(engine.New(w.access).Plan(w.Context(), targets, engine.Consent{})))
		require.EqualValues(w, 2+3*len(targets), w.calls.Load(), "a listing and the tenant, then a preview, a create and a read of each")
		w.access.Vars[client.TokenVariable] = tenancytest.Call[string](w.Server, tenancytest.Token, client.To(wire.NewTenantToken, "acme"))
		for _, some := range [][]*engine.Target{targets[:1], targets} {
			w.calls.Store(0)
			run := engine.New(w.access).Plan(w.Context(), some, engine.Consent{})
			require.NoError(w, w.try(run))
			require.False(w, run.Changes())
			require.EqualValues(w, 1, w.calls.Load())
		}
	})
}

func TestAFailedReadIsNeverAbsence(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("")
		var debug strings.Builder
		w.access.Debug = &debug
		for _, c := range []struct{ variable, value, want string }{
			{client.TokenVariable, "a-wrong-token", "check BILLET_TOKEN"},
			{client.TokenVariable, "", "set BILLET_TOKEN"},
			{client.ServerVariable, "https://billet.invalid/elsewhere", ""},
			{client.ServerVariable, "https://me:a-wrong-token@billet.invalid", "with no user"},
			{client.ServerVariable, "", engine.ErrNotConfigured.Error()},
		} {
			w.access.Vars = w.Access(tenancytest.Token).Vars
			w.access.Vars[c.variable] = c.value
			err := w.deleting("").Err()
			require.ErrorContains(w, err, c.want)
			require.NotContains(w, err.Error(), "a-wrong-token")
			require.Equal(w, c.value == "" && c.variable == client.ServerVariable, errors.Is(err, engine.ErrNotConfigured))
		}
		require.Contains(w, debug.String(), "GET /api/v1/tenancy/lab: 401")
		require.NotContains(w, debug.String(), "token")
	})
}
