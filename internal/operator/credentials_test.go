package operator_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/operator"
	"github.com/billet/billet/internal/operator/kubetest"
)

const (
	trustFlag = "--trusted-namespaces"
	marker    = "hunter2-marker"
)

func (w *widgets) connectionSecret(t *testing.T) {
	holds := func(namespace, name string, want map[string]string) {
		t.Helper()
		kubetest.Eventually(t, func(c *assert.CollectT) { require.Equal(c, want, w.cluster.Secret(t, namespace, name)) })
	}
	outputs, foreign := map[string]string{"label": "x"}, map[string]string{"mine": "precious"}
	w.cluster.Make(t, kubetest.SecretManifest("default", "foreign", `mine: precious`))
	object := w.make(t, "connected", `size: 1, label: x, writeConnectionSecretToRef: {name: foreign}`)
	object.Stalled("SecretNotOurs", "default/foreign")
	object.Edit(`spec: {writeConnectionSecretToRef: {name: Not_A_Name}}`).Stalled("InvalidSpec", "cannot name a Secret")
	w.wrote(t, "connected")

	object.Edit(`spec: {writeConnectionSecretToRef: {name: first}}`).Ready()
	first := w.cluster.Handle(t, kubetest.SecretManifest("default", "first", ""))
	first.Edit(`stringData: {label: tampered, extra: key}`)
	holds("default", "first", outputs)
	first.Delete()
	holds("default", "first", outputs)

	w.make(t, "copycat", `size: 1, writeConnectionSecretToRef: {name: first}`).Stalled("SecretNotOurs")
	w.handle(t, "default", "copycat", "").Delete().Gone()
	object.Edit(`spec: {writeConnectionSecretToRef: {name: second, namespace: other}}`).Ready()
	holds("default", "first", nil)
	holds("other", "second", outputs)

	object.Edit(`spec: {writeConnectionSecretToRef: {name: foreign, namespace: null}}`).Stalled("SecretNotOurs")
	object.Delete().Gone()
	holds("other", "second", nil)
	holds("default", "foreign", foreign)
}

func (w *widgets) confinement(t *testing.T) {
	object := w.handle(t, "team", "confined", `size: 1`).Create()
	object.Stalled("NotTrusted", trustFlag, "the operator's")
	object.Edit(`spec: {credentialsSecretRef: {name: confined}}`).Stalled("NoCredentials", "team/confined does not exist")
	credentials := w.cluster.Make(t, kubetest.SecretManifest("team", "confined", `token: misnamed`))
	object.Stalled("NoCredentials", "none of the keys WIDGET_TOKEN")
	credentials.Edit(`stringData: {WIDGET_TOKEN: "team.token\n", WIDGET_URL: "https://elsewhere.invalid", AWS_PROFILE: admin}`)
	object.Stalled("NotTrusted", trustFlag, "WIDGET_URL")
	object.Edit(`spec: {writeConnectionSecretToRef: {name: planted, namespace: other}}`).Stalled("NotTrusted", trustFlag, "other/planted")
	w.wrote(t, "confined")

	credentials.Edit(`data: {WIDGET_URL: null}`)
	object.Edit(`spec: {writeConnectionSecretToRef: null}`).Ready()
	access := w.access("confined")
	require.True(t, access.Isolated)
	require.Equal(t, map[string]string{"WIDGET_TOKEN": "team.token", "WIDGET_URL": "https://widgets.invalid"}, access.Vars)

	// The Secret goes first, as it may in `kubectl delete -f`.
	credentials.Delete()
	object.Delete().Gone()
	w.wrote(t, "confined", "create", "delete")

	// Even where an endpoint may be chosen, the operator's own token does not go to it.
	w.cluster.Make(t, kubetest.SecretManifest("default", "redirect", `WIDGET_URL: "https://elsewhere.invalid"`))
	w.make(t, "redirected", `size: 1, credentialsSecretRef: {name: redirect}`).Ready()
	require.Equal(t, "https://elsewhere.invalid", w.access("redirected").Getenv("WIDGET_URL"))
	require.Empty(t, w.access("redirected").Getenv("WIDGET_TOKEN"))
}

func (w *widgets) providers(t *testing.T) {
	keys := func(id string) string {
		return `credentials: "awsAccessKeyID: ` + id + `\r\nawsSecretAccessKey: 0123\r\n"`
	}
	w.cluster.Make(t, `{apiVersion: v1, kind: Namespace, metadata: {name: vela-team}}`)
	w.cluster.Make(t, kubetest.SecretManifest("vela-system", "platform", keys("PLATFORM")))
	w.cluster.Make(t, kubetest.ProviderManifest("vela-system", "platform", "vela-system", "platform"))
	w.make(t, "provided", `size: 1, providerRef: {name: platform, namespace: vela-system}`).Ready()
	require.Equal(t, "PLATFORM", w.access("provided").Getenv("AWS_ACCESS_KEY_ID"))
	require.Equal(t, "0123", w.access("provided").Getenv("AWS_SECRET_ACCESS_KEY"))
	w.make(t, "unprovided", `size: 1, providerRef: {name: missing}`).Stalled("NoCredentials", "default/missing does not exist")

	object := w.handle(t, "vela-team", "tenant", `size: 1, providerRef: {name: platform, namespace: vela-system}`).Create()
	object.Stalled("NotTrusted", trustFlag, "Provider vela-system/platform")
	own := w.cluster.Make(t, kubetest.ProviderManifest("vela-team", "aws", "vela-system", "platform"))
	object.Edit(`spec: {providerRef: null}`).Stalled("NotTrusted", trustFlag, "Secret vela-system/platform")

	credentials := w.cluster.Make(t, kubetest.SecretManifest("vela-team", "platform", `credentials: "{`+marker+`"`))
	own.Edit(`spec: {credentials: {secretRef: {namespace: vela-team}}}`)
	require.NotContains(t, toJSON(t, object.Stalled("NoCredentials", "awsAccessKeyID")), marker)
	credentials.Edit(`stringData: {` + keys("TEAM") + `}`)
	object.Ready()
	require.Equal(t, "TEAM", w.access("tenant").Getenv("AWS_ACCESS_KEY_ID"))
}

func (w *widgets) secrets(t *testing.T) {
	w.cluster.Make(t, kubetest.SecretManifest("default", "marked", `password: `+marker+`, WIDGET_TOKEN: `+marker+`.expired`))
	for name, spec := range map[string]string{
		"inline":   `fault: write, password: ` + marker,
		"referred": `fault: write, password: {secretKeyRef: {name: marked, key: password}}`,
		"expired":  `credentialsSecretRef: {name: marked}`,
	} {
		object := w.make(t, name, `size: 1, `+spec)
		require.NotContains(t, toJSON(t, object.Await(operator.Reconciling, "Retrying", "(secret)")), marker)
		kubetest.Eventually(t, func(c *assert.CollectT) {
			events := w.cluster.Kubectl(t, "", "get", "events", "-o=json", "--field-selector=involvedObject.name="+name)
			require.Contains(c, events, "(secret)")
			require.NotContains(c, events, marker)
		})
		object.Delete().Gone()
	}
	object := w.make(t, "nosy", `size: 1, password: {file: /etc/hostname}`)
	object.Stalled("InvalidSpec", "neither its own environment nor its files")
}
