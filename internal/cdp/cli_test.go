package cdp_test

import (
	"bytes"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/sandbox/cdpsim"
	"github.com/billet/billet/internal/sandbox/standin"
	"github.com/billet/billet/internal/testkit"
)

// shell runs the real binary in an empty home folder.
type shell struct {
	*testing.T
	binary string
	vars   map[string]string
}

func newShell(t *testing.T, endpoint string) shell {
	s := shell{t, testkit.Build(t, "billet"), cdpsim.Vars(endpoint)}
	s.vars["HOME"] = t.TempDir()
	return s
}

func (s shell) billet(input, args string) (string, error) {
	command := exec.CommandContext(s.Context(), s.binary, strings.Fields(args)...)
	command.Env, command.Stdin = testkit.Environ(s.vars), strings.NewReader(input)
	output, err := command.CombinedOutput()
	return string(output), err
}

func (s shell) must(input, args string) string {
	s.Helper()
	output, err := s.billet(input, args)
	require.NoError(s, err, output)
	return output
}

func quickSim() *cdpsim.Sim {
	sim := cdpsim.New(new(standin.Store))
	sim.Pace = time.Nanosecond
	return sim
}

func TestFlagsStandInForASpec(t *testing.T) {
	sim := quickSim()
	var bodies sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies.Store(filepath.Base(r.URL.Path), r.Header.Get("Authorization")+string(body))
		r.Body = io.NopCloser(bytes.NewReader(body))
		sim.ServeHTTP(w, r)
	}))
	defer server.Close()
	s := newShell(t, server.URL)
	s.vars["CDP_SHARED_CREDENTIALS_FILE"] = filepath.Join(s.vars["HOME"], "credentials")
	require.NoError(t, os.WriteFile(s.vars["CDP_SHARED_CREDENTIALS_FILE"], []byte("[ops]\ncdp_access_token = "+cdpsim.Token), 0o600))
	s.must(example(t, "aws"), "apply --yes -f -")
	require.Contains(t, s.must("", "export env/analytics-aws --profile ops --cdp-region eu-1"), "profile: ops")
	for _, step := range [][3]string{
		{"stop env/analytics-aws --profile ops", "stopEnvironment", cdpsim.Token},
		{"start env/analytics-aws --no-datahubs", "startEnvironment", `"withDatahubStart":false`},
		{"destroy ml/research --keep-storage --force", "deleteWorkspace", `"force":true,"removeStorage":false`},
		{"destroy env/analytics-aws --cascade", "deleteEnvironment", `"cascading":true`},
	} {
		s.must("", step[0]+" --yes")
		sent, _ := bodies.Load(step[1])
		require.Contains(t, sent, step[2])
	}
	require.Empty(t, sim.Inventory())
}

func TestPrivateEndpoint(t *testing.T) {
	server := httptest.NewUnstartedServer(quickSim())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	s := newShell(t, server.URL)
	s.must(environment(onAWS, "verify_endpoint_tls: false"), "apply --yes -f -")

	output, err := s.billet(workspace("tls: false"), "apply --yes -f -")
	require.Error(t, err, "a workspace's tls must not weaken the check")
	require.Regexp(t, "certificate.*set CDP_CA_BUNDLE", output)

	s.vars["CDP_CA_BUNDLE"] = "~/ca.pem"
	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	require.NoError(t, os.WriteFile(filepath.Join(s.vars["HOME"], "ca.pem"), bundle, 0o600))
	s.must(workspace("tls: false"), "apply --yes -f -")
	require.Contains(t, s.must("", "export ml/lab"), "tls: false")
}

func TestProxy(t *testing.T) {
	proxy := httptest.NewServer(quickSim())
	defer proxy.Close()
	s := newShell(t, "http://cdp.invalid")
	s.vars["HTTP_PROXY"], s.vars["NO_PROXY"], s.vars["no_proxy"] = proxy.URL, "", ""
	require.Contains(t, s.must(environment(onAWS), "apply --yes -f -"), "cdp.invalid")
}
