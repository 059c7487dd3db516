package operator_test

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/kinds"
	"github.com/billet/billet/internal/operator"
	"github.com/billet/billet/internal/operator/kubetest"
	"github.com/billet/billet/internal/sandbox"
	"github.com/billet/billet/internal/testkit"
)

// services is the real kinds on the stand-ins, with a record of the requests.
type services struct {
	*sandbox.InMemory
	cluster *kubetest.Cluster
	next    http.RoundTripper

	mutex    sync.Mutex
	requests []string
}

func (s *services) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		body, _ = io.ReadAll(request.Body)
		request = request.Clone(request.Context())
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
	s.mutex.Lock()
	s.requests = append(s.requests, request.URL.Path+" "+string(body))
	s.mutex.Unlock()
	return s.next.RoundTrip(request)
}

func (s *services) sent(text string) []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return having(s.requests, text)
}

func (s *services) inventory() []string {
	return slices.Concat(s.AWS.Inventory(), s.CDP.Inventory(), s.Tenancy.Inventory())
}

func (s *services) launches(name string) (states []string) {
	for _, launch := range s.AWS.Launches() {
		if launch.Name == name {
			states = append(states, launch.State)
		}
	}
	return states
}

// example returns the first object of an example, renamed, in the untrusted namespace, with more lines in its spec.
func example(t *testing.T, cluster *kubetest.Cluster, file, name, spec string) *kubetest.Object {
	text, err := os.ReadFile(testkit.Root(t, "examples", "kubernetes", file))
	require.NoError(t, err)
	first, _, _ := strings.Cut(string(text), "\n---\n")
	object := cluster.Handle(t, first)
	object.SetNamespace("team")
	object.SetName(name)
	object.Override(`writeConnectionSecretToRef: {name: ` + name + `}, ` + spec)
	return object
}

func testKinds(t *testing.T, cluster *kubetest.Cluster) {
	s := &services{InMemory: sandbox.Memory(), cluster: cluster}
	t.Cleanup(func() { require.NoError(t, s.Tenancy.Close()) })
	access := s.Access()
	s.next, access.Transport = access.Transport, s
	cluster.MakeExampleSecrets(t, "team", access)
	cluster.MakeExampleSecrets(t, "other", access)
	running := cluster.RunOperator(t, operator.Options{Kinds: kinds.All(), Access: access, DriftInterval: time.Minute})

	t.Run("examples", s.examples)
	together(t, map[string]func(*testing.T){
		"schemas": s.schemas, "bad instance type": s.badInstanceType, "kept": s.kept, "dies at launch": s.diesAtLaunch,
		"completes": s.completes, "region edit": s.regionEdit, "disabled": s.disabled, "cdp": s.cdp, "shrink": s.shrink,
		"migration": s.migration, "secrets": s.secrets, "namesake": s.namesake,
	})
	require.Empty(t, s.inventory())
	shown := running.Log() + cluster.Kubectl(t, "", "get", "events", "-A", "-o=json")
	require.Contains(t, shown, "(secret)")
	for _, secret := range []string{marker, access.Vars["CDP_PRIVATE_KEY"], access.Vars["BILLET_TOKEN"]} {
		require.NotContains(t, shown, secret)
	}
}

func (s *services) examples(t *testing.T) {
	kubectl := func(args ...string) string { return s.cluster.Kubectl(t, "", append(args, "-n", "team")...) }
	timeout := "--timeout=" + kubetest.Patience.String()
	kubectl("apply", "-f", "examples/kubernetes")
	kubectl("wait", "--for=condition=Ready", "-f", "examples/kubernetes", timeout)
	for i, name := range []string{"etl-conn", "science-conn", "notebooks-conn", "folding-conn"} {
		data := s.cluster.Secret(t, "team", name)
		require.NotEmpty(t, data, name)
		for key := range data {
			require.Contains(t, toJSON(t, kinds.All()[i].Outputs), `"`+key+`"`)
		}
	}
	// Claims are stored, and compared by later releases: these must never change.
	require.Equal(t, []string{
		`science|cdp.sandbox.invalid|{"name":"science"}`,
		`us-east-1/etl|account 123456789012, us-east-1|{"name":"etl","region":"us-east-1"}`,
		`science/notebooks|cdp.sandbox.invalid|{"name":"notebooks","environment":"science"}`,
		`folding|https://tenancy.sandbox.invalid|{"name":"folding"}`,
	}, strings.Split(strings.TrimSpace(kubectl("get", "cdpenvironments,emrclusters,mlworkspaces,tenancies",
		`-o=jsonpath={range .items[*].status.claim}{.key}|{.where}|{.identity}{"\n"}{end}`)), "\n"))

	kubectl("delete", "-f", "examples/kubernetes", timeout)
	require.Empty(t, s.inventory())
	require.NotContains(t, kubectl("get", "secrets"), "-conn")
	require.Len(t, s.sent("deleteWorkspace"), 1)
	require.Contains(t, s.sent("deleteWorkspace")[0], `"removeStorage":false`)
}

func (s *services) schemas(t *testing.T) {
	files, _ := filepath.Glob(testkit.Root(t, "examples", "*", "*.yaml"))
	args := []string{"create", "--dry-run=server", "-n", "other"}
	for _, file := range files {
		if text, _ := os.ReadFile(file); bytes.Contains(text, []byte("apiVersion: billet.dev/v1")) && !bytes.Contains(text, []byte("namespace:")) {
			args = append(args, "-f", file)
		}
	}
	require.Greater(t, strings.Count(s.cluster.Kubectl(t, "", args...), "created"), 10)

	for spec, want := range map[string]string{
		`regoin: x`: `unknown field "spec.regoin"`, `vpc_id: null`: "vpc_id: Required", `subnet_type: open`: "Unsupported value",
		`core_instance_group_ebs_size: big`: "must be of type integer", `tags: {version: 1.10}`: "must be of type string",
		`region: elsewhere.invalid/`: "should match",
	} {
		_, err := s.cluster.Try(t, toJSON(t, example(t, s.cluster, "emr.yaml", "bad", spec).Object), "kubectl", "create", "--dry-run=server", "-f", "-")
		require.ErrorContains(t, err, want)
	}
}

// kubevela/terraform-controller#83 and kubevela/kubevela#2598: the error is not shown, and deletion hangs.
func (s *services) badInstanceType(t *testing.T) {
	object := example(t, s.cluster, "emr.yaml", "mistyped", `core_instance_group_instance_type: nosuch.huge, route_table_id: rtb-00000001`).Create()
	object.Await(operator.Reconciling, "Retrying", "nosuch.huge")
	require.NotEmpty(t, having(s.inventory(), "mistyped"))
	object.Edit(`spec: {configurations_json: "not JSON"}`).Stalled("InvalidSpec", "configurations_json")
	object.Delete().Gone()
	require.Empty(t, having(s.inventory(), "mistyped"))
}

// kubevela/terraform-controller#321: with deleteResource false, deletion waits for ever.
func (s *services) kept(t *testing.T) {
	heirloom := func(spec string) *kubetest.Object {
		return example(t, s.cluster, "emr.yaml", "heirloom", `route_table_id: rtb-00000002,
configurations_json: [{Classification: hive-site, Properties: {javax.jdo.option.ConnectionPassword: `+marker+`}}], `+spec).Create()
	}
	object := heirloom(`deleteResource: false`)
	id, calls := object.Ready().Outputs["cluster_id"], len(s.sent("heirloom"))
	object.Delete().Gone()
	require.Len(t, s.sent("heirloom"), calls)
	require.Nil(t, s.cluster.Secret(t, "team", "heirloom"))

	thief := example(t, s.cluster, "emr.yaml", "heirloom", `route_table_id: rtb-00000002`)
	thief.SetNamespace("other")
	thief.Create().Annotate(operator.Adopt, "true").Stalled("Refused", "team/heirloom")
	thief.Delete().Gone()

	object = heirloom(``)
	follow(t, s.cluster, object.Stalled("NeedsAdoption"))
	require.Equal(t, id, object.Ready().Outputs["cluster_id"])
	status := object.Edit(`spec: {steps: [{name: late, action_on_failure: CONTINUE, hadoop_jar_step: {jar: late.jar}}]}`).Ready()
	require.Regexp(t, "steps run only at launch.*not checked: configurations_json", toJSON(t, status.Notes))
	status = object.Edit(`spec: {configurations_json: [{Classification: core-site, Properties: {a.user: me, a.password: ` + marker + `}}]}`).Stalled("NeedsDisruption")
	require.NotContains(t, toJSON(t, status), marker)
	object.Delete().Gone()
}

// The stand-in quotes an instance type that it does not know, as any service may quote a secret.
func (s *services) secrets(t *testing.T) {
	s.cluster.Make(t, kubetest.SecretManifest("team", "kdc", `password: `+marker))
	object := example(t, s.cluster, "emr.yaml", "guarded", `route_table_id: rtb-00000007, core_instance_group_instance_type: `+marker+`.huge,
kerberos_enabled: true, security_configuration: kerberos, kerberos_kdc_admin_password: {secretKeyRef: {name: kdc, key: password}}`).Create()
	status := object.Await(operator.Reconciling, "Retrying", "(secret).huge")
	require.NotContains(t, toJSON(t, status.Conditions), marker)
	status = object.Annotate(operator.PlanOnly, "true").Edit(`spec: {core_instance_group_instance_type: m5.xlarge}`).Stalled("PlanOnly")
	require.Contains(t, toJSON(t, status.Plan), "kerberos_kdc_admin_password")
	require.NotContains(t, toJSON(t, status), marker)
	require.NotContains(t, toJSON(t, object.Annotate(operator.PlanOnly, "false").Ready()), marker)
	require.NotEmpty(t, s.sent(`"KdcAdminPassword":"`+marker))
	object.Delete().Gone()
}

func (s *services) diesAtLaunch(t *testing.T) {
	object := example(t, s.cluster, "emr.yaml", "stillborn", `route_table_id: rtb-00000003, bootstrap_action: [{name: b, path: "file:/bin/false"}]`).Create()
	object.Stalled("Failed", "BOOTSTRAP_FAILURE")
	object.Annotate("look", "again")
	object.Edit(`spec: {bootstrap_action: null}`).Ready()
	require.Equal(t, []string{"TERMINATED_WITH_ERRORS", "WAITING"}, s.launches("stillborn"))
	object.Delete().Gone()
}

func (s *services) completes(t *testing.T) {
	object := example(t, s.cluster, "emr.yaml", "batch", `route_table_id: rtb-00000004, keep_job_flow_alive_when_no_steps: false,
steps: [{name: s, action_on_failure: CONTINUE, hadoop_jar_step: {jar: command-runner.jar, args: ["true"]}}]`).Create()
	kubetest.Eventually(t, func(t *assert.CollectT) { require.Equal(t, []string{"TERMINATED"}, s.launches("batch")) })
	object.Edit(`spec: {tags: {edited: later}}`).Await(operator.Ready, "Completed")
	require.Len(t, s.launches("batch"), 1)
	object.Delete().Gone()
}

func (s *services) regionEdit(t *testing.T) {
	object := example(t, s.cluster, "emr.yaml", "wanderer", `route_table_id: rtb-00000005, zone_id: Z123`).Create()
	object.Ready()
	object.Edit(`spec: {region: eu-west-1, name: renamed, zone_id: null}`).Stalled("IdentityChanged", "eu-west-1/renamed")
	object.Delete().Gone()
	require.Equal(t, []string{"TERMINATED"}, s.launches("wanderer"))
	require.Empty(t, s.launches("renamed"))
}

func (s *services) disabled(t *testing.T) {
	object := example(t, s.cluster, "emr.yaml", "dormant", `route_table_id: rtb-00000006, enabled: false`).Create()
	require.Nil(t, object.Await(operator.Ready, "Stopped", "enabled is false").Claim)
	running := object.Edit(`spec: {enabled: true}`).Ready()
	require.Equal(t, running.Claim, object.Edit(`spec: {enabled: false}`).Await(operator.Ready, "Stopped").Claim)
	require.Equal(t, running.Outputs, s.cluster.Secret(t, "team", "dormant"))
	object.Delete().Stalled("Refused", "enabled is false", "deleteResource: false")
	require.Equal(t, []string{"WAITING"}, s.launches("dormant"))
	object.Edit(`spec: {enabled: true}`).Gone()
	require.Equal(t, []string{"TERMINATED"}, s.launches("dormant"))
}

func (s *services) cdp(t *testing.T) {
	environment := example(t, s.cluster, "cdp.yaml", "shared", `verify_endpoint_tls: false`).Create()
	environment.Stalled("NotTrusted", "verify_endpoint_tls", trustFlag)
	environment.Edit(`spec: {verify_endpoint_tls: null, profile: admin}`).Stalled("NotTrusted", "profile")
	environment.Edit(`spec: {profile: null, cascade: true}`).Ready()

	workspace := func(namespace, spec string) *kubetest.Object {
		return s.cluster.Make(t, `{apiVersion: billet.dev/v1, kind: MLWorkspace, metadata: {namespace: `+namespace+`, name: guest},
spec: {credentialsSecretRef: {name: cdp}, `+spec+`}}`)
	}
	guest := workspace("other", `env: shared, remove_storage: true`)
	crn := guest.Ready().Outputs["crn"]
	thief := workspace("team", `name: "`+crn+`"`).Annotate(operator.Adopt, "true")
	thief.Stalled("ClaimedByAnother", "MLWorkspace/other/guest")
	thief.Delete().Gone()

	environment.Delete().Stalled("InUse", "MLWorkspace/other/guest")
	guest.Delete().Gone()
	environment.Gone()
	require.Len(t, having(s.sent("deleteWorkspace"), `"removeStorage":true`), 1)
}

// A name that was given up and taken again means someone else's resource.
func (s *services) namesake(t *testing.T) {
	object := example(t, s.cluster, "tenancy.yaml", "reused", `nodes: [{shape: BareMetal, count: 1}]`).Create()
	first := object.Ready()
	require.Equal(t, first.Outputs["uid"], first.Claim.Serial)
	object.Annotate(operator.PlanOnly, "true")

	kind, _ := kinds.All().Lookup("Tenancy")
	spec, _ := document.FromValue(object.Object["spec"])
	target, _ := kind.Decode(engine.Meta{Name: "reused"}, spec, engine.DecodeOptions{})
	targets := []*engine.Target{target}
	run := engine.New(s.Access()).Plan(t.Context(), targets, engine.Consent{Replace: targets})
	require.NoError(t, run.Apply(t.Context(), engine.ApplyOptions{}))

	object.Annotate(operator.PlanOnly, "false").Stalled("NeedsAdoption")
	require.Equal(t, first.Outputs, s.cluster.Secret(t, "team", "reused"))
	status := object.Delete().Stalled("NeedsAdoption", "deleteResource: false")
	require.Len(t, having(s.inventory(), "in reused"), 1)
	follow(t, s.cluster, status)
	object.Gone()
}

func (s *services) shrink(t *testing.T) {
	object := example(t, s.cluster, "tenancy.yaml", "shrinking", ``).Create()
	object.Ready()
	status := object.Edit(`spec: {nodes: [{shape: BareMetal, count: 1}]}`).Stalled("NeedsDisruption")
	require.Len(t, having(s.inventory(), "in shrinking"), 4)
	follow(t, s.cluster, status)
	object.Ready()
	require.Len(t, having(s.inventory(), "in shrinking"), 1)

	// The operator's own replacement is no stranger.
	follow(t, s.cluster, object.Edit(`spec: {user: another}`).Stalled("NeedsReplacement"))
	replaced := object.Ready()
	require.NotEqual(t, status.Claim.Serial, replaced.Claim.Serial)
	object.Delete().Gone()
}
