package ansible

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/ansible/ansibletest"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/kinds"
	"github.com/billet/billet/internal/param"
)

// coercions are rows of a widget's option, a value as JSON, and what it becomes: null if it is refused.
func coercions() [][3]string {
	return [][3]string{
		{"shiny", `"yes"`, `true`}, {"shiny", `" On "`, `true`}, {"shiny", `"N"`, `false`}, {"shiny", `1`, `true`},
		{"shiny", `1.0`, `true`}, {"shiny", `0.0`, `false`}, {"shiny", `2`, `null`}, {"shiny", `"1.0"`, `null`}, {"shiny", `""`, `null`},
		{"size", `"42"`, `42`}, {"size", `3.0`, `3`}, {"size", `"3.0"`, `3`}, {"size", `3.5`, `null`}, {"size", `"many"`, `null`},
		{"shape", `true`, `"True"`}, {"shape", `"true"`, `"true"`}, {"shape", `5432`, `"5432"`}, {"shape", `4.1`, `"4.1"`}, {"shape", `"0123"`, `"0123"`},
		{"parts", `"a,b"`, `["a", "b"]`}, {"parts", `"a"`, `["a"]`}, {"parts", `7`, `["7"]`}, {"parts", `["a,b", 1, false]`, `["a,b", "1", "False"]`},
		{"parts", `{"a": "b"}`, `null`},
		{"labels", `{"a": true, "b": 42}`, `{"a": "True", "b": "42"}`}, {"labels", `"{\"a\": \"b\"}"`, `{"a": "b"}`},
		{"labels", `"{'a': 'b c', 'd': True}"`, `{"a": "b c", "d": "True"}`}, {"labels", `"a=1, b=x=y c="`, `{"a": "1", "b": "x=y", "c": ""}`},
		{"labels", `"a='b, c' d=e\\ f g=\"it's\""`, `{"a": "b, c", "d": "e f", "g": "it's"}`},
		{"labels", `"a=1, b"`, `null`}, {"labels", `"words"`, `null`}, {"labels", `"{broken"`, `null`}, {"labels", `["a"]`, `null`},
	}
}

func TestCoercions(t *testing.T) {
	// JSON text is not Ansible's to convert.
	for _, row := range append(coercions(), [3]string{"settings", `{"a": true}`, `{"a": "true"}`}) {
		s := new(shelf)
		got := s.call(t, "widget", redWidget+`, "`+row[0]+`": `+row[1])
		if row[2] == "null" {
			require.Contains(t, got.Msg, row[0], row)
			continue
		}
		require.Empty(t, got.Msg, row)
		value := param.Encode(s.widget).Get(row[0])
		if value == nil {
			value = &document.Node{Kind: document.Scalar, Literal: true, Text: "false"}
		}
		require.JSONEq(t, row[2], value.JSON(), row)
	}
}

func TestAnsibleAgreesWithTheCoercions(t *testing.T) {
	const script = `
import json, sys
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
spec = {"shiny": {"type": "bool"}, "size": {"type": "int"}, "shape": {"type": "str"},
        "parts": {"type": "list", "elements": "str"}, "labels": {"type": "dict"}}
for option, value, _ in json.loads(sys.argv[1]):
    outcome = ArgumentSpecValidator(spec).validate({option: json.loads(value)})
    value = None if outcome.error_messages else outcome.validated_parameters[option]
    print(json.dumps({k: str(v) for k, v in value.items()} if isinstance(value, dict) else value))
`
	rows, err := json.Marshal(coercions())
	require.NoError(t, err)
	output := ansibletest.Newest(t).Run(t, "python3", "-c", script, string(rows))
	lines := strings.Split(strings.TrimSpace(output), "\n")
	require.Len(t, lines, len(coercions()))
	for i, row := range coercions() {
		require.JSONEq(t, row[2], lines[i], row)
	}
}

func FuzzArguments(f *testing.F) {
	all := kinds.All()
	for _, m := range modulesOf(all) {
		arguments := document.NewMap()
		if starter, _ := document.Parse("", []byte(m.kind.Starter)); !m.info && len(starter) > 0 {
			arguments = starter[0]
		}
		f.Add(arguments.With("name", document.String("example")).With("_billet_module", document.String(m.name())).JSON())
	}
	f.Add(`{"_billet_module": "env", "environment": "x", "state": "absent", "tags": "a=1 b='c d'", "subnets": "a,b", "freeipa": "{'multiAz': True}"}`)
	f.Add(`{"_billet_module": "ml", "crn": "crn:cdp:ml", "database": {"existingDatabasePassword": 1}, "_billet_environment": {"A": 1}, "metadata": "name=x"}`)
	f.Fuzz(func(t *testing.T, input string) {
		task, err := readTask(all, []byte(input))
		if err == nil {
			call, faults := task.decode(nil)
			if err = faults.Err(); err == nil {
				require.True(t, call.search != nil || call.item.Name != "", "a task that names nothing was accepted")
				return
			}
		}
		out := newResult()
		out.fail(err)
		require.True(t, utf8.ValidString(out["msg"].(string)))
		require.NotRegexp(t, "^$|[\x00-\x1f]", out["msg"])
	})
}
