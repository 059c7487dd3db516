package cdp_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/cdp"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/sandbox/cdpsim"
	"github.com/billet/billet/internal/testkit"
)

// recording is one run of cloudera.cloud 2.5.1 against mockcdp.py.
type recording struct {
	Name, Module string
	CheckMode    bool `json:"check_mode"`
	Given        json.RawMessage
	Params       object
	Requests     []call
	Result       struct{ Failed bool }
}

// departure is what billet does where it means to differ from a recording.
type departure struct {
	writes string
	fails  bool
}

// The mock answers 501 to every update but that of the credential, so those fail once they are sent.
func departures() map[string]departure {
	return map[string]departure{
		"env-azure-all": {writes: "createAzureEnvironment"}, "env-azure-inbound-cidr": {writes: "createAzureEnvironment"},
		"env-azure-network-cidr": {writes: "createAzureEnvironment"}, "env-azure-no-public-ip": {writes: "createAzureEnvironment"},
		"env-gcp-all": {writes: "createGCPEnvironment"}, "env-gcp-no-project": {writes: "createGCPEnvironment"},
		"env-gcp-freeipa-multiaz-only": {writes: "createGCPEnvironment"}, "env-aws-private-gateway-subnets": {writes: "createAWSEnvironment"},
		"env-aws-freeipa-multiaz-only": {writes: "createAWSEnvironment"}, "env-alias-proxy-config": {writes: "createAWSEnvironment"},
		"env-strict-create": {writes: "createAWSEnvironment"}, "env-documented-profile": {}, "env-documented-verify-endpoint-tls": {},
		"env-rerun-three-freeipa-nodes": {}, "env-rerun-freeipa-multiaz-only": {}, "env-rerun-key-id-and-text-returned": {},
		"env-rerun-before-freeipa-exists": {}, "env-drift-proxy-omitted": {}, "env-drift-credential-with-cloud": {writes: "changeEnvironmentCredential"},
		"env-drift-subnets": {"updateSubnet", true}, "env-drift-azure-subnets": {"updateSubnet", true}, "env-drift-tags-analytics": {"setTelemetryFeatures", true},
		"env-start-while-network-creating": {}, "env-stop-while-stopping": {}, "env-start-while-deleting": {fails: true}, "env-delete-while-deleting": {},

		"ml-example-2-k8s-request-as-printed": {writes: "createWorkspace"}, "ml-create-numeric-tag": {writes: "createWorkspace"},
		"ml-create-documented-maxinstance": {writes: "createWorkspace"}, "ml-drift-ip-addresses": {"modifyWorkspaceLoadBalancer", true},
		"ml-present-after-modify": {}, "ml-delete-by-crn": {writes: "deleteWorkspace"}, "ml-delete-provision-failed": {writes: "deleteWorkspace"},
		"ml-delete-suspended": {writes: "deleteWorkspace"}, "ml-delete-while-installing-nowait": {writes: "deleteWorkspace"},
		"ml-delete-describe-500": {fails: true},
	}
}

func TestRecordingsAgainstTheOutsideMock(t *testing.T) {
	data, err := os.ReadFile(testkit.Shared(t, "cdp", "cases.json"))
	require.NoError(t, err)
	var recordings []recording
	require.NoError(t, json.Unmarshal(data, &recordings))

	address, log, home := testkit.FreeAddress(t), filepath.Join(t.TempDir(), "log"), t.TempDir()
	_, port, _ := strings.Cut(address, ":")
	testkit.Serve(t, exec.Command(testkit.Program(t, "python3"), testkit.Shared(t, "cdp", "mockcdp.py"), port, log), address)
	access := engine.Access{Vars: cdpsim.Vars("http://" + address)}
	access.Vars["CDP_SHARED_CREDENTIALS_FILE"], access.Vars["CDP_CONFIG_FILE"] = filepath.Join(home, "credentials"), os.DevNull
	require.NoError(t, os.WriteFile(filepath.Join(home, "credentials"), []byte("[default]\ncdp_access_token = any\n"), 0o600))

	for _, r := range recordings {
		kind, err := cdp.Kinds().Lookup(r.Module[strings.LastIndex(r.Module, ".")+1:])
		if err != nil || r.CheckMode {
			continue // These belong to the Ansible front end.
		}
		t.Run(r.Name, func(t *testing.T) {
			reset, err := http.Post("http://"+address+"/_mock/reset", "application/json", bytes.NewReader(r.Given))
			require.NoError(t, err)
			reset.Body.Close()
			require.NoError(t, os.Truncate(log, 0))
			failure := replay(t, access, kind, r.Params)
			calls := logged(t, log)
			checkSwagger(t, calls)
			writes, names := writesOf(calls)
			if want, departs := departures()[r.Name]; departs {
				require.Equal(t, want, departure{strings.Join(names, " "), failure != nil}, failure)
				return
			}
			require.Equal(t, r.Result.Failed, failure != nil, failure)
			for _, request := range r.Requests {
				tags, _ := request.Body["tags"].([]any)
				slices.SortFunc(tags, func(a, b any) int { return strings.Compare(asJSON(a), asJSON(b)) })
			}
			require.Equal(t, append([]call(nil), r.Requests...), writes)
		})
	}
}

// replay does with a task's parameters what the Ansible front end does.
func replay(t *testing.T, access engine.Access, kind *engine.Definition, parameters object) error {
	absent := parameters["state"] == "absent"
	if delete(parameters, "debug"); absent || parameters["state"] == nil {
		parameters["state"] = "present"
	}
	parameters["delay"] = 0
	spec, _ := document.ParseJSON("", []byte(strings.Replace(asJSON(parameters), `"flag":true`, `"flag":"True"`, 1)))
	target, faults := kind.Decode(engine.Meta{}, spec, engine.DecodeOptions{ForDelete: absent})
	if faults.HasErrors() {
		return faults.Err()
	}
	if absent {
		return engine.New(access).PlanDelete(t.Context(), []*engine.Target{target}).Apply(t.Context(), engine.ApplyOptions{})
	}
	return engine.New(access).Plan(t.Context(), []*engine.Target{target}, engine.Consent{}).Apply(t.Context(), engine.ApplyOptions{})
}

func logged(t *testing.T, log string) (calls []call) {
	data, err := os.ReadFile(log)
	require.NoError(t, err)
	for line := range bytes.Lines(data) {
		var c call
		require.NoError(t, json.Unmarshal(line, &c))
		calls = append(calls, c)
	}
	return calls
}
