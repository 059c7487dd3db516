package kubetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/engine"
)

// SecretManifest describes a Secret whose data is the inside of a YAML flow map.
func SecretManifest(namespace, name, data string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: %s}, stringData: {%s}}`, namespace, name, data)
}

// ProviderManifest describes a terraform-controller Provider.
func ProviderManifest(namespace, name, secretNamespace, secretName string) string {
	return fmt.Sprintf(`{apiVersion: terraform.core.oam.dev/v1beta1, kind: Provider, metadata: {namespace: %s, name: %s},
spec: {provider: aws, region: us-east-1, credentials: {source: Secret, secretRef: {namespace: %s, name: %s, key: credentials}}}}`,
		namespace, name, secretNamespace, secretName)
}

// InstallForeignCRD stands in for a CRD of KubeVela or terraform-controller. It takes any object.
func (c *Cluster) InstallForeignCRD(t testing.TB, group, kind string) {
	plural := strings.ToLower(kind) + "s"
	c.Make(t, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.%s},
spec: {group: %[2]s, scope: Namespaced, names: {kind: %s, plural: %[1]s}, versions: [{name: v1beta1, served: true, storage: true,
schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, plural, group, kind))
	c.Kubectl(t, "", "wait", "--for=condition=Established", "crd/"+plural+"."+group)
}

// MakeExampleSecrets puts the credentials of access in the Secrets that examples/kubernetes names.
func (c *Cluster) MakeExampleSecrets(t testing.TB, namespace string, access engine.Access) {
	for name, variables := range map[string][]string{
		"aws": {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"}, "cdp": {"CDP_ACCESS_KEY_ID", "CDP_PRIVATE_KEY"}, "tenancies": {"BILLET_TOKEN"},
	} {
		var data string
		for _, variable := range variables {
			require.NotEmpty(t, access.Vars[variable], variable)
			data += fmt.Sprintf("%s: %q, ", variable, access.Vars[variable])
		}
		c.Make(t, SecretManifest(namespace, name, data))
	}
}
