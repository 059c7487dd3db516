package server_test

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/daemon"
	"github.com/billet/billet/internal/server/database"
	"github.com/billet/billet/internal/server/servertest"
	"github.com/billet/billet/internal/tenancy/wire"
	"github.com/billet/billet/internal/testkit"
)

// run is for a command that ends by itself.
func run(t testing.TB, args ...string) (status int, output string) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var both bytes.Buffer
	status = daemon.Main(ctx, args, &both, &both)
	return status, both.String()
}

func get(t testing.TB, c servertest.Client, path string) []byte {
	body, err := c.As("").Get(path)
	require.NoError(t, err)
	return body
}

// The first shell block of the page starts the server, and the others call it.
func TestTheDocumentedCommands(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "curl")
	page, err := os.ReadFile(testkit.Root(t, "docs", "server.md"))
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	dir, address := t.TempDir(), testkit.FreeAddress(t)
	require.NoError(t, os.Symlink(testkit.Root(t, "examples"), filepath.Join(dir, "examples")))
	path := "PATH=" + filepath.Dir(servertest.Binary(t)) + ":" + os.Getenv("PATH")
	shell := func(script string) *exec.Cmd {
		command := exec.Command(testkit.Program(t, "bash"), "-ec", strings.ReplaceAll(script, "127.0.0.1:8080", address))
		command.Dir, command.Env = dir, []string{path}
		return command
	}
	testkit.Serve(t, shell("exec "+strings.TrimSpace(blocks[0][1])+" --listen "+address), address)
	client := servertest.NewClient("http://"+address, "")
	get(t, client, "/healthz")

	var script strings.Builder
	for _, block := range blocks[1:] {
		script.WriteString(block[1])
	}
	output, err := shell(script.String()).CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.NotContains(t, string(output), `"success":false`)
	require.Contains(t, string(output), `"status":"ready"`)
	require.Contains(t, string(output), `{"power":"off"}`)
	for _, private := range []string{"billet.db", "billet.db.secrets/admin-token", "billet.backup", "restored.db"} {
		info, err := os.Stat(filepath.Join(dir, private))
		require.NoError(t, err)
		require.Equal(t, os.FileMode(0o600), info.Mode(), private)
	}
	token, err := os.ReadFile(filepath.Join(dir, "billet.db.secrets", "admin-token"))
	require.NoError(t, err)
	require.Equal(t, counts{wire.NodeAvailable: 48}, client.As(strings.TrimSpace(string(token))).Settle(t))
	require.Contains(t, string(get(t, client, "/")), "<html")
}

func TestAStartThatCannotWorkIsRefusedAndLeavesNoDatabase(t *testing.T) {
	t.Parallel()
	site, db := servertest.Site(t, 1, 0), newSQLite(t)
	for args, reason := range map[string]string{
		"":                                   "--driver sim",
		"--driver simulated":                 `takes only "sim"`,
		"--sim-delay 1s":                     "needs --driver sim",
		"--driver sim --tls-cert a":          "tls-key",
		"--driver sim --site nowhere":        "mtconfig.json",
		"--driver sim --listen 127.0.0.1":    "missing port",
		"--driver sim --db password=hunter2": "must be a path",
		"--driver sim --db postgres:/u:hunter2@127.0.0.1/d":                       "must be a path",
		"--driver sim --db mysql://u:hunter2@127.0.0.1/d":                         "must be a path",
		"--driver sim --db postgres://u:hunter2%zz@127.0.0.1/d":                   "percent-encoded",
		"--driver sim --db postgres://u:hunter2@" + testkit.FreeAddress(t) + "/d": "cannot open the database",
	} {
		status, output := run(t, append([]string{"--site", site, "--db", db, "--listen", "127.0.0.1:0"}, strings.Fields(args)...)...)
		require.Equal(t, 1, status)
		require.Contains(t, output, reason)
		require.NotContains(t, output, "hunter2")
	}
	status, _ := run(t, "backup", "--db", db, db+".backup")
	require.Equal(t, 1, status)
	require.NoFileExists(t, db)
}

func TestASQLiteFileHasOneServer(t *testing.T) {
	t.Parallel()
	site, db := servertest.Site(t, 1, 0), newSQLite(t)
	servertest.Start(t, site, db)
	status, output := run(t, "--site", site, "--db", db, "--driver", "sim", "--listen", "127.0.0.1:0")
	require.Equal(t, 1, status)
	require.Contains(t, output, "another billet-server is using")
}

func TestADatabaseFromALaterReleaseIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := newSetup(t, db, 1, 0).start(t)
		_, err := r.manager.DB.SQL.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)")
		require.NoError(t, err)
		r.stop()
		status, output := run(t, "--site", r.site, "--db", db, "--driver", "sim", "--listen", "127.0.0.1:0")
		require.Equal(t, 1, status)
		require.Contains(t, output, "from a later billet-server")
	})
}

func TestAnotherProgramsFileGainsNoTables(t *testing.T) {
	t.Parallel()
	path := newSQLite(t)
	db, err := database.Connect(database.Address(path))
	require.NoError(t, err)
	defer db.Close()
	_, err = db.SQL.Exec("CREATE TABLE invoices (id INTEGER)")
	require.NoError(t, err)
	status, output := run(t, "--site", servertest.Site(t, 1, 0), "--db", path, "--driver", "sim", "--listen", "127.0.0.1:0")
	require.Equal(t, 1, status)
	require.Contains(t, output, "tables that billet-server did not make")
	var tables int
	require.NoError(t, db.SQL.QueryRow("SELECT COUNT(*) FROM sqlite_schema").Scan(&tables))
	require.Equal(t, 1, tables)
}

func TestAnEmptyDatabaseHasNoBackup(t *testing.T) {
	onBoth(t, func(t *testing.T, address string) {
		db, err := database.Connect(database.Address(address))
		require.NoError(t, err)
		defer db.Close()
		require.ErrorContains(t, database.Backup(t.Context(), db, nil, io.Discard), "no server has ever used")
	})
}

func TestTLS(t *testing.T) {
	t.Parallel()
	donor := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	file, address := filepath.Join(t.TempDir(), "both.pem"), testkit.FreeAddress(t)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	require.NoError(t, os.WriteFile(file, both, 0o600))
	server := exec.Command(servertest.Binary(t), "--site", servertest.Site(t, 1, 0), "--driver", "sim", "--listen", address, "--tls-cert", file, "--tls-key", file)
	server.Env = []string{"BILLET_ADMIN_TOKEN=" + servertest.AdminToken + "\n", "BILLET_DB=" + newSQLite(t)}
	testkit.Serve(t, server, address)

	servertest.Data[wire.Token](t, servertest.Client{URL: "https://" + address, Token: servertest.AdminToken, HTTP: donor.Client()}.Call(wire.WhoAmI, nil))
	require.False(t, servertest.NewClient("http://"+address, servertest.AdminToken).Call(wire.WhoAmI, nil).Success)
	require.NoError(t, server.Process.Signal(syscall.SIGTERM))
	servertest.Until(t, "the server to stop", func() bool { return server.Process.Signal(syscall.Signal(0)) != nil })
}

// An independent library checks the document, and every route's real replies against it.
func TestOpenAPIAndMetrics(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t, servertest.Site(t, 8, 0), newSQLite(t))
	document, err := openapi3.NewLoader().LoadFromData(get(t, server.Client, "/openapi.json"))
	require.NoError(t, err)
	require.NoError(t, document.Validate(t.Context()))

	servertest.Data[string](t, server.Call(wire.CreateTenant, `{"name": "acme"}`))
	list, tokens := probes(t, server.Client)
	for _, p := range list {
		method, path := p.route.Split()
		route := &routers.Route{Spec: document, Path: path, Method: method, Operation: document.Paths.Value(path).GetOperation(method)}
		for _, token := range []string{tokens[3], tokens[0]} {
			reply := server.As(token).Call(p.route, p.body, p.values...)
			require.NoError(t, openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
				RequestValidationInput: &openapi3filter.RequestValidationInput{Request: &http.Request{Method: method}, Route: route},
				Status:                 reply.Status, Header: reply.Header, Body: io.NopCloser(bytes.NewReader(reply.Body)),
			}), p.route)
		}
	}

	server.Settle(t)
	metrics := string(get(t, server.Client, "/metrics"))
	require.Contains(t, metrics, `billet_nodes{shape="BareMetal",state="leased"} 4`)
	require.Contains(t, metrics, `billet_tenancies{status="ready"} 3`)
	require.Contains(t, metrics, `billet_request_duration_seconds_count{route="DELETE /tenancy/{tenancy}",status="403"} 1`)
	require.NotContains(t, metrics, "acme")
}
