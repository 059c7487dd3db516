package emr_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/emr"
	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/manifest"
	"github.com/billet/billet/internal/sandbox/awssim"
	"github.com/billet/billet/internal/sandbox/standin"
)

const (
	vpcID   = "vpc-0a"
	tableID = "rtb-0a"
	day     = 24 * time.Hour
)

// cluster is a small manifest. Each edit is a line of its spec, which replaces any with the same key.
// An edit with no value removes the key.
func cluster(name string, edits ...string) string {
	lines := []string{
		"region: us-east-1", "vpc_id: " + vpcID, "subnet_id: subnet-0a", "route_table_id: " + tableID,
		"release_label: emr-7.6.0", "applications: [Spark]",
		"master_instance_group_instance_type: m5.xlarge", "master_instance_group_ebs_size: 32",
		"core_instance_group_instance_type: m5.xlarge", "core_instance_group_ebs_size: 32",
	}
	for _, edit := range edits {
		key, value, _ := strings.Cut(edit, ":")
		if lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, key+":") }); value != "" {
			lines = append(lines, edit)
		}
	}
	return "apiVersion: billet.dev/v1\nkind: EMRCluster\nmetadata: {name: " + name + "}\nspec:\n  " + strings.Join(lines, "\n  ") + "\n---\n"
}

// Edits that many tests need.
const (
	withTask  = "create_task_instance_group: true"
	taskType  = "task_instance_group_instance_type: c5.xlarge"
	oneStep   = "steps: [{name: job, action_on_failure: TERMINATE_CLUSTER, hadoop_jar_step: {jar: command-runner.jar, args: [run]}}]"
	transient = "keep_job_flow_alive_when_no_steps: false"
	scaling   = `{Constraints: {MinCapacity: 1, MaxCapacity: 6}, Rules: [{Name: grow, Action: {SimpleScalingPolicyConfiguration: {ScalingAdjustment: 1}},
    Trigger: {CloudWatchAlarmDefinition: {MetricName: ContainerPending, ComparisonOperator: GREATER_THAN, Threshold: 0.75, Period: 300}}}]}`
)

// account is the stand-in for AWS, with real delays on a fake clock.
type account struct {
	*testing.T
	sim    *awssim.Sim
	access engine.Access
	// aws makes the calls of other people.
	aws *cloud.Session

	mutex sync.Mutex
	calls []call
	// intercept, if set, may answer one of billet's calls by itself, and may use serve to do so.
	intercept func(c call, serve func() (*http.Response, error)) (*http.Response, error)
}

type call struct{ operation, body string }

func inAccount(t *testing.T, test func(*account)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		a := &account{T: t, sim: awssim.New(new(standin.Store))}
		a.sim.Delays = awssim.RealDelays()
		a.access = engine.Access{Isolated: true, Vars: awssim.Vars("https://aws.invalid"), Transport: standin.Transport{Handler: a.sim}}
		a.aws = must(new(cloud.Pool).Session(t.Context(), a.access, "us-east-1"))
		a.access.Transport = a
		test(a)
	})
}

// must returns the result of a call that has to succeed.
func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func (a *account) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		body = must(io.ReadAll(request.Body))
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
	c := call{body: string(body)}
	if _, c.operation, _ = strings.Cut(request.Header.Get("X-Amz-Target"), "."); strings.Contains(request.URL.Path, "/hostedzone") {
		c.operation = map[string]string{http.MethodGet: "GetDNS", http.MethodPost: "ChangeDNS"}[request.Method]
	} else if c.operation == "" {
		c = call{must(url.ParseQuery(c.body)).Get("Action"), must(url.QueryUnescape(c.body))}
	}
	a.mutex.Lock()
	a.calls = append(a.calls, c)
	a.mutex.Unlock()
	serve := func() (*http.Response, error) { return standin.Transport{Handler: a.sim}.RoundTrip(request) }
	if a.intercept != nil {
		return a.intercept(c, serve)
	}
	return serve()
}

// rewrite changes the text of the replies to an operation, by pairs of old and new.
func (a *account) rewrite(operation string, pairs ...string) {
	a.intercept = func(c call, serve func() (*http.Response, error)) (*http.Response, error) {
		response, err := serve()
		if c.operation == operation && err == nil {
			text := strings.NewReplacer(pairs...).Replace(string(must(io.ReadAll(response.Body))))
			response.Body, response.ContentLength = io.NopCloser(strings.NewReader(text)), int64(len(text))
		}
		return response, err
	}
}

// refuse makes AWS answer an operation with an error.
func (a *account) refuse(operation, code, message string) {
	a.sim.Before = func(called string) *awssim.Error {
		if called != operation {
			return nil
		}
		return &awssim.Error{Status: http.StatusBadRequest, Code: code, Message: message}
	}
}

// sent returns the bodies of the calls of an operation since the last plan began.
func (a *account) sent(operation string) (bodies []string) {
	for _, c := range a.calls {
		if c.operation == operation {
			bodies = append(bodies, c.body)
		}
	}
	return bodies
}

// writes lists, once each, the operations since the last plan began that were not reads.
func (a *account) writes() (operations []string) {
	for _, c := range a.calls {
		if !isRead(c.operation) {
			operations = append(operations, c.operation)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(operations)))
}

func isRead(operation string) bool {
	return strings.HasPrefix(operation, "Get") || strings.HasPrefix(operation, "List") || strings.HasPrefix(operation, "Describe")
}

type flag int

// The command line's flags. Only replace asks for a new cluster that no change needs.
const (
	replace flag = iota
	mayReplace
	disrupt
	adopt
	retry
)

func (a *account) load(text string, purpose manifest.Purpose) []*engine.Target {
	a.Helper()
	set := manifest.Load([]string{manifest.Stdin}, strings.NewReader(text), emr.Kinds(), purpose)
	require.False(a, set.Diagnostics.HasErrors(), "%s\n%s", set.Diagnostics, text)
	a.calls = nil
	return set.Targets
}

func (a *account) planAll(text string, flags ...flag) *engine.Run {
	a.Helper()
	targets, has := a.load(text, manifest.Apply), func(f flag) bool { return slices.Contains(flags, f) }
	consent := engine.Consent{OnlyIfNeeded: has(mayReplace), Disruption: has(disrupt), Adopt: has(adopt), RetryFailed: has(retry)}
	if has(replace) || has(mayReplace) {
		consent.Replace = targets
	}
	run := engine.New(a.access).Plan(a.Context(), targets, consent)
	require.Empty(a, a.writes(), "a plan wrote")
	return run
}

func (a *account) plan(text string, flags ...flag) *engine.Plan {
	a.Helper()
	run := a.planAll(text, flags...)
	require.NoError(a, run.Err())
	return run.Items[0].Plan
}

// try applies, and returns the error.
func (a *account) try(text string, flags ...flag) error {
	a.Helper()
	return a.planAll(text, flags...).Apply(a.Context(), engine.ApplyOptions{})
}

// apply requires success, and that nothing is left to do.
func (a *account) apply(text string, flags ...flag) *engine.Item {
	a.Helper()
	run := a.planAll(text, flags...)
	require.NoError(a, run.Apply(a.Context(), engine.ApplyOptions{}))
	calls := a.calls
	a.settled(text)
	a.calls = calls
	return run.Items[0]
}

func (a *account) settled(text string) {
	a.Helper()
	run := a.planAll(text)
	require.NoError(a, run.Err())
	for _, item := range run.Items {
		require.Empty(a, describe(item.Plan), text)
		require.Equal(a, engine.None, item.Plan.Action)
		require.Nil(a, item.Blocked())
	}
}

// stopped requires an apply to end before any write, for this reason.
func (a *account) stopped(text, reason string, flags ...flag) {
	a.Helper()
	require.ErrorContains(a, a.try(text, flags...), reason)
	require.Empty(a, a.writes())
}

func (a *account) planDestroy(text string) *engine.Run {
	a.Helper()
	return engine.New(a.access).PlanDelete(a.Context(), a.load(text, manifest.Delete))
}

// destroy requires success, and that only these things are left.
func (a *account) destroy(text string, left ...string) *engine.Plan {
	a.Helper()
	run := a.planDestroy(text)
	require.NoError(a, run.Apply(a.Context(), engine.ApplyOptions{}))
	require.ElementsMatch(a, left, a.sim.Inventory())
	return run.Items[0].Plan
}

// export returns the manifest, with its notes as comments.
func (a *account) export(name string) string {
	a.Helper()
	target, notes, err := engine.New(a.access).Export(a.Context(), emr.Kinds()[0], name)
	require.NoError(a, err)
	text := bytes.NewBufferString("# " + strings.Join(notes, "\n# ") + "\n")
	require.NoError(a, target.Manifest().WriteYAML(text))
	return text.String()
}

func (a *account) find(name string) []*engine.Item {
	return must(engine.New(a.access).Find(a.Context(), emr.Kinds()[0], name))
}

// latest is the cluster that was launched last.
func (a *account) latest() awssim.Launch {
	launches := a.sim.Launches()
	return launches[len(launches)-1]
}

// describe gives a line for each change.
func describe(plan *engine.Plan) (lines []string) {
	text := func(value any) string {
		if node, is := value.(interface{ JSON() string }); is {
			return node.JSON()
		}
		return strings.TrimPrefix(fmt.Sprint(value), "<nil>")
	}
	for _, c := range plan.Changes {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(c.Path, ": ", text(c.From), " > ", text(c.To), " ", c.Effect)), " "))
	}
	return lines
}

func notes(plan *engine.Plan) string { return strings.Join(plan.Notes, "\n") }
