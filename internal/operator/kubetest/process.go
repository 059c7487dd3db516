package kubetest

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/billet/billet/internal/operator"
	"github.com/billet/billet/internal/testkit"
)

// Endpoints are where an operator serves its probes and its metrics.
type Endpoints struct{ Probes, Metrics string }

// Operator is a running billet-operator.
type Operator struct {
	*os.Process
	Endpoints
}

// StartOperator runs the real binary under the chart's service account, until the test ends.
func (c *Cluster) StartOperator(t testing.TB, vars map[string]string, args ...string) *Operator {
	t.Helper()
	o := &Operator{Endpoints: Endpoints{testkit.FreeAddress(t), testkit.FreeAddress(t)}}
	args = append(args, "--metrics-bind-address", o.Metrics, "--health-probe-bind-address", o.Probes)
	command := exec.CommandContext(t.Context(), testkit.Build(t, "billet-operator"), args...)
	command.Env = testkit.Environ(vars, map[string]string{"KUBECONFIG": c.OperatorKubeconfig, "HOME": c.dir})
	testkit.Serve(t, command, o.Metrics)
	o.Process = command.Process
	return o
}

// Running is an operator in the test's own process.
type Running struct {
	Endpoints
	Stop func()
	// Log returns all that it has logged, debugging lines included.
	Log func() string
}

// RunOperator is StartOperator without the binary, so only one can run at a time.
// It trusts the namespace "default", and checks for drift every second unless told otherwise.
func (c *Cluster) RunOperator(t testing.TB, options operator.Options) Running {
	endpoints := Endpoints{testkit.FreeAddress(t), testkit.FreeAddress(t)}
	options.ProbeAddress, options.MetricsAddress = endpoints.Probes, endpoints.Metrics
	options.TrustedNamespaces, options.DriftInterval = []string{"default"}, cmp.Or(options.DriftInterval, time.Second)
	config := Config(t, c.OperatorKubeconfig)
	var mutex sync.Mutex
	var logged strings.Builder
	logger := funcr.NewJSON(func(line string) {
		mutex.Lock()
		defer mutex.Unlock()
		logged.WriteString(line + "\n")
	}, funcr.Options{Verbosity: 5})
	ctx, cancel := context.WithCancel(log.IntoContext(context.Background(), logger))
	var group sync.WaitGroup
	group.Go(func() { assert.NoError(t, operator.Run(ctx, config, options)) })
	stop := func() {
		cancel()
		group.Wait()
	}
	t.Cleanup(stop)
	Eventually(t, func(t *assert.CollectT) { Fetch(t, "http://"+endpoints.Probes+"/readyz") })
	return Running{endpoints, stop, func() string {
		mutex.Lock()
		defer mutex.Unlock()
		return logged.String()
	}}
}

// Fetch returns the body of a GET that must succeed.
func Fetch(t require.TestingT, url string) string {
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", body)
	return string(body)
}

// Metric adds up the samples of a metric whose labels contain all the given text.
func (e Endpoints) Metric(t require.TestingT, name string, labels ...string) (sum float64) {
	for line := range strings.Lines(Fetch(t, "http://"+e.Metrics+"/metrics")) {
		series, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		metric, _, _ := strings.Cut(series, "{")
		if metric != name || slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(series, label) }) {
			continue
		}
		number, err := strconv.ParseFloat(value, 64)
		require.NoError(t, err, line)
		sum += number
	}
	return sum
}

// Writes counts the requests to the API server that were not reads.
func (e Endpoints) Writes(t require.TestingT) (sum float64) {
	for _, method := range []string{"POST", "PUT", "PATCH", "DELETE"} {
		sum += e.Metric(t, "rest_client_requests_total", method)
	}
	return sum
}
