package definitions_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/billet/billet/internal/kinds"
	"github.com/billet/billet/internal/operator"
	"github.com/billet/billet/internal/operator/kubetest"
	"github.com/billet/billet/internal/sandbox"
	"github.com/billet/billet/internal/testkit"
)

type component struct {
	Name, Type string
	Properties map[string]any
}

func components(t *testing.T, parts ...string) []component {
	var application struct {
		Spec struct{ Components []component }
	}
	require.NoError(t, yaml.Unmarshal([]byte(read(t, parts...)), &application))
	return application.Spec.Components
}

// evaluate does as KubeVela does: it compiles a text of the definition with the properties and the context as JSON after it.
func (c component) evaluate(t *testing.T, context map[string]any, result string, path ...string) ([]byte, error) {
	var definition map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(read(t, "deploy", "kubevela", c.Type+".yaml")), &definition))
	text, _, err := unstructured.NestedString(definition, path...)
	require.NoError(t, err)
	for name, value := range map[string]any{"parameter": c.Properties, "context": context} {
		encoded, err := json.Marshal(value)
		require.NoError(t, err)
		text += fmt.Sprintf("\n%s: %s", name, encoded)
	}
	value := cuecontext.New().CompileString(text)
	if err := value.Validate(); err != nil {
		return nil, err
	}
	return value.LookupPath(cue.ParsePath(result)).MarshalJSON()
}

func (c component) render(t *testing.T) (string, error) {
	output, err := c.evaluate(t, map[string]any{"name": c.Name}, "output", "spec", "schematic", "cue", "template")
	return string(output), err
}

// status returns the health and the message, as JSON.
func (c component) status(t *testing.T, object map[string]any) string {
	context := map[string]any{"output": object}
	healthy, err := c.evaluate(t, context, "isHealth", "spec", "status", "healthPolicy")
	require.NoError(t, err)
	message, err := c.evaluate(t, context, "message", "spec", "status", "customStatus")
	require.NoError(t, err)
	return string(healthy) + " " + string(message)
}

func emrComponent(t *testing.T, properties string) component {
	c := components(t, "examples", "emr", "application.yaml")[0]
	require.NoError(t, yaml.Unmarshal([]byte(properties), &c.Properties))
	return c
}

func TestPropertiesAsTerraformTookThem(t *testing.T) {
	output, err := emrComponent(t, `
core_instance_group_ebs_size: "64"
core_instance_group_bid_price: 0.35
core_instance_group_ebs_iops: null
step_concurrency_level: ""
termination_protection: "true"
tags: {cost: 42, "a b": "say \"\\(hi)\""}
configurations_json: '[{"Classification": "spark"}]'
steps: [{name: s, action_on_failure: CONTINUE, hadoop_jar_step: {jar: j, args: [a], main_class: null, properties: null}}]
`).render(t)
	require.NoError(t, err)
	for _, want := range []string{
		`"core_instance_group_ebs_size":64`, `"core_instance_group_bid_price":"0.35"`, `"termination_protection":true`,
		`"cost":"42"`, `"a b":"say \"\\(hi)\""`, `"configurations_json":"[{`, `"jar":"j"`, `"metadata":{"name":"adhoc"}`,
	} {
		require.Contains(t, output, want)
	}
	for _, notGiven := range []string{"ebs_iops", "step_concurrency_level", "deleteResource", "subnet_type"} {
		require.NotContains(t, output, notGiven)
	}
}

func TestMisspeltPropertiesAreRefused(t *testing.T) {
	_, err := emrComponent(t, `deleteResouce: false`).render(t)
	require.ErrorContains(t, err, "deleteResouce")
	_, err = emrComponent(t, `writeConnectionSecretToRef: {name: a, nmespace: b}`).render(t)
	require.ErrorContains(t, err, "writeConnectionSecretToRef")
}

func TestHealthIsOfThePresentGeneration(t *testing.T) {
	for status, want := range map[string]string{
		``:           `false "Waiting for billet-operator"`,
		`status: {}`: `false "Waiting for billet-operator"`,
		`status: {conditions: [{type: Ready, status: "True", observedGeneration: 1, reason: Ready, message: WAITING}]}`:                         `false "Waiting for billet-operator"`,
		`status: {conditions: [{type: Ready, status: "True", observedGeneration: 2, reason: Ready, message: WAITING}]}`:                         `true "Ready: WAITING"`,
		`status: {conditions: [{type: Stalled, status: "True"}, {type: Ready, status: "False", observedGeneration: 2, reason: R, message: M}]}`: `false "R: M"`,
	} {
		var object map[string]any
		require.NoError(t, yaml.Unmarshal([]byte("metadata: {generation: 2}\n"+status), &object))
		require.Equal(t, want, emrComponent(t, `{}`).status(t, object), status)
	}
}

// The platform team's walk: install the chart with everything on, and take an Application through its life.
// KubeVela's controller does not run; the test evaluates the definitions in its place.
func TestApplication(t *testing.T) {
	cluster := kubetest.Start(t)
	cluster.InstallForeignCRD(t, "core.oam.dev", "ComponentDefinition")
	cluster.InstallForeignCRD(t, "terraform.core.oam.dev", "Provider")
	cluster.Make(t, `{apiVersion: v1, kind: Namespace, metadata: {name: vela-system}}`)
	cluster.Helm(t, "upgrade", "kubevela.enabled=true", "operator.trustedNamespaces={default,platform}",
		"server.enabled=true", "server.secret=server", "server.siteConfigMap=site", "server.driver=sim")
	installed := cluster.Kubectl(t, "", "get", "componentdefinitions", "-n", "vela-system", "-o=jsonpath={.items[*].metadata.name}")
	require.Equal(t, "aws-emr cdp-environment cdp-ml-workspace slurm-tenancy", installed)
	t.Run("the binaries take the chart's arguments", func(t *testing.T) { checkArguments(t, cluster) })

	services := sandbox.Memory()
	t.Cleanup(func() { require.NoError(t, services.Close()) })
	cluster.MakeExampleSecrets(t, "default", services.Access())
	cluster.Make(t, kubetest.SecretManifest("vela-system", "aws-creds", `credentials: "awsAccessKeyID: AKIAEXAMPLE\nawsSecretAccessKey: example-secret"`))
	cluster.Make(t, kubetest.ProviderManifest("default", "aws", "vela-system", "aws-creds"))
	cluster.RunOperator(t, operator.Options{Kinds: kinds.All(), Access: services.Access(), DriftInterval: time.Minute})

	all := components(t, "examples", "kubernetes", "kubevela", "application.yaml")
	objects := make([]*kubetest.Object, len(all))
	for i, c := range all {
		manifest, err := c.render(t)
		require.NoError(t, err)
		objects[i] = cluster.Handle(t, manifest)
		objects[i].SetNamespace("default")
		require.True(t, strings.HasPrefix(c.status(t, objects[i].Create().Object), "false"))
	}
	for i, c := range all {
		objects[i].Ready()
		require.Contains(t, c.status(t, objects[i].Object), `true "Ready: `)
	}
	require.Equal(t, "reports", cluster.Secret(t, "default", "reports-conn")["cluster_name"])
	for _, object := range objects {
		object.Delete()
	}
	for _, object := range objects {
		object.Gone()
	}
	require.Empty(t, slices.Concat(services.AWS.Inventory(), services.CDP.Inventory(), services.Tenancy.Inventory()))
}

func checkArguments(t *testing.T, cluster *kubetest.Cluster) {
	cluster.Helm(t, "upgrade", "kubevela.enabled=true", "operator.trustedNamespaces={default,platform}",
		"server.enabled=true", "server.secret=server", "server.siteConfigMap=site", "server.tlsSecret=tls", "server.secretsClaim=secrets")
	for _, program := range []string{"billet-operator", "billet-server"} {
		args := cluster.Kubectl(t, "", "get", "deployment", program, "-n", kubetest.Namespace, "-o=jsonpath={.spec.template.spec.containers[0].args[*]}")
		output, err := exec.CommandContext(t.Context(), testkit.Build(t, program), append(strings.Fields(args), "--help")...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
}
