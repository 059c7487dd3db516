package cli_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/cli"
	"github.com/billet/billet/internal/cli/render"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/engine/enginetest"
)

type shell struct {
	*testing.T
	*enginetest.Widgets
	ctx   context.Context
	kinds engine.Kinds
}

func newShell(t *testing.T) shell {
	t.Setenv("BILLET_SANDBOX", "")
	widgets, kinds := enginetest.New()
	return shell{t, widgets, t.Context(), kinds}
}

// run gives the command stdin, and requires its exit status.
func (s shell) run(status int, command, stdin string) (stdout, stderr string) {
	s.Helper()
	var out, errOut strings.Builder
	got := cli.Main(s.ctx, strings.Fields(command), cli.Streams{In: strings.NewReader(stdin), Out: &out, Err: &errOut}, s.kinds)
	require.Equal(s, status, got, "%s\n%s%s", command, &out, &errOut)
	return out.String(), errOut.String()
}

func (s shell) report(status int, command, stdin string) (report render.Report) {
	s.Helper()
	stdout, _ := s.run(status, command+" -o json", stdin)
	require.NoError(s, json.Unmarshal([]byte(stdout), &report), stdout)
	require.NotNil(s, report.Resources)
	return report
}

func widget(spec string) string {
	return "apiVersion: billet.dev/v1\nkind: Widget\nmetadata: {name: w}\nspec: {" + spec + "}\n---\n"
}

func TestLifeCycle(t *testing.T) {
	s := newShell(t)
	s.run(2, "plan --detailed-exitcode -f -", widget("size: 1"))
	_, stderr := s.run(1, "apply -f -", widget("size: 1"))
	require.Contains(t, stderr, "pass --yes")
	require.Empty(t, s.Writes())

	created := s.report(0, "apply --yes -f -", widget("size: 1, label: x")).Resources[0]
	require.Equal(t, engine.Create, created.Action)
	require.Contains(t, created.Changes, engine.Change{Path: "size", To: 1.0})
	require.Equal(t, map[string]string{"label": "x"}, created.Outputs)

	exported, _ := s.run(0, "export widget/w", "")
	s.run(0, "plan --detailed-exitcode -f -", exported)
	s.run(0, "apply -f -", exported)
	stdout, _ := s.run(0, "get", "")
	require.Equal(t, "KIND    NAME  STATUS  ID\nWidget  w     UP      a/w\n", stdout)

	s.run(1, "destroy Widget/w", "")
	stdout, _ = s.run(0, "destroy --yes -f -", widget("size: broken"))
	require.Contains(t, stdout, "! DATA LOSS: its data")
	require.Equal(t, []string{"create a/w", "delete a/w"}, s.Writes())
	s.run(0, "destroy -f -", widget("size: 1"))
	s.run(1, "get Widget/w", "")
	require.Empty(t, s.report(0, "get", "").Resources)
}

func TestReplacementAndDisruptionNeedTheirFlags(t *testing.T) {
	s := newShell(t)
	s.run(0, "apply --yes -f -", widget("size: 2"))

	stdout, _ := s.run(0, "plan -f -", widget("size: 4, shape: square"))
	require.Contains(t, stdout, `! Widget/w: replace (the test)
    ~ size: 2 -> 4
    ! shape: "round" -> "square"  [needs replacement]
    ! DATA LOSS: its data
    ! blocked: changing shape needs a replacement; to allow that, pass --replace Widget/w

Plan: 1 to replace.`)
	require.Contains(t, s.report(1, "apply --yes --allow-disruption -f -", widget("size: 4, shape: square")).Resources[0].Error, "--replace Widget/w")
	require.Contains(t, s.report(1, "apply --yes -f -", widget("size: 2, label: x")).Resources[0].Error, "--allow-disruption")
	s.run(1, "apply --yes --replace Widget/other -f -", widget("size: 2"))
	require.Len(t, s.Writes(), 1)

	s.run(0, "apply --yes --allow-disruption -f -", widget("size: 2, label: x"))
	s.run(0, "apply --yes --replace Widget/w -f -", widget("size: 2, shape: square"))
	require.Equal(t, []string{"create a/w", "update a/w", "replace a/w"}, s.Writes())
}

func TestANameThatFitsSeveralIsRefused(t *testing.T) {
	s, both := newShell(t), widget("size: 1")+widget("size: 1, zone: b")
	s.run(0, "apply --yes -f -", both)
	for _, command := range []string{"destroy --yes Widget/w", "export Widget/w", "apply --yes --replace Widget/w -f -"} {
		_, stderr := s.run(1, command, both)
		require.Contains(t, stderr, "Widget/w fits 2 things")
	}
	s.run(1, "destroy --yes Widget", "")
	s.run(1, "destroy --yes", "")
	s.run(0, "destroy --yes Widget/b/w", "")
	require.Equal(t, []string{"delete b/w"}, s.Writes()[2:])
}

func TestDeleteResourceFalseKeepsIt(t *testing.T) {
	s, kept := newShell(t), widget("size: 1, deleteResource: false")
	s.run(0, "apply --yes -f -", kept)
	stdout, _ := s.run(0, "destroy --yes -f -", kept)
	require.Contains(t, stdout, "kept, because deleteResource is false")
	require.NotContains(t, stdout, "\nWidget/w:", "no status is known")
	require.Len(t, s.Writes(), 1)
}

func TestExpectAppliesOnlyThePlanThatWasSeen(t *testing.T) {
	s := newShell(t)
	s.run(0, "apply --yes -f -", widget("size: 1"))
	digest := s.report(0, "plan -f -", widget("size: 3")).Digest
	markdown, _ := s.run(0, "plan -o markdown -f -", widget("size: 3"))
	require.Contains(t, markdown, "`"+digest+"`")

	s.run(1, "apply --yes --expect="+digest+" -f -", widget("size: 4"))
	s.run(1, "apply --yes --expect= -f -", widget("size: 3"))
	s.run(0, "apply --yes -f -", widget("size: 2"))
	s.run(1, "apply --yes --expect="+digest+" -f -", widget("size: 3"))
	require.Len(t, s.Writes(), 2)
	s.run(0, "apply --yes -f -", widget("size: 1"))
	s.run(0, "apply --yes --expect="+digest+" -f -", widget("size: 3"))
}

func TestFailuresAreJSONToo(t *testing.T) {
	s := newShell(t)
	require.Contains(t, s.report(1, "plan --nonsense", "").Error, "unknown flag")
	require.Contains(t, s.report(1, "nonsense", "").Error, "unknown command")
	require.Equal(t, "access denied", s.report(1, "plan -f -", widget("size: 1, fault: read")).Resources[0].Error)
	require.Equal(t, "it is someone else's", s.report(1, "plan -f -", widget("size: 1, fault: foreign")).Resources[0].Error)
	require.Equal(t, 4, s.report(1, "validate -f -", widget("size: 0")).Diagnostics[0].Line)
	_, stderr := s.run(1, "validate -o json -f -", widget("size: 0"))
	require.Contains(t, stderr, "<stdin>:4:14: size: must be at least 1")
}

func TestTextStaysText(t *testing.T) {
	s, hostile := newShell(t), widget("size: 1, password: hunter2, label: \"\\e[2J\\n```\\n<img>\\x9b\"")
	for _, command := range []string{"plan -f -", "plan -o markdown -f -", "apply --yes -f -", "get Widget/w", "export Widget/w"} {
		stdout, stderr := s.run(0, command, hostile)
		require.False(t, strings.ContainsAny(stdout+stderr, "\x1b\u009b"), "%s: %q", command, stdout)
		require.NotContains(t, stdout, "\n<img>", command)
		require.NotContains(t, stdout+stderr, "hunter2", command)
		if strings.Contains(command, "markdown") {
			require.Contains(t, stdout, "\n````diff\n")
		}
	}
}

func TestInterruptSaysWhatIsStillRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShell(t)
		var interrupt context.CancelFunc
		s.ctx, interrupt = context.WithCancel(s.ctx)
		time.AfterFunc(5*time.Minute, interrupt)
		_, stderr := s.run(1, "apply --yes -f -", widget("size: 1, polls: 100"))
		require.Contains(t, stderr, "[00:00] Widget/w: wait: STARTING\n[01:")
		require.Contains(t, stderr, "Widget/w is still running in the cloud (STARTING)")

		s.ctx = t.Context()
		require.NotEmpty(t, s.report(0, "apply --no-wait -f -", widget("size: 1")).Resources[0].Waiting)
		require.Contains(t, s.report(1, "apply --timeout 30 -f -", widget("size: 1")).Resources[0].Error, "timed out after 30s")
		require.Equal(t, "UP", s.report(0, "apply -f -", widget("size: 1")).Resources[0].Status)
		require.Len(t, s.Writes(), 1)
	})
}

func TestReferenceCommands(t *testing.T) {
	s := newShell(t)
	stdout, _ := s.run(0, "explain Widget.spec.count", "")
	require.Contains(t, stdout, "size  (integer)\n    Changes in place. Required. At least 1. Also spelt count.\n")
	stdout, _ = s.run(0, "explain Widget.providerRef.name", "")
	require.Contains(t, stdout, "\nproviderRef.name  (string)")
	_, stderr := s.run(1, "explain Widget.shap", "")
	require.Contains(t, stderr, `did you mean "shape"?`)
	starter, _ := s.run(0, "init Widget", "")
	s.run(0, "validate -f -", starter)
	stdout, _ = s.run(0, "__complete explain Widget.s", "")
	require.Contains(t, stdout, "Widget.shape\n")
	stdout, _ = s.run(0, "completion bash", "")
	require.Contains(t, stdout, "__start_billet")
}
