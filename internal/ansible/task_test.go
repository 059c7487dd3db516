package ansible

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/engine"
)

func TestChangedIsTrueExactlyWhenSomethingChanges(t *testing.T) {
	s := new(shelf)
	for _, arguments := range []string{redWidget, `"name": "w", "colour": "blue"`, `"widget": "w", "state": "Absent"`} {
		before, waits := s.widget, s.waits
		require.True(t, s.call(t, "widget", arguments+`, "_ansible_check_mode": true`).Changed, arguments)
		require.Equal(t, before, s.widget, "check mode wrote")
		require.Equal(t, waits, s.waits, "check mode waited")

		first := s.call(t, "widget", arguments)
		require.True(t, first.Changed, arguments)
		require.Empty(t, first.Warnings)
		for _, again := range []string{arguments, arguments + `, "_ansible_check_mode": true`} {
			got := s.call(t, "widget", again)
			require.False(t, got.Changed || got.Failed, again)
			require.JSONEq(t, first.get("widget"), got.get("widget"))
		}
	}
	require.Nil(t, s.widget)
}

func TestAFailedWriteIsAChangeOnlyIfItTookEffect(t *testing.T) {
	for _, lost := range []bool{false, true} {
		got := (&shelf{writeErr: errors.New("out of\x1b[2J\nglue"), lostReply: lost}).call(t, "widget", redWidget)
		require.True(t, got.Failed)
		require.Equal(t, `Widget/w: write: out of\x1b[2J; glue`, got.Msg)
		require.Equal(t, lost, got.Changed)
	}
}

func TestConsent(t *testing.T) {
	for change, option := range map[string]string{`"size": 2`: "allow_disruption", `"shape": "round"`: "replace"} {
		s, arguments := stocked(), redWidget+", "+change
		for _, check := range []bool{true, false} {
			got := s.call(t, "widget", fmt.Sprintf(`%s, "_ansible_check_mode": %t`, arguments, check))
			require.True(t, got.Failed && !got.Changed)
			require.Contains(t, got.Msg, "set "+option+": true")
			require.Equal(t, stocked().widget, s.widget)
		}
		arguments += `, "` + option + `": "yes"`
		require.True(t, s.call(t, "widget", arguments).Changed)
		require.False(t, s.call(t, "widget", arguments).Changed, "consent alone must change nothing")
	}
}

func TestWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := (&shelf{slow: true}).call(t, "widget", redWidget+`, "wait": false`)
		require.True(t, got.Changed && !got.Failed)
		require.Equal(t, []string{"Widget/w is not finished, because wait is off; run the task again to polish"}, got.Warnings)

		got = (&shelf{slow: true}).call(t, "widget", redWidget+`, "timeout": "60", "debug_endpoints": true`)
		require.True(t, got.Changed && got.Failed)
		require.Equal(t, "Widget/w: settle: timed out after 1m0s: still drying", got.Msg)
		require.Subset(t, got.SDKOutLines, []string{"write: done", "settle: still drying", "settle: failed"})
	})
}

func TestDiff(t *testing.T) {
	for arguments, want := range map[string]string{
		`"name": "w", "colour": "blue"`:  `"before": {"colour": "red"}, "after": {"colour": "blue"}`,
		`"name": "w", "state": "absent"`: `"before": {"state": "present"}, "after": {"state": "absent", "destroyed": "its parts"}`,
	} {
		got := stocked().call(t, "widget", arguments+`, "_ansible_diff": true`)
		require.JSONEq(t, `{"before_header": "Widget/w", "after_header": "Widget/w", `+want+`}`, got.get("diff"))
	}
	require.Empty(t, stocked().call(t, "widget", redWidget+`, "_ansible_diff": true`).get("diff"))
}

func TestBadInputFailsBeforeAnyRequest(t *testing.T) {
	for arguments, want := range map[string]string{
		redWidget + `, "alow_disruption": true`:                        `Unsupported parameters for (billet.cloud.widget) module: alow_disruption; did you mean "allow_disruption"?`,
		`"name": "w", "state": "absent", "keep_everything": true`:      "module: keep_everything",
		`"name": "w", "state": "absent", "purge": ""`:                  "purge: expected true or false, found an empty string",
		`"name": "w", "state": "absent", "purge": "nope"`:              "purge: expected true or false",
		`"name": "w", "state": "abesnt"`:                               `state: "abesnt" is not one of present, absent; did you mean "absent"?`,
		redWidget + `, "state": ["absent"]`:                            `state: ["absent"] is not one of`,
		redWidget + `, "state": ""`:                                    `state: "" is not one of`,
		redWidget + `, "widget": "other"`:                              `"name" and "widget" are the same parameter`,
		redWidget + `, "size": "big", "labels": 3`:                     `size: expected a number, found "big"; labels: expected a map`,
		redWidget + `, "metadata": {"namespace": "a/b"}`:               "metadata.namespace: ",
		redWidget + `, "_ansible_check_mode": "perhaps"`:               "_ansible_check_mode",
		redWidget + `, "parts": ` + strings.Repeat("[", 100):           "nested more than",
		redWidget + `, "shape": "` + strings.Repeat("x", 17<<20) + `"`: "larger than the limit",
		`"state": "absent"`:                                            `missing required parameter "name"`,
		`"name": ["w"], "state": "absent"`:                             "name: expected a single value",
	} {
		s := stocked()
		got := s.call(t, "widget", arguments)
		require.True(t, got.Failed && !got.Changed, "%.100s", arguments)
		require.Contains(t, got.Msg, want)
		require.Zero(t, s.reads)
	}
}

func TestDeletingNeedsNoValidSpec(t *testing.T) {
	got := stocked().call(t, "widget", `"name": "w", "state": "absent", "size": "big"`)
	require.True(t, got.Changed)
	require.Equal(t, []string{`size: expected a number, found "big"`}, got.Warnings)
	require.False(t, stocked().call(t, "widget", `"name": "w", "state": "absent", "deleteResource": false`).Changed)
}

func TestAnAliasMayRepeatAValue(t *testing.T) {
	require.False(t, stocked().call(t, "widget", redWidget+`, "widget": "w"`).Failed)
}

func TestMetadataNamesTheOwner(t *testing.T) {
	s := stocked()
	s.call(t, "widget", `"widget": "w", "colour": "red"`)
	require.Equal(t, engine.Meta{Name: "w", Namespace: "default"}, s.owner)
	s.call(t, "widget", redWidget+`, "metadata": {"name": "etl", "namespace": "data"}`)
	require.Equal(t, engine.Meta{Name: "etl", Namespace: "data"}, s.owner)
}

func TestSecretsAreMaskedWhereverTheServiceRepeatsThem(t *testing.T) {
	const secret = "hunter2-MARKER"
	t.Setenv("WIDGET_PASSWORD", secret)
	for _, password := range []string{`"` + secret + `"`, `{"env": "WIDGET_PASSWORD"}`} {
		s := &shelf{writeErr: errors.New("weak password " + secret), lostReply: true}
		got := s.call(t, "widget", redWidget+`, "debug": true, "_ansible_diff": true, "password": `+password)
		require.Equal(t, secret, s.widget.Password.Reveal())
		require.Contains(t, got.get("widget"), "set (secret)")
		require.NotContains(t, fmt.Sprintf("%s", got.raw), secret)
	}
}

func TestAMistypedSecretIsNotQuotedAsAnOption(t *testing.T) {
	for _, arguments := range []string{`"password:MARKER": null`, `"password": "first", "MARKER": null`} {
		got := stocked().call(t, "widget", redWidget+", "+arguments)
		require.Contains(t, got.Msg, "put a blank after a colon")
		require.NotContains(t, got.Msg, "MARKER")
	}
}

func TestInfo(t *testing.T) {
	got := stocked().call(t, "widget_info", `"name": "w"`)
	require.JSONEq(t, `[{"colour": "red", "log": ["set "]}]`, got.get("widgets"))
	require.JSONEq(t, `[{"id": "w"}]`, got.get("outputs"))
	require.Equal(t, "[]", stocked().call(t, "widget_info", `"name": "other"`).get("widgets"))
	require.Contains(t, stocked().call(t, "widget_info", `"state": "absent"`).Msg, "Unsupported parameters")
}

func TestRunModuleKnowsWhenAnsibleCalls(t *testing.T) {
	const input = `{"_billet_module": "billet.cloud.nothing"}`
	file := filepath.Join(t.TempDir(), "args")
	require.NoError(t, os.WriteFile(file, []byte(input), 0o600))
	for _, args := range [][]string{{"billet"}, {"billet", file}, {"billet", "ansible", "install"}} {
		_, ran := RunModule(args, nil, nil)
		require.False(t, ran, args)
	}
	for _, args := range [][]string{{"env", "ansible", "module"}, {"/tmp/AnsiballZ___billet", file}} {
		var out strings.Builder
		status, ran := RunModule(args, strings.NewReader(input), &out)
		require.True(t, ran)
		require.Equal(t, 1, status)
		require.Contains(t, out.String(), `has no module \"billet.cloud.nothing\"`)
	}
	require.NoFileExists(t, file)
}
