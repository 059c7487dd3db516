package operator_test

import (
	"bytes"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/emr"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/operator"
	"github.com/billet/billet/internal/operator/kubetest"
)

// disguise swaps billet's name for another on the wire, so that what is built through it has none of billet's tags.
type disguise struct{ next http.RoundTripper }

func (d disguise) RoundTrip(request *http.Request) (*http.Response, error) {
	swap := func(body io.Reader, from, to string) io.ReadCloser {
		text, _ := io.ReadAll(body)
		return io.NopCloser(bytes.NewReader(bytes.ReplaceAll(text, []byte(from), []byte(to))))
	}
	request = request.Clone(request.Context())
	request.Body = swap(request.Body, "billet", "legacy")
	response, err := d.next.RoundTrip(request)
	if err == nil {
		response.Body = swap(response.Body, "legacy", "billet")
	}
	return response, err
}

// migration is the operator's part of the move from terraform-controller that docs/kubernetes.md describes.
func (s *services) migration(t *testing.T) {
	object := example(t, s.cluster, "emr.yaml", "veteran", `create_vpc_endpoint_s3: false`)
	spec, err := document.FromValue(object.Object["spec"])
	require.NoError(t, err)
	target, faults := emr.Kinds()[0].Decode(engine.Meta{Name: "veteran"}, spec, engine.DecodeOptions{})
	require.NoError(t, faults.Err())
	access := s.Access()
	access.Transport = disguise{access.Transport}
	built := engine.New(access).Plan(t.Context(), []*engine.Target{target}, engine.Consent{})
	require.NoError(t, built.Apply(t.Context(), engine.ApplyOptions{}))
	oldSecret := s.cluster.Make(t, kubetest.SecretManifest("team", "veteran", `cluster_id: old`))

	object.Override(`deleteResource: false`)
	object.Create().Stalled("SecretNotOurs")
	oldSecret.Delete()
	status := object.Stalled("NeedsAdoption")
	require.Equal(t, "update", status.Plan.Action)
	require.Nil(t, status.Claim)
	follow(t, s.cluster, status)
	object.Ready()
	require.Equal(t, built.Items[0].State.Outputs, s.cluster.Secret(t, "team", "veteran"))
	object.Edit(`{metadata: {annotations: {` + operator.Adopt + `: null}}, spec: {deleteResource: null}}`).Ready()
	require.Equal(t, []string{"WAITING"}, s.launches("veteran"))
	object.Delete().Gone()
	// The other tool's own record is all that is left.
	require.Len(t, having(s.inventory(), "veteran"), 1)
	require.NoError(t, engine.New(access).PlanDelete(t.Context(), []*engine.Target{target}).Apply(t.Context(), engine.ApplyOptions{}))
}
