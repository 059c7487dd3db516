package ansible

import (
	"encoding/json"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/ansible/ansibletest"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/kinds"
	"github.com/billet/billet/internal/testkit"
)

func onEachAnsible(t *testing.T, test func(*testing.T, *ansibletest.Control)) {
	t.Run("newest", func(t *testing.T) { test(t, ansibletest.Newest(t)) })
	t.Run("oldest", func(t *testing.T) { test(t, ansibletest.Oldest(t)) })
}

func TestPlaybookFeatures(t *testing.T) {
	onEachAnsible(t, func(t *testing.T, control *ansibletest.Control) {
		mock := startMock(t, nil)
		control.With(map[string]string{"TEST_KEY": signingKey, "TEST_ENDPOINT": mock.url + "/features"}).Install(t, "--as-cloudera")
		output := control.Run(t, "ansible-playbook", "-vvvv", "--vault-password-file", control.Write(t, "vault", "test"),
			testkit.Root(t, "internal", "ansible", "testdata", "features.yml"))

		require.Regexp(t, `\n-\s+"?credential"?: "?first`, output)
		require.Contains(t, output, "AnsiballZ___billet", "nothing was shipped")
		require.NotContains(t, output, "HIDDEN")
		require.NotRegexp(t, `\[(DEPRECATION )?WARNING\]`, output)

		_, writes := mock.seen("features")
		require.Len(t, writes, 5)
		for _, create := range writes[3:] {
			require.Equal(t, "MARKER-password", create.Body["existingDatabaseConfig"].(map[string]any)["existingDatabasePassword"])
		}
		// At this verbosity Ansible prints every command line too.
		require.NotContains(t, output, "MARKER")
		requireNoFileHas(t, control.Home, "MARKER")
	})
}

func requireNoFileHas(t *testing.T, root, text string) {
	require.NoError(t, filepath.WalkDir(root, func(name string, entry fs.DirEntry, _ error) error {
		// The wrapper of a background task may still be tidying up, so files may vanish.
		if data, err := os.ReadFile(name); err == nil && !strings.HasSuffix(entry.Name(), "__billet") {
			require.False(t, strings.Contains(string(data), text), name)
		}
		return nil
	}))
}

// referenceExamples returns the tasks printed on a page of upstream's manual.
func referenceExamples(t *testing.T, module string) string {
	page, err := os.ReadFile(testkit.Shared(t, "reference", "ansible-"+module+".txt"))
	require.NoError(t, err)
	_, examples, _ := strings.Cut(string(page), "\nExamples\n")
	examples, _, _ = strings.Cut(examples, "\nReturn Values\n")
	return strings.Replace(examples, "\n  cloudera.cloud.", "\n- cloudera.cloud.", 1)
}

func TestUpstreamsExamplesRunUnedited(t *testing.T) {
	control := withProfile(t, ansibletest.Newest(t)).Install(t, "--as-cloudera")
	var scene json.RawMessage
	for _, c := range recordings(t) {
		if c.Name == "env-example-3-change-credential" {
			scene = c.Given
		}
	}
	mock := startMock(t, map[string]json.RawMessage{"env": scene, "other": scene})
	examples, faults := document.Parse("", []byte(referenceExamples(t, "env")+referenceExamples(t, "ml")))
	require.Empty(t, faults)
	var tasks []map[string]any
	require.NoError(t, json.Unmarshal([]byte(examples[0].JSON()), &tasks))
	for i, task := range tasks {
		// The first two examples each create example-environment, differently.
		task["environment"] = mock.endpoint(map[bool]string{true: "other", false: "env"}[i == 0])
	}
	for i, got := range play(t, control, tasks) {
		require.True(t, got.Changed && !got.Failed, "example %d: %s", i+1, got.Msg)
	}
	var operations []string
	_, writes := mock.seen("env")
	for _, write := range writes {
		operations = append(operations, path.Base(write.Path))
	}
	require.Equal(t, []string{
		"createAWSEnvironment", "changeEnvironmentCredential", "stopEnvironment", "startEnvironment", "deleteEnvironment",
		"createWorkspace", "createWorkspace", "deleteWorkspace",
	}, operations)
}

func TestWorkspaceTLSLeavesCertificateChecksOn(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		http.Error(w, `{"code": "PERMISSION_DENIED", "message": "reached"}`, http.StatusForbidden)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	control := withProfile(t, ansibletest.Newest(t)).With(map[string]string{"CDP_ENDPOINT_URL": server.URL}).Install(t)
	var tasks []map[string]any
	for _, option := range []string{"tls", "enable_tls", "verify_endpoint_tls"} {
		tasks = append(tasks, map[string]any{"billet.cloud.ml": map[string]any{"name": "w", "env": "e", option: false}})
	}
	for i, got := range play(t, control, tasks) {
		require.Contains(t, got.Msg, []string{"certificate", "certificate", "reached"}[i])
	}
	require.EqualValues(t, 1, calls.Load())
}

// The examples that ansible-doc shows are run too, so this covers any kind that is added.
func TestEveryKindLivesAndDiesInTheSandbox(t *testing.T) {
	control := ansibletest.Newest(t).With(map[string]string{"BILLET_SANDBOX": "sandbox"}).Install(t)
	var tasks, deletions []map[string]any
	var wants, deletionWants []bool
	var listings []int
	for _, kind := range kinds.All() {
		m, info := module{kind: kind}, module{kind: kind, info: true}
		examples, faults := document.Parse("", []byte(m.examples()))
		require.Empty(t, faults)
		spec := examples[0].Items[0].Get(m.fullName())
		tasks = append(tasks, map[string]any{m.fullName(): spec, "check_mode": true}, map[string]any{m.fullName(): spec},
			map[string]any{m.fullName(): spec}, map[string]any{info.fullName(): map[string]any{}})
		wants, listings = append(wants, true, true, false, false), append(listings, len(tasks)-1)
		gone := spec.With("state", document.String(absent))
		deletions = append([]map[string]any{{m.fullName(): gone}, {m.fullName(): gone}}, deletions...)
		deletionWants = append(deletionWants, true, false)
	}
	tasks, wants = append(tasks, deletions...), append(wants, deletionWants...)
	replies := play(t, control, tasks)
	for i, got := range replies {
		require.False(t, got.Failed, got.Msg)
		require.Equal(t, wants[i], got.Changed, "%s", got.raw)
		require.Contains(t, got.get("sandbox"), filepath.Base(control.Home)+"/sandbox")
	}
	for i, kind := range kinds.All() {
		var found []map[string]any
		require.NoError(t, json.Unmarshal(replies[listings[i]].raw[module{kind: kind, info: true}.resultKey()], &found))
		require.Len(t, found, 1, kind.Name)
		require.NotEmpty(t, found[0], kind.Name)
	}
}

func TestTheWalkInTheDocsAndTheExamples(t *testing.T) {
	page, err := os.ReadFile(testkit.Root(t, "docs", "ansible.md"))
	require.NoError(t, err)
	_, script, _ := strings.Cut(string(page), "```sh\n")
	script, _, _ = strings.Cut(script, "```")
	control := ansibletest.Newest(t)
	shell := exec.CommandContext(t.Context(), "sh", "-ec", script+`
		billet get CDPEnvironment/analytics
		ansible-playbook examples/ansible/platform.yml
		billet get CDPEnvironment/analytics
		ansible-playbook examples/ansible/clusters.yml
		ansible-playbook examples/ansible/clusters.yml -e state=absent`)
	shell.Dir, shell.Env = testkit.Root(t), testkit.Environ(control.Vars, map[string]string{
		"TMPDIR": control.Home, "PATH": filepath.Dir(testkit.Build(t, "billet")) + string(os.PathListSeparator) + control.Vars["PATH"],
	})
	output, err := shell.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Equal(t, []string{"changed=2", "changed=1", "changed=1", "analytics: ENV_STOPPED", "changed=1", "analytics: AVAILABLE", "changed=2", "changed=2"},
		regexp.MustCompile(`changed=\d+|analytics: [A-Z_]+`).FindAllString(string(output), -1), "%s", output)
}
