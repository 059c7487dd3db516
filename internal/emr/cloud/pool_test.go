package cloud_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/engine"
)

// bodyKeeper answers at once, and holds on to the request's body as net/http's writer may.
type bodyKeeper struct{ body io.Reader }

func (k *bodyKeeper) RoundTrip(request *http.Request) (*http.Response, error) {
	k.body = request.Body
	return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody}, nil
}

func TestABodyEndsCleanlyAfterTheReply(t *testing.T) {
	keeper, vars := new(bodyKeeper), map[string]string{"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key", "AWS_ENDPOINT_URL": "https://aws.invalid"}
	session, err := new(cloud.Pool).Session(t.Context(), engine.Access{Isolated: true, Vars: vars, Transport: keeper}, "us-east-1")
	require.NoError(t, err)
	_, err = session.Account(t.Context())
	require.Error(t, err)
	_, err = io.Copy(io.Discard, keeper.body)
	require.NoError(t, err)
}
