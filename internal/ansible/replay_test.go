package ansible

import (
	"encoding/json"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/ansible/ansibletest"
	"github.com/billet/billet/internal/testkit"
)

// recording is what cloudera.cloud 2.5.1 did with one task.
type recording struct {
	Name, Module  string
	CheckMode     bool `json:"check_mode"`
	Given, Params json.RawMessage
	Requests      []request
	Result        reply
	Defects       []string
}

func recordings(t *testing.T) (all []recording) {
	data, err := os.ReadFile(testkit.Shared(t, "cdp", "cases.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &all))
	return all
}

// outcome is what billet must do with a recorded task.
type outcome struct {
	changed bool
	// fails is a part of the message, if the task must fail.
	fails string
	// writes names the operations that must be sent. If it is nil, the recorded requests must be, exactly.
	writes []string
	// sends is JSON whose keys must have these values in the last write.
	sends string
	// returns is a part of the result. If it is empty, the recorded document must be returned, exactly.
	returns string
	warns   string
}

func TestRecordedCases(t *testing.T) {
	control, all := withProfile(t, ansibletest.Newest(t)).Install(t, "--as-cloudera"), recordings(t)
	scenes := map[string]json.RawMessage{}
	for _, c := range all {
		scenes[c.Name] = c.Given
	}
	mock := startMock(t, scenes)
	var tasks []map[string]any
	for _, c := range all {
		tasks = append(tasks, map[string]any{"cloudera.cloud." + c.Module: c.Params, "check_mode": c.CheckMode, "environment": mock.endpoint(c.Name)})
	}
	differences := differences()
	for i, got := range play(t, control, tasks) {
		c := all[i]
		want, differs := differences[c.Name]
		delete(differences, c.Name)
		t.Run(c.Name, func(t *testing.T) {
			if !differs {
				require.Subset(t, []string{"D15"}, c.Defects, "a defect needs its right behaviour stated")
				require.False(t, c.Result.Failed, "a failure needs its cause stated")
				want.changed = c.Result.Changed
			}
			_, writes := mock.seen(c.Name)
			want.checkResult(t, c, got)
			want.checkWrites(t, c, writes)
		})
	}
	require.Empty(t, differences, "no such case")
}

func (want outcome) checkResult(t *testing.T, c recording, got reply) {
	require.Equal(t, want.fails != "", got.Failed, got.Msg)
	require.Contains(t, got.Msg, want.fails)
	require.Equal(t, want.changed, got.Changed, "changed")
	require.Contains(t, strings.Join(got.Warnings, "\n"), want.warns)
	if strings.Contains(c.Name, "noop") {
		require.Empty(t, got.Warnings)
	}
	whole, err := json.Marshal(got.raw)
	require.NoError(t, err)
	require.Contains(t, string(whole), want.returns)
	if want.returns == "" && !got.Failed {
		key := map[string]string{"env": "environment", "env_info": "environments", "ml": "workspace", "ml_info": "workspaces"}[c.Module]
		requireKept(t, c.Result.raw[key], got.raw[key])
	}
}

// requireKept allows keys beyond the recorded ones, since upstream drops those that its model lacks.
func requireKept(t *testing.T, recorded, returned json.RawMessage) {
	var want, got any
	require.NoError(t, json.Unmarshal(recorded, &want))
	require.NoError(t, json.Unmarshal(returned, &got))
	if string(recorded) == "{}" {
		require.Equal(t, want, got)
	}
	require.Empty(t, cmp.Diff(want, reduced(got, want), tagsInAnyOrder()))
}

// reduced returns value with only the keys that model has.
func reduced(value, model any) any {
	switch value := value.(type) {
	case map[string]any:
		out := map[string]any{}
		keys, _ := model.(map[string]any)
		for key := range keys {
			out[key] = reduced(value[key], keys[key])
		}
		return out
	case []any:
		out := slices.Clone(value)
		items, _ := model.([]any)
		for i := range min(len(out), len(items)) {
			out[i] = reduced(out[i], items[i])
		}
		return out
	}
	return value
}

func tagsInAnyOrder() cmp.Option {
	key := func(item any) string {
		tag, _ := item.(map[string]any)
		name, _ := tag["key"].(string)
		return name
	}
	return cmp.FilterPath(func(p cmp.Path) bool { return strings.Contains(p.GoString(), `["tags"]`) },
		cmpopts.SortSlices(func(a, b any) bool { return key(a) < key(b) }))
}

func (want outcome) checkWrites(t *testing.T, c recording, writes []request) {
	if want.writes == nil {
		require.Empty(t, cmp.Diff(c.Requests, writes, cmpopts.EquateEmpty(), tagsInAnyOrder()))
		return
	}
	operations := []string{}
	for _, write := range writes {
		operations = append(operations, path.Base(write.Path))
	}
	require.Equal(t, want.writes, operations)
	if want.sends != "" {
		sent, err := json.Marshal(writes[len(writes)-1].Body)
		require.NoError(t, err)
		requireKept(t, json.RawMessage(want.sends), sent)
	}
}
