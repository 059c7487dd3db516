package definitions_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/kinds"
	"github.com/billet/billet/internal/operator"
	"github.com/billet/billet/internal/operator/kubetest"
	"github.com/billet/billet/internal/sandbox"
	"github.com/billet/billet/internal/testkit"
)

const everything = "kubevela.enabled=true,operator.trustedNamespaces={default,platform},server.enabled=true,server.secret=server,server.siteConfigMap=site"

// The platform team's walk: install the packaged chart with everything on, and take Applications through their life.
// KubeVela's controller does not run; the test evaluates the definitions in its place.
func TestPlatformTeam(t *testing.T) {
	cluster := kubetest.Start(t)
	cluster.InstallForeignCRD(t, "core.oam.dev", "ComponentDefinition")
	cluster.InstallForeignCRD(t, "terraform.core.oam.dev", "Provider")
	cluster.Make(t, `{apiVersion: v1, kind: Namespace, metadata: {name: vela-system}}`)
	t.Run("the chart leaves the addon's definition alone", func(t *testing.T) {
		cluster.Make(t, `{apiVersion: core.oam.dev/v1beta1, kind: ComponentDefinition, metadata: {namespace: vela-system, name: aws-emr},
spec: {workload: {definition: {apiVersion: terraform.core.oam.dev/v1beta2, kind: Configuration}}, schematic: {terraform: {type: remote}}}}`)
		_, err := cluster.Try(t, "", "helm", "upgrade", "billet", "deploy/chart", "-n", kubetest.Namespace, "--reuse-values", "--set", "kubevela.enabled=true")
		require.ErrorContains(t, err, "aws-emr", "unasked, it would have terraform-controller destroy its clusters")
		replaced := cluster.Kubectl(t, "", "replace", "-f", "deploy/kubevela/aws-emr.yaml", "-o=jsonpath={.spec}")
		require.NotContains(t, replaced, `"terraform":`)
		cluster.Kubectl(t, "", "delete", "componentdefinition", "aws-emr", "-n", "vela-system")
	})
	cluster.Helm(t, "upgrade", everything, "server.driver=sim")
	installed := cluster.Kubectl(t, "", "get", "componentdefinitions", "-n", "vela-system", "-o=jsonpath={.items[*].metadata.name}")
	require.Equal(t, "aws-emr cdp-environment cdp-ml-workspace slurm-tenancy", installed)
	t.Run("chart", func(t *testing.T) { checkChart(t, cluster) })

	services := sandbox.Memory()
	t.Cleanup(func() { require.NoError(t, services.Tenancy.Close()) })
	cluster.MakeExampleSecrets(t, "default", services.Access())
	cluster.Make(t, kubetest.SecretManifest("vela-system", "aws-creds", `credentials: "awsAccessKeyID: AKIAEXAMPLE\nawsSecretAccessKey: example-secret"`))
	cluster.Make(t, kubetest.ProviderManifest("default", "aws", "vela-system", "aws-creds"))
	cluster.RunOperator(t, operator.Options{Kinds: kinds.All(), Access: services.Access(), DriftInterval: time.Minute})

	t.Run("an Application with every type", func(t *testing.T) {
		live(t, cluster, read(t, "examples", "kubevela", "application.yaml"), "reports")
	})
	t.Run("an Application written for terraform-controller", func(t *testing.T) {
		_, section, _ := strings.Cut(shared(t, "emr", "contract.md"), "The KubeVela side")
		_, documents, _ := strings.Cut(section, "```yaml\n")
		application, _, _ := strings.Cut(documents, "---")
		live(t, cluster, application, "etl")
	})
	require.Empty(t, slices.Concat(services.AWS.Inventory(), services.CDP.Inventory(), services.Tenancy.Inventory()))
}

// live applies an Application, which has an EMR cluster of this name, and deletes it once it is healthy.
func live(t *testing.T, cluster *kubetest.Cluster, application, name string) {
	all := components(t, application)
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
	require.Equal(t, name, cluster.Secret(t, "default", name+"-conn")["cluster_name"])
	for _, object := range objects {
		object.Delete()
	}
	for _, object := range objects {
		object.Gone()
	}
	require.NotContains(t, cluster.Kubectl(t, "", "get", "secrets"), "-conn")
}

func checkChart(t *testing.T, cluster *kubetest.Cluster) {
	const hardware = everything + ",server.tlsSecret=tls,server.secretsClaim=secrets"
	_, err := cluster.Try(t, "", "helm", "lint", "--strict", "deploy/chart", "--set", hardware+",image.repository=example.invalid/billet")
	require.NoError(t, err)
	_, err = cluster.Try(t, "", "helm", "template", "deploy/chart")
	require.ErrorContains(t, err, "set image.repository")

	cluster.Helm(t, "upgrade", hardware)
	for _, program := range []string{"billet-operator", "billet-server"} {
		args := cluster.Kubectl(t, "", "get", "deployment", program, "-n", kubetest.Namespace, "-o=jsonpath={.spec.template.spec.containers[0].args[*]}")
		output, err := exec.CommandContext(t.Context(), testkit.Build(t, program), append(strings.Fields(args), "--help")...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
}
