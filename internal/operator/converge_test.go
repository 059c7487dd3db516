package operator_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/operator"
	"github.com/billet/billet/internal/operator/kubetest"
)

func (w *widgets) lifeCycle(t *testing.T) {
	object := w.make(t, "life", `size: 1, label: one, polls: 2, writeConnectionSecretToRef: {name: life}`)
	status := object.Ready()
	require.Equal(t, &operator.Claim{Key: "a/life", Where: "main", Identity: `{"name":"life"}`, Needs: []string{"Widget/a/"}}, status.Claim)
	require.Nil(t, status.Plan)
	require.Equal(t, map[string]string{"label": "one"}, status.Outputs)
	require.Equal(t, status.Outputs, w.cluster.Secret(t, "default", "life"))
	require.Regexp(t, `life +True +Ready +UP +a/life`, w.cluster.Kubectl(t, "", "get", "widget", "life"))

	object.Edit(`spec: {size: 2, polls: 0}`).Ready()
	w.outside(t, "life", `size: 9, label: one`)
	kubetest.Eventually(t, func(t *assert.CollectT) { w.wrote(t, "life", "create", "update", "update", "update") })

	object.Delete().Gone()
	w.wrote(t, "life", "create", "update", "update", "update", "delete")
	require.Nil(t, w.cluster.Secret(t, "default", "life"))
	kubetest.Eventually(t, func(c *assert.CollectT) {
		events := w.cluster.Kubectl(t, "", "get", "events", "--field-selector=involvedObject.name=life")
		for _, reason := range []string{"Creating", "Ready", "Updating", "Deleting"} {
			require.Contains(c, events, reason)
		}
	})
}

func (w *widgets) approval(t *testing.T) {
	object := w.make(t, "approval", `size: 2, writeConnectionSecretToRef: {name: approval}`)
	object.Ready()
	status := object.Edit(`spec: {size: 4, label: new}`).Stalled("NeedsDisruption", "label", "allow-disruption=2")
	require.Equal(t, &operator.PendingPlan{Action: "update", Where: "main", Changes: []operator.PendingChange{
		{Path: "label", To: "new", Effect: "disruptive"}, {Path: "size", From: "2", To: "4"},
	}}, status.Plan)
	follow(t, w.cluster, status)
	object.Ready()
	require.Equal(t, "new", w.cluster.Secret(t, "default", "approval")["label"])

	// Neither an approval of another generation nor one of a disruption allows a replacement.
	object.Edit(`{metadata: {annotations: {billet.dev/allow-replace: "2", billet.dev/allow-disruption: "3"}}, spec: {shape: square}}`)
	status = object.Stalled("NeedsReplacement", "shape", "allow-replace=3")
	require.Equal(t, []string{"its data"}, status.Plan.Losses)
	w.wrote(t, "approval", "create", "update")
	follow(t, w.cluster, status)
	object.Ready()
	w.wrote(t, "approval", "create", "update", "replace")

	// The annotation is still there, but it has been used.
	w.outside(t, "approval", `size: 4, label: new`)
	follow(t, w.cluster, object.Stalled("NeedsReplacement", "allow-replace=3-2"))
	object.Ready()
	w.wrote(t, "approval", "create", "update", "replace", "replace", "replace")
}

func (w *widgets) planOnly(t *testing.T) {
	object := w.handle(t, "default", "preview", `size: 1`)
	object.SetAnnotations(map[string]string{"billet.dev/planonly": "true"})
	object.Create().Stalled("InvalidSpec", "unknown annotation billet.dev/planonly")
	object.Edit(`metadata: {annotations: {billet.dev/planonly: null, billet.dev/plan-only: "please"}}`).Stalled("InvalidSpec", "true or false")
	status := object.Annotate(operator.PlanOnly, "Yes").Stalled("PlanOnly")
	require.Equal(t, "create", status.Plan.Action)
	require.Nil(t, status.Claim)
	w.wrote(t, "preview")

	object.Annotate(operator.PlanOnly, "false").Ready()
	status = object.Annotate(operator.PlanOnly, "true").Delete().Stalled("PlanOnly")
	require.Equal(t, "delete", status.Plan.Action)
	w.wrote(t, "preview", "create")
	object.Annotate(operator.PlanOnly, "false").Gone()
	w.wrote(t, "preview", "create", "delete")
}

func (w *widgets) adoption(t *testing.T) {
	w.outside(t, "found", `size: 1`)
	object := w.make(t, "found", `size: 3`)
	require.Empty(t, object.Stalled("NeedsAdoption").Outputs)
	object.Delete().Gone()
	w.wrote(t, "found", "create")

	object = w.make(t, "found", `size: 3`)
	follow(t, w.cluster, object.Stalled("NeedsAdoption"))
	object.Ready()
	object.Delete().Gone()
	w.wrote(t, "found", "create", "update", "delete")
}

func (w *widgets) failedLaunch(t *testing.T) {
	object := w.make(t, "doomed", `size: 1, label: doomed`)
	object.Stalled("Failed", "its bootstrap failed", operator.Retry)
	retried := func(value string) {
		object.Annotate(operator.Retry, value)
		kubetest.Eventually(t, func(t *assert.CollectT) {
			require.NoError(t, object.Refresh())
			require.Equal(t, value, object.Status().Spent.Retry)
		})
		object.Stalled("Failed")
	}
	retried("monday")
	w.wrote(t, "doomed", "create", "create")
	object.Edit(`spec: {label: mended}`).Ready()
	w.wrote(t, "doomed", "create", "create", "create")
}

// A create that keeps failing gives the object no right to what someone else then makes.
func (w *widgets) failingCreate(t *testing.T) {
	object := w.make(t, "failing", `size: 1, fault: write`)
	kubetest.Eventually(t, func(t *assert.CollectT) {
		require.NoError(t, object.Refresh())
		require.True(t, object.Status().Claim != nil && object.Status().Claim.Doubtful)
	})
	object.Annotate(operator.PlanOnly, "true").Stalled("PlanOnly")
	w.outside(t, "failing", `size: 1`)
	object.Annotate(operator.PlanOnly, "false").Stalled("NeedsAdoption")
	object.Delete().Stalled("NeedsAdoption", "deleteResource: false")
	object.Edit(`spec: {deleteResource: false}`).Gone()
	w.wrote(t, "failing", "create")
}

func (w *widgets) identityEdit(t *testing.T) {
	object := w.make(t, "mover", `size: 1`)
	object.Ready()
	object.Edit(`spec: {zone: b}`).Stalled("IdentityChanged", "b/mover", "a/mover (main) would be deleted")
	object.Edit(`spec: {zone: null}`).Ready()
	w.wrote(t, "mover", "create")

	follow(t, w.cluster, object.Edit(`spec: {zone: b}`).Stalled("IdentityChanged"))
	require.Equal(t, "b/mover", object.Ready().Claim.Key)
	follow(t, w.cluster, object.Edit(`spec: {zone: c, deleteResource: false}`).Stalled("IdentityChanged", "left as it is"))
	object.Ready()

	// Deletion goes by the claim, and leaves alone what the spec has come to name.
	object.Edit(`spec: {zone: b, deleteResource: true}`).Stalled("NeedsAdoption")
	object.Delete().Gone()
	w.wrote(t, "mover", "create", "delete", "create b", "create c", "delete c")
}

func (w *widgets) accountEdit(t *testing.T) {
	credentials := w.cluster.Make(t, kubetest.SecretManifest("team", "roamer", `WIDGET_TOKEN: first.one`))
	object := w.handle(t, "team", "roamer", `size: 1, credentialsSecretRef: {name: roamer}`).Create()
	object.Ready()
	credentials.Edit(`stringData: {WIDGET_TOKEN: second.one}`)
	require.Equal(t, "first", object.Stalled("NeedsAdoption", "(second)").Claim.Where)
	object.Delete().Gone()
	require.Equal(t, "first.one", w.access("roamer").Getenv("WIDGET_TOKEN"))
}

func (w *widgets) invalidSpec(t *testing.T) {
	never := w.make(t, "never", `size: 1, shape: square`)
	never.Stalled("InvalidSpec", "size: must be even")
	never.Delete().Gone()

	object := w.make(t, "spoilt", `size: 1`)
	object.Ready()
	object.Edit(`spec: {name: "", shape: square, password: {env: HOME}}`).Stalled("InvalidSpec", "must be even", "use secretKeyRef")
	object.Delete().Gone()
	w.wrote(t, "spoilt", "create", "delete")
}

// `kubectl replace` drops finalizers.
func (w *widgets) lostFinalizer(t *testing.T) {
	object := w.make(t, "replaced", `size: 1`)
	object.Ready()
	w.cluster.Kubectl(t, toJSON(t, w.handle(t, "default", "replaced", `size: 2, shape: square`).Object), "replace", "-f", "-")
	object.Stalled("NeedsReplacement")
	object.Delete().Gone()
	w.wrote(t, "replaced", "create", "delete")
}

func (w *widgets) unseen(t *testing.T) {
	object := w.make(t, "shy", `size: 1`)
	kubetest.Eventually(t, func(c *assert.CollectT) {
		events := w.cluster.Kubectl(t, "", "get", "events", "--field-selector=involvedObject.name=shy")
		require.Contains(c, events, "Absent")
	})
	require.NoError(t, object.Refresh())
	if ready := object.Status().Conditions[0]; ready.Reason == "Absent" {
		require.EqualValues(t, "False", ready.Status)
	}
	object.Annotate("look", "again").Ready()
	w.wrote(t, "shy", "create")
}

func (w *widgets) keep(t *testing.T) {
	object := w.make(t, "kept", `size: 1, deleteResource: false, writeConnectionSecretToRef: {name: kept}`)
	object.Ready()
	object.Delete().Gone()
	w.wrote(t, "kept", "create")
	require.Nil(t, w.cluster.Secret(t, "default", "kept"))
}

func (w *widgets) force(t *testing.T) {
	object := w.make(t, "protected", `size: 1`)
	object.Ready()
	object.Delete().Stalled("Refused", "it is protected")
	object.Edit(`spec: {forceDelete: true}`).Gone()
	w.wrote(t, "protected", "create")
}

func (w *widgets) dependents(t *testing.T) {
	w.cluster.Make(t, kubetest.SecretManifest("team", "child", `WIDGET_TOKEN: main.team`))
	parent, child := w.make(t, "parent", `size: 2`), w.handle(t, "team", "child", `size: 1, parent: parent, credentialsSecretRef: {name: child}`).Create()
	parent.Ready()
	child.Ready()
	parent.Annotate(operator.AllowReplace, "2").Edit(`spec: {shape: square}`).Stalled("InUse", "Widget/team/child")
	parent.Delete().Stalled("InUse", "Widget/team/child")
	w.wrote(t, "parent", "create")
	child.Delete().Gone()
	parent.Gone()
	w.wrote(t, "parent", "create", "delete")
}

// Of objects that are made at once and name one thing, one gets it, whatever the others' annotations.
func (w *widgets) rivals(t *testing.T) {
	var rivals []*kubetest.Object
	for _, namespace := range []string{"team", "other"} {
		w.cluster.Make(t, kubetest.SecretManifest(namespace, "rival", `WIDGET_TOKEN: main.rival`))
		for i := range 3 {
			rival := w.handle(t, namespace, fmt.Sprint("rival", i), `name: prize, size: 1, credentialsSecretRef: {name: rival}`)
			rival.SetAnnotations(map[string]string{operator.Adopt: "true"})
			rivals = append(rivals, rival)
		}
	}
	for _, rival := range rivals {
		rival.Create()
	}
	var winners []*kubetest.Object
	for _, rival := range rivals {
		kubetest.Eventually(t, func(t *assert.CollectT) {
			require.NoError(t, rival.Refresh())
			require.NotEmpty(t, rival.Status().Conditions)
		})
		if rival.Status().Claim != nil {
			winners = append(winners, rival)
			continue
		}
		rival.Stalled("ClaimedByAnother", "a/prize (main) belongs to Widget/")
		rival.Delete().Gone()
	}
	require.Len(t, winners, 1)
	winners[0].Ready()
	w.wrote(t, "prize", "create")
}

func (w *widgets) restart(t *testing.T, first kubetest.Running, options operator.Options) {
	resting, doomed := w.make(t, "resting", `size: 1, writeConnectionSecretToRef: {name: resting}`), w.make(t, "dead", `size: 1, label: doomed`)
	credentials := w.cluster.Make(t, kubetest.SecretManifest("team", "lost", `WIDGET_TOKEN: main.lost`))
	orphan := w.handle(t, "team", "orphan", `size: 1, credentialsSecretRef: {name: lost}`).Create()
	resting.Ready()
	orphan.Ready()
	doomed.Stalled("Failed")
	slow := w.make(t, "slow", `size: 1, polls: 4`)
	slow.Await(operator.Reconciling, "Creating", "STARTING")
	first.Stop()

	w.cluster.Handle(t, kubetest.SecretManifest("default", "resting", "")).Delete()
	credentials.Delete()
	orphan.Delete()
	rival := w.make(t, "latecomer", `name: resting, size: 1`).Annotate(operator.Adopt, "true")
	second := w.cluster.RunOperator(t, options)
	slow.Ready()
	rival.Stalled("ClaimedByAnother", "Widget/default/resting")
	kubetest.Eventually(t, func(c *assert.CollectT) { require.NotNil(c, w.cluster.Secret(t, "default", "resting")) })
	orphan.Stalled("NoCredentials", "team/lost does not exist")
	w.cluster.Make(t, kubetest.SecretManifest("team", "lost", `WIDGET_TOKEN: another.account`))
	orphan.Annotate("look", "now").Stalled("ClaimUnreachable", "now lead to another")
	orphan.Edit(`spec: {deleteResource: false}`).Gone()
	for _, name := range []string{"slow", "resting", "dead", "orphan"} {
		w.wrote(t, name, "create")
	}

	t.Run("at rest it writes nothing", func(t *testing.T) {
		awaitChecks(t, second.Endpoints, 20)
		kubernetes, service := second.Writes(t), w.Writes()
		require.Positive(t, kubernetes)
		awaitChecks(t, second.Endpoints, 30)
		require.Equal(t, kubernetes, second.Writes(t))
		require.Equal(t, service, w.Writes())
		require.Positive(t, second.Metric(t, "billet_objects", "Widget", "Stalled"))
	})
	t.Run("checks that hang do not hold up work", func(t *testing.T) {
		w.jam.Store(true)
		kubetest.Eventually(t, func(t *assert.CollectT) { require.EqualValues(t, 2, w.jammed.Load()) })
		w.make(t, "urgent", `size: 1`).Ready()
		resting.Edit(`spec: {size: 2}`).Ready()
		require.EqualValues(t, 2, w.jammed.Load())
	})
}
