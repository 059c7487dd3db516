package operator_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/operator"
	"github.com/billet/billet/internal/operator/kubetest"
)

// TestOperator shares one API server, the costly part. Each suite runs its own operator, so they take turns.
func TestOperator(t *testing.T) {
	cluster := kubetest.Start(t)
	for _, namespace := range []string{"team", "other", "vela-system"} {
		cluster.Make(t, `{apiVersion: v1, kind: Namespace, metadata: {name: `+namespace+`}}`)
	}
	cluster.InstallForeignCRD(t, "terraform.core.oam.dev", "Provider")
	t.Run("widgets", func(t *testing.T) { testWidgets(t, cluster) })
	t.Run("kinds", func(t *testing.T) { testKinds(t, cluster) })
	t.Run("moto", func(t *testing.T) { testBinaryOnMoto(t, cluster) })
}

// awaitChecks returns once the operator has made so many more drift checks.
func awaitChecks(t *testing.T, endpoints kubetest.Endpoints, count float64) {
	want := endpoints.Metric(t, "billet_drift_checks_total") + count
	kubetest.Eventually(t, func(t *assert.CollectT) {
		require.GreaterOrEqual(t, endpoints.Metric(t, "billet_drift_checks_total"), want)
	})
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

// together runs subtests all at once, whatever -parallel says, since they mostly wait.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	var group sync.WaitGroup
	for name, test := range tests {
		group.Go(func() { t.Run(name, test) })
	}
	group.Wait()
}
