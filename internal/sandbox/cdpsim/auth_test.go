package cdpsim_test

import (
	"crypto"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/sandbox/cdpsim"
	"github.com/billet/billet/internal/sandbox/standin"
	"github.com/billet/billet/internal/testkit"
)

func TestTheVerifierAcceptsWhatTheCDPCLISigned(t *testing.T) {
	data, err := os.ReadFile(testkit.Shared(t, "cdp", "signing-vectors.json"))
	require.NoError(t, err)
	var file struct{ Vectors []map[string]string }
	require.NoError(t, json.Unmarshal(data, &file))
	require.NotEmpty(t, file.Vectors)
	for _, vector := range file.Vectors {
		synctest.Test(t, func(t *testing.T) {
			block, _ := pem.Decode([]byte(vector["public_key"]))
			key, err := x509.ParsePKIXPublicKey(block.Bytes)
			require.NoError(t, err)
			sim := cdpsim.New(new(standin.Store))
			sim.Keys = map[string]crypto.PublicKey{vector["access_key_id"]: key}
			accepted := func(path string) bool {
				request, reply := httptest.NewRequest(vector["method"], path, strings.NewReader("{}")), httptest.NewRecorder()
				request.Header = http.Header{"Content-Type": {vector["content_type"]}, "X-Altus-Date": {vector["date"]}, "X-Altus-Auth": {vector["x_altus_auth"]}}
				sim.ServeHTTP(reply, request)
				return reply.Code != http.StatusUnauthorized
			}
			signed, err := http.ParseTime(vector["date"])
			require.NoError(t, err)
			time.Sleep(time.Until(signed))
			require.True(t, accepted(vector["path"]), vector["name"])
			require.False(t, accepted(vector["path"]+"x"), vector["name"])
			time.Sleep(time.Hour)
			require.False(t, accepted(vector["path"]), vector["name"])
		})
	}
}
