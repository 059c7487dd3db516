package operator_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/billet/billet/internal/operator"
	"github.com/billet/billet/internal/operator/kubetest"
	"github.com/billet/billet/internal/testkit"
)

// TestOperator shares one API server, the costly part. Each suite runs its own operator, so they take turns.
func TestOperator(t *testing.T) {
	log.SetLogger(logr.Discard())
	cluster := kubetest.Start(t)
	for _, namespace := range []string{"team", "other", "vela-system"} {
		cluster.Make(t, `{apiVersion: v1, kind: Namespace, metadata: {name: `+namespace+`}}`)
	}
	installForeignCRD(t, cluster, "terraform.core.oam.dev", "Provider")
	t.Run("widgets", func(t *testing.T) { testWidgets(t, cluster) })
}

// installForeignCRD stands in for a CRD of KubeVela or terraform-controller.
func installForeignCRD(t *testing.T, cluster *kubetest.Cluster, group, kind string) {
	plural := strings.ToLower(kind) + "s"
	cluster.Make(t, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.%s},
spec: {group: %[2]s, scope: Namespaced, names: {kind: %s, plural: %[1]s}, versions: [{name: v1beta1, served: true, storage: true,
schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, plural, group, kind))
	cluster.Kubectl(t, "", "wait", "--for=condition=Established", "crd/"+plural+"."+group)
}

// running is an operator in this process, under the chart's service account. It trusts the namespace "default".
type running struct {
	kubetest.Endpoints
	stop func()
}

func start(t *testing.T, cluster *kubetest.Cluster, options operator.Options) running {
	endpoints := kubetest.Endpoints{Probes: testkit.FreeAddress(t), Metrics: testkit.FreeAddress(t)}
	options.ProbeAddress, options.MetricsAddress = endpoints.Probes, endpoints.Metrics
	options.TrustedNamespaces, options.DriftInterval = []string{"default"}, time.Second
	config := kubetest.Config(t, cluster.OperatorKubeconfig)
	ctx, cancel := context.WithCancel(context.Background())
	var group sync.WaitGroup
	group.Go(func() { assert.NoError(t, operator.Run(ctx, config, options)) })
	stop := func() {
		cancel()
		group.Wait()
	}
	t.Cleanup(stop)
	kubetest.Eventually(t, func(t *assert.CollectT) { kubetest.Fetch(t, "http://"+endpoints.Probes+"/readyz") })
	return running{endpoints, stop}
}

// awaitChecks returns once the operator has made so many more drift checks.
func awaitChecks(t *testing.T, endpoints kubetest.Endpoints, count float64) {
	want := endpoints.Metric(t, "billet_drift_checks_total") + count
	kubetest.Eventually(t, func(t *assert.CollectT) {
		require.GreaterOrEqual(t, endpoints.Metric(t, "billet_drift_checks_total"), want)
	})
}

func secret(namespace, name, data string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: %s}, stringData: {%s}}`, namespace, name, data)
}

func provider(namespace, name, secretNamespace, secretName string) string {
	return fmt.Sprintf(`{apiVersion: terraform.core.oam.dev/v1beta1, kind: Provider, metadata: {namespace: %s, name: %s},
spec: {provider: aws, region: us-east-1, credentials: {source: Secret, secretRef: {namespace: %s, name: %s, key: credentials}}}}`,
		namespace, name, secretNamespace, secretName)
}

// follow runs the command that a stalled object's message offers.
func follow(t *testing.T, cluster *kubetest.Cluster, status operator.Status) {
	t.Helper()
	command := regexp.MustCompile(`kubectl ([^;]*)`).FindStringSubmatch(status.Conditions[0].Message)
	require.NotNil(t, command, status.Conditions[0].Message)
	cluster.Kubectl(t, "", strings.Fields(command[1])...)
}

func toJSON(t *testing.T, value any) string {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func having(lines []string, text string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.Contains(line, text) })
}
