package cdp_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/cdp"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/manifest"
	"github.com/billet/billet/internal/sandbox/cdpsim"
	"github.com/billet/billet/internal/sandbox/standin"
	"github.com/billet/billet/internal/testkit"
)

type object = map[string]any

// call is a request, as mockcdp.py logs it.
type call struct {
	Path  string
	Body  object
	reply []byte
}

func (c call) name() string { return path.Base(c.Path) }

func (c call) writes() bool {
	return !strings.HasPrefix(c.name(), "describe") && !strings.HasPrefix(c.name(), "list") && !strings.HasPrefix(c.name(), "get")
}

// answer is a reply. With status 0 the connection breaks.
type answer struct {
	status int
	body   object
}

func refusal(status int, code, message string) answer {
	return answer{status, object{"code": code, "message": message}}
}

// world is a stand-in on a fake clock, where each status lasts a minute.
type world struct {
	*testing.T
	sim   *cdpsim.Sim
	kinds engine.Kinds
	debug bytes.Buffer

	mutex sync.Mutex
	calls []call
	taken int
	// current is the call being answered.
	current call
	// meddle, by operation, may answer in the stand-in's place, or change what serve gets from it.
	meddle map[string]func(serve func() answer) answer
}

// inWorld runs a test, and then checks its traffic against the Swagger.
func inWorld(t *testing.T, test func(w *world)) {
	w := &world{sim: cdpsim.New(new(standin.Store)), kinds: cdp.Kinds(), meddle: map[string]func(func() answer) answer{}}
	w.sim.Pace = time.Minute
	synctest.Test(t, func(t *testing.T) {
		w.T = t
		test(w)
	})
	checkSwagger(t, w.calls)
}

func (w *world) Write(line []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.debug.Write(line)
}

func (w *world) RoundTrip(request *http.Request) (*http.Response, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	data, _ := io.ReadAll(request.Body)
	c := call{Path: request.URL.Path}
	require.NoError(w, json.Unmarshal(data, &c.Body))
	serve := func() (a answer) {
		recorder := httptest.NewRecorder()
		request.Body = io.NopCloser(bytes.NewReader(data))
		if w.sim.ServeHTTP(recorder, request); recorder.Code == http.StatusOK {
			c.reply = recorder.Body.Bytes()
		}
		require.NoError(w, json.Unmarshal(recorder.Body.Bytes(), &a.body))
		return answer{recorder.Code, a.body}
	}
	meddle := w.meddle[c.name()]
	if meddle == nil {
		meddle = func(serve func() answer) answer { return serve() }
	}
	w.current = c
	a := meddle(serve)
	if w.calls = append(w.calls, c); a.status == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	body, _ := json.Marshal(a.body)
	return &http.Response{StatusCode: a.status, Header: http.Header{"X-Cdp-Request-Id": {"id-1"}}, Body: io.NopCloser(bytes.NewReader(body))}, nil
}

// answers makes an operation give these answers first, one for each call.
func (w *world) answers(operation string, answers ...answer) {
	w.meddle[operation] = func(serve func() answer) (a answer) {
		if len(answers) == 0 {
			return serve()
		}
		a, answers = answers[0], answers[1:]
		return a
	}
}

func (w *world) alwaysAnswers(operation string, a answer) {
	w.meddle[operation] = func(func() answer) answer { return a }
}

// edits changes every description of an "environment" or a "workspace".
func (w *world) edits(noun string, edit func(description object)) {
	w.meddle["describe"+strings.ToUpper(noun[:1])+noun[1:]] = func(serve func() answer) answer {
		a := serve()
		if description, found := a.body[noun].(object); found {
			edit(description)
		}
		return a
	}
}

// renames shows one status as another.
func (w *world) renames(noun, from, to string) {
	status, reason := "status", "statusReason"
	if noun == "workspace" {
		status, reason = "instanceStatus", "failureMessage"
	}
	w.edits(noun, func(description object) {
		if description[status] == from {
			description[status], description[reason] = to, "the\nreason"
		}
	})
}

// take returns the calls since it was last called.
func (w *world) take() (calls []call) {
	calls, w.taken = w.calls[w.taken:], len(w.calls)
	return calls
}

func writesOf(calls []call) (writes []call, names []string) {
	for _, c := range calls {
		if c.writes() {
			writes, names = append(writes, c), append(names, c.name())
		}
	}
	return writes, names
}

// wrote checks which writes were sent since the last take, and returns them.
func (w *world) wrote(want ...string) []call {
	w.Helper()
	writes, names := writesOf(w.take())
	require.Equal(w, want, names)
	return writes
}

func (w *world) access() engine.Access {
	return engine.Access{Isolated: true, Vars: cdpsim.Vars("https://cdp.invalid"), Transport: w, Debug: w}
}

func load(kinds engine.Kinds, text string) manifest.Set {
	return manifest.Load([]string{"-"}, strings.NewReader(text), kinds, manifest.Apply)
}

func (w *world) targets(text string) []*engine.Target {
	w.Helper()
	set := load(w.kinds, text)
	require.NoError(w, set.Diagnostics.Err())
	return set.Targets
}

func (w *world) plan(text string) *engine.Run {
	w.Helper()
	return engine.New(w.access()).Plan(w.Context(), w.targets(text), engine.Consent{})
}

func (w *world) planDelete(text string) *engine.Run {
	return engine.New(w.access()).PlanDelete(w.Context(), w.targets(text))
}

func (w *world) run(run *engine.Run) error { return run.Apply(w.Context(), engine.ApplyOptions{}) }

func (w *world) apply(text string) error { return w.run(w.plan(text)) }

func (w *world) destroy(text string) error { return w.run(w.planDelete(text)) }

// has applies manifests as the setting of a test.
func (w *world) has(manifests ...string) {
	w.Helper()
	require.NoError(w, w.apply(strings.Join(manifests, "")))
	w.take()
}

func (w *world) settled(text string) {
	w.Helper()
	run := w.plan(text)
	require.True(w, run.Gate(), run.Err())
	require.NoError(w, run.Err())
	for _, item := range run.Items {
		require.Empty(w, item.Plan.Changes, item.Ref())
		require.Empty(w, item.Plan.Steps, item.Ref())
	}
}

const (
	onAWS = "cloud: aws, region: us-east-1, credential: cred, log_location: 's3a://b/logs', log_identity: role, " +
		"public_key_id: key, vpc_id: vpc-1, subnet_ids: [a, b], default_sg: sg-1, knox_sg: sg-2"
	onAzure = "cloud: azure, region: westeurope, credential: cred, log_location: 'abfs://logs@b', log_identity: id, " +
		"public_key_text: ssh-rsa AAAA, vpc_id: net, subnet_ids: [a], resource_gp: rg, inbound_cidr: 10.0.0.0/8"
	onGCP = "cloud: gcp, region: us-central1, credential: cred, log_location: 'gs://b/logs', log_identity: id, " +
		"public_key_text: ssh-rsa AAAA, vpc_id: net, subnet_ids: [a]"
)

func resource(kind, name string, spec ...string) string {
	return "---\napiVersion: billet.dev/v1\nkind: " + kind + "\nmetadata: {name: " + name + "}\nspec: {" + strings.Join(spec, ", ") + "}\n"
}

func environment(spec ...string) string { return resource("CDPEnvironment", "sample", spec...) }

func workspace(spec ...string) string {
	return resource("MLWorkspace", "lab", append([]string{"environment: sample"}, spec...)...)
}

func groups(groups ...string) string {
	return "k8s_request: {environmentName: sample, instanceGroups: [{" + strings.Join(groups, "}, {") + "}]}"
}

func example(t *testing.T, cloud string) string {
	data, err := os.ReadFile(testkit.Root(t, "examples", "cdp", cloud+".yaml"))
	require.NoError(t, err)
	return string(data)
}

func asJSON(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
