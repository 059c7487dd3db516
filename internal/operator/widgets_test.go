package operator_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/engine/enginetest"
	"github.com/billet/billet/internal/operator"
	"github.com/billet/billet/internal/operator/definitions"
	"github.com/billet/billet/internal/operator/kubetest"
)

// widgets is the engine's test kind with credentials, and a cluster to run it in. A token's text
// before any dot is its account, a widget labelled "doomed" dies at launch, and one named "shy" is not seen as soon as it is made.
type widgets struct {
	*enginetest.Widgets
	cluster *kubetest.Cluster
	kind    *engine.Definition
	// accesses has the last engine.Access used for each name.
	accesses sync.Map
	// jam makes checks hang, as at a rate limit, and jammed counts those that do.
	jam    atomic.Bool
	jammed atomic.Int32
}

func (w *widgets) Info() engine.Info {
	info := w.Widgets.Info()
	info.Variables, info.Endpoints = []string{"WIDGET_TOKEN", "WIDGET_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"}, []string{"WIDGET_URL"}
	return info
}

func (w *widgets) Connect(access engine.Access) engine.Client[enginetest.Spec] {
	return widgetClient{w, access}
}

type widgetClient struct {
	*widgets
	access engine.Access
}

type widget = engine.Resource[enginetest.Spec]

func (c widgetClient) Plan(ctx context.Context, r widget, options engine.Options) (*engine.Plan, error) {
	if c.access.Routine && c.jam.Load() {
		c.jammed.Add(1)
		<-ctx.Done()
	}
	if token := c.access.Getenv("WIDGET_TOKEN"); strings.HasSuffix(token, "expired") {
		return nil, fmt.Errorf("the token %s has expired", token)
	}
	plan, err := c.Widgets.Plan(ctx, r, options)
	if err != nil {
		return nil, err
	}
	if doom(&plan.State); plan.State.Phase == engine.Failed && options.RetryFailed {
		// Planning a replacement makes the service write it anew.
		plan, _ = c.Widgets.Plan(ctx, r, engine.Options{Replace: true})
		plan.Action, plan.Changes = engine.Create, nil
		doom(&plan.State)
	}
	observe := plan.Observe
	plan.Observe = func(ctx context.Context) (engine.State, error) {
		state, err := observe(ctx)
		if doom(&state); r.Name == "shy" {
			state = engine.State{Phase: engine.Absent}
		}
		return state, err
	}
	return c.placed(r, plan), nil
}

func doom(state *engine.State) {
	if state.Outputs["label"] == "doomed" {
		state.Phase, state.Status, state.Reason = engine.Failed, "DEAD", "its bootstrap failed"
	}
}

func (c widgetClient) PlanDelete(ctx context.Context, r widget) (*engine.Plan, error) {
	plan, err := c.Widgets.PlanDelete(ctx, r)
	if r.Name == "protected" {
		plan.Refuse("it is protected")
	}
	return c.placed(r, plan), err
}

func (c widgetClient) placed(r widget, plan *engine.Plan) *engine.Plan {
	c.accesses.Store(r.Spec.Name, c.access)
	plan.Where, _, _ = strings.Cut(c.access.Getenv("WIDGET_TOKEN"), ".")
	return plan
}

func (w *widgets) access(name string) engine.Access {
	access, _ := w.accesses.Load(name)
	return access.(engine.Access)
}

func (w *widgets) handle(t *testing.T, namespace, name, spec string) *kubetest.Object {
	return w.cluster.Handle(t, fmt.Sprintf(`{apiVersion: billet.dev/v1, kind: Widget, metadata: {namespace: %s, name: %s}, spec: {%s}}`, namespace, name, spec))
}

// make creates a widget in the trusted namespace.
func (w *widgets) make(t *testing.T, name, spec string) *kubetest.Object {
	return w.handle(t, "default", name, spec).Create()
}

// outside changes a widget behind the operator's back.
func (w *widgets) outside(t *testing.T, name, spec string) {
	documents, _ := document.Parse("", []byte("{"+spec+"}"))
	target, faults := w.kind.Decode(engine.Meta{Name: name}, documents[0], engine.DecodeOptions{})
	require.NoError(t, faults.Err())
	targets := []*engine.Target{target}
	run := engine.New(engine.Access{Isolated: true}).Plan(t.Context(), targets, engine.Consent{Replace: targets, OnlyIfNeeded: true, Disruption: true})
	require.NoError(t, run.Apply(t.Context(), engine.ApplyOptions{}))
}

// wrote asserts all that was ever written to the widgets of one name.
func (w *widgets) wrote(t require.TestingT, name string, want ...string) {
	var writes []string
	for _, write := range w.Writes() {
		if rest, found := strings.CutSuffix(write, "/"+name); found {
			writes = append(writes, strings.TrimSuffix(rest, " a"))
		}
	}
	require.Equal(t, want, writes)
}

func testWidgets(t *testing.T, cluster *kubetest.Cluster) {
	service, _ := enginetest.New()
	w := &widgets{Widgets: service, cluster: cluster}
	w.kind = engine.Define[enginetest.Spec](w)
	cluster.Make(t, toJSON(t, definitions.CRD(w.kind)))
	cluster.Kubectl(t, "", "create", "clusterrole", "widgets", "--verb=get,list,watch,patch,update", "--resource=widgets,widgets/status")
	cluster.Kubectl(t, "", "create", "clusterrolebinding", "widgets", "--clusterrole=widgets", "--serviceaccount="+kubetest.Namespace+":billet-operator")
	options := operator.Options{Kinds: engine.Kinds{w.kind}, Access: engine.Access{Vars: map[string]string{"WIDGET_TOKEN": "main.operator", "WIDGET_URL": "https://widgets.invalid"}}}

	first := cluster.RunOperator(t, options)
	together(t, map[string]func(*testing.T){
		"life cycle": w.lifeCycle, "approval": w.approval, "plan only": w.planOnly, "adoption": w.adoption,
		"failed launch": w.failedLaunch, "failing create": w.failingCreate, "identity edit": w.identityEdit, "account edit": w.accountEdit,
		"invalid spec": w.invalidSpec, "keep": w.keep, "force": w.force, "dependents": w.dependents, "rivals": w.rivals,
		"connection secret": w.connectionSecret, "confinement": w.confinement, "providers": w.providers, "secrets": w.secrets,
		"lost finalizer": w.lostFinalizer, "unseen": w.unseen,
	})
	require.Contains(t, first.Log(), "(secret)")
	require.NotContains(t, first.Log(), marker)
	t.Run("restart", func(t *testing.T) { w.restart(t, first, options) })
}
