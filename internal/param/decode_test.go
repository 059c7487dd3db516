package param_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/param"
)

type setting struct {
	Key    string    `json:"Key" required:"true"`
	Nested []setting `json:"Nested"`
}

type spec struct {
	Name     string            `json:"name" aliases:"title" required:"true"`
	Count    int               `json:"count" default:"2" min:"0" max:"99"`
	On       bool              `json:"on" default:"true"`
	Tunnel   v1.Opt[bool]      `json:"tunnel" default:"true"`
	Cloud    string            `json:"cloud" choices:"aws,GCP"`
	Blocks   []string          `json:"blocks" format:"cidr4"`
	Order    []string          `json:"order" default:"[a, b]"`
	Tags     map[string]string `json:"tags"`
	ID       string            `json:"id" pattern:"j-[0-9]+" must:"look like j-1"`
	Settings []setting         `json:"settings" text:"json"`
	Extra    v1.JSON           `json:"extra"`
	Password v1.Secret         `json:"password"`
}

func decode(t *testing.T, text string) (*spec, *param.Report) {
	documents, faults := document.Parse("f", []byte(text))
	require.Empty(t, faults)
	decoded := &spec{}
	return decoded, param.Decode(documents[0], decoded, param.Options{})
}

func TestSpellingsGiveTheSameSpec(t *testing.T) {
	want, _ := decode(t, `{name: x, count: 3, on: false, cloud: GCP, settings: [{Key: k}], extra: {a: [1]}}`)
	got, report := decode(t, `{title: x, count: "3", on: No, cloud: gcp, settings: '[ {"key": "k"} ]', extra: '{"a": [1]}', id: null, blocks: ""}`)
	require.Empty(t, report.Diagnostics)
	require.Equal(t, want, got)
	require.True(t, report.Given("name"))
	require.False(t, report.Given("id"))
}

func TestTextIsKeptExactly(t *testing.T) {
	got, report := decode(t, "name: 012345678901\ntags: {a: 0123, b: 1.10, c: NO, d: 1e3, e: 2027-01-05, no: true}")
	require.Empty(t, report.Diagnostics)
	require.Equal(t, "012345678901", got.Name)
	require.Equal(t, map[string]string{"a": "0123", "b": "1.10", "c": "NO", "d": "1e3", "e": "2027-01-05", "no": "true"}, got.Tags)
}

func TestDefaultsAreNotGiven(t *testing.T) {
	got, _ := decode(t, "name: x")
	require.Equal(t, &spec{Name: "x", Count: 2, On: true, Tunnel: v1.Opt[bool]{Value: true}, Order: []string{"a", "b"}}, got)
	require.JSONEq(t, `{"name": "x"}`, param.Encode(got).JSON())
	require.JSONEq(t, `{"name": "x", "count": 2, "on": true, "tunnel": true, "order": ["a", "b"]}`, param.EncodeWithDefaults(got).JSON())
}

func TestEncodeIsTheInverse(t *testing.T) {
	want, _ := decode(t, `{name: "1", count: 0, on: no, tunnel: yes, blocks: [], order: [], settings: [{Key: a, Nested: [{Key: b}]}], extra: [1], password: {env: P}}`)
	got, report := decode(t, param.Encode(want).JSON())
	require.Empty(t, report.Diagnostics)
	require.Equal(t, want, got)
}

func TestEveryFaultInOnePass(t *testing.T) {
	_, report := decode(t, `name: x
title: y
cuont: 1
on: maybe
cloud: awz
blocks: [10.0.0.0/8, 10.0.0.0/33, "::/0"]
tags: {a: [b], c: }
id: x
settings: '[{"Nested": []}]'
extra: '{"a"'
`)
	report.Errorf("on", "a check of a faulty value adds nothing")
	report.Errorf("order[0]", "falls back to the start")
	require.Equal(t, `f:1:1: order[0]: falls back to the start
f:2:1: "name" and "title" are the same parameter; give only one
f:3:1: unknown key "cuont"; did you mean "count"?
f:4:5: on: expected true or false, found "maybe"
f:5:8: cloud: "awz" is not one of aws, GCP; did you mean "aws"?
f:6:22: blocks[1]: "10.0.0.0/33" is not a CIDR block such as 10.0.0.0/16
f:6:35: blocks[2]: "::/0" is not an IPv4 CIDR block
f:7:11: tags.a: expected a single value, found a list
f:7:16: tags.c: has no value; write "" for an empty one
f:8:5: id: "x" must look like j-1
f:9:11: missing required parameter "settings[0].Key"
f:10:8: extra: invalid JSON: unexpected EOF (line 1, column 5 of the text)`, report.Diagnostics.Sorted().String())
}

func TestNumbers(t *testing.T) {
	for text, want := range map[string]string{
		"1.5": "whole number", "010": "octal", "-1": "at least 0", "100": "at most 99", "NaN": "expected a number", "'1,5'": "expected a number",
	} {
		_, report := decode(t, "name: x\ncount: "+text)
		require.ErrorContains(t, report.Diagnostics.Err(), want)
	}
}

func TestSecretsNeverPrint(t *testing.T) {
	got, report := decode(t, "{name: x, password: hunter2}")
	require.Equal(t, "hunter2", got.Password.Reveal())
	require.Equal(t, []string{"hunter2"}, report.Secrets)
	encoded, err := json.Marshal(got)
	require.NoError(t, err)
	require.NotContains(t, fmt.Sprintf("%v %+v %#v %s %s", got, got, got, encoded, param.Encode(got).JSON()), "hunter2")

	for _, mistyped := range []string{"{hunter2}", "[hunter2]", "{env: [hunter2]}"} {
		_, report = decode(t, "name: x\npassword: "+mistyped)
		require.ErrorContains(t, report.Diagnostics.Err(), "f:2:11: password: expected text")
		require.NotContains(t, report.Diagnostics.String(), "hunter2")
	}
	for _, mistyped := range []string{"{name: x, password:hunter2}", "{name: x, password=hunter2}", "{name: x, password: a,hunter2}"} {
		_, report = decode(t, mistyped)
		require.ErrorContains(t, report.Diagnostics.Err(), "put a blank after a colon")
		require.NotContains(t, fmt.Sprintf("%#v", report.Diagnostics), "hunter2")
	}
}
