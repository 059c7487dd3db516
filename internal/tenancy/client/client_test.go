package client_test

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/sandbox/standin"
	"github.com/billet/billet/internal/tenancy/client"
	"github.com/billet/billet/internal/tenancy/wire"
)

func connect(server string, handler http.HandlerFunc) *client.Client {
	vars := map[string]string{client.ServerVariable: server, client.TokenVariable: "secret\n"}
	return client.New(engine.Access{Isolated: true, Vars: vars}, standin.Transport{Handler: handler})
}

func TestAServerHasOneSpelling(t *testing.T) {
	for typed, want := range map[string]string{
		"127.0.0.1:8080":                        "http://127.0.0.1:8080",
		"[::1]:8080":                            "http://[::1]:8080",
		"billet.invalid:8443":                   "https://billet.invalid:8443",
		" HTTPS://Billet.invalid/pool/api/v1/ ": "https://billet.invalid/pool",
	} {
		require.Equal(t, want, connect(typed, nil).Server)
	}
}

func TestWhatIsTriedAgain(t *testing.T) {
	for _, c := range []struct {
		route         wire.Route
		status, calls int
	}{
		{wire.GetSite, http.StatusServiceUnavailable, 5},
		{wire.GetSite, http.StatusNotFound, 1},
		{wire.GetSite, http.StatusFound, 1},
		{wire.GetSite, http.StatusOK, 1},
		{wire.NewAdminToken, http.StatusServiceUnavailable, 1},
		{wire.NewAdminToken, http.StatusTooManyRequests, 5},
	} {
		synctest.Test(t, func(t *testing.T) {
			calls := 0
			err := connect("billet.invalid", func(w http.ResponseWriter, r *http.Request) {
				calls++
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(c.status)
				fmt.Fprintf(w, `{"reason": %q}`, r.Header.Get("Authorization"))
			}).Do(t.Context(), client.To(c.route))
			require.Equal(t, c.status, client.Status(err))
			require.Equal(t, c.calls, calls, c)
			require.False(t, client.IsGone(err))
			require.NotContains(t, err.Error(), "secret")
		})
	}
}
