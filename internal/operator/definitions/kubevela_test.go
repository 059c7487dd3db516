package definitions_test

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/encoding/openapi"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/billet/billet/internal/kinds"
	"github.com/billet/billet/internal/testkit"
)

type component struct {
	Name, Type string
	Properties map[string]any
}

func components(t *testing.T, text string) []component {
	var application struct {
		Spec struct{ Components []component }
	}
	require.NoError(t, yaml.Unmarshal([]byte(text), &application))
	return application.Spec.Components
}

func definitionText(t *testing.T, name string, path ...string) string {
	var definition map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(read(t, "deploy", "kubevela", name+".yaml")), &definition))
	text, _, err := unstructured.NestedString(definition, path...)
	require.NoError(t, err)
	return text
}

// evaluate does as KubeVela does: it compiles a text of the definition with the properties and the context as JSON after it.
func (c component) evaluate(t *testing.T, context map[string]any, result string, path ...string) ([]byte, error) {
	text := definitionText(t, c.Type, path...)
	for name, value := range map[string]any{"parameter": c.Properties, "context": context} {
		text += "\n" + name + ": " + toJSON(t, value)
	}
	value := cuecontext.New().CompileString(text)
	if err := value.Validate(); err != nil {
		return nil, err
	}
	return value.LookupPath(cue.ParsePath(result)).MarshalJSON()
}

func (c component) render(t *testing.T) (string, error) {
	output, err := c.evaluate(t, map[string]any{"name": c.Name}, "output", "spec", "schematic", "cue", "template")
	return string(output), err
}

// status returns the health and the message, as JSON.
func (c component) status(t *testing.T, object map[string]any) string {
	context := map[string]any{"output": object}
	healthy, err := c.evaluate(t, context, "isHealth", "spec", "status", "healthPolicy")
	require.NoError(t, err)
	message, err := c.evaluate(t, context, "message", "spec", "status", "customStatus")
	require.NoError(t, err)
	return string(healthy) + " " + string(message)
}

func emrComponent(t *testing.T, properties string) component {
	c := components(t, read(t, "examples", "emr", "application.yaml"))[0]
	require.NoError(t, yaml.Unmarshal([]byte(properties), &c.Properties))
	return c
}

// Before any Application uses a definition, KubeVela validates its template and derives a schema of the properties.
func TestDefinitionsCanBeInstalled(t *testing.T) {
	for _, kind := range kinds.All() {
		context := cuecontext.New()
		template := context.CompileString(definitionText(t, kind.Component, "spec", "schematic", "cue", "template") + "\ncontext: name: string")
		require.NoError(t, template.Validate(), kind.Component)
		parameter := context.CompileString("{}").FillPath(cue.ParsePath("#parameter"), template.LookupPath(cue.ParsePath("parameter")))
		schema, err := openapi.Gen(parameter, &openapi.Config{ExpandReferences: true})
		require.NoError(t, err, kind.Component)
		require.True(t, bytes.Contains(schema, []byte("writeConnectionSecretToRef")), kind.Component)
	}
}

func TestPropertiesAsTerraformTookThem(t *testing.T) {
	output, err := emrComponent(t, `
core_instance_group_ebs_size: "64"
core_instance_group_bid_price: 0.35
core_instance_group_ebs_iops: null
step_concurrency_level: ""
termination_protection: "true"
tags: {cost: 42, "a b": "say \"\\(hi)\""}
configurations_json: '[{"Classification": "spark"}]'
steps: [{name: s, action_on_failure: CONTINUE, hadoop_jar_step: {jar: j, args: [a], main_class: null, properties: null}}]
`).render(t)
	require.NoError(t, err)
	for _, want := range []string{
		`"core_instance_group_ebs_size":64`, `"core_instance_group_bid_price":"0.35"`, `"termination_protection":true`,
		`"cost":"42"`, `"a b":"say \"\\(hi)\""`, `"configurations_json":"[{`, `"jar":"j"`, `"metadata":{"name":"adhoc"}`,
	} {
		require.Contains(t, output, want)
	}
	for _, notGiven := range []string{"ebs_iops", "step_concurrency_level", "deleteResource", "subnet_type"} {
		require.NotContains(t, output, notGiven)
	}
}

func TestMisspeltPropertiesAreRefused(t *testing.T) {
	_, err := emrComponent(t, `deleteResouce: false`).render(t)
	require.ErrorContains(t, err, "deleteResouce")
	_, err = emrComponent(t, `writeConnectionSecretToRef: {name: a, nmespace: b}`).render(t)
	require.ErrorContains(t, err, "writeConnectionSecretToRef")
}

func TestHealthIsOfThePresentGeneration(t *testing.T) {
	for status, want := range map[string]string{
		``:           `false "Waiting for billet-operator"`,
		`status: {}`: `false "Waiting for billet-operator"`,
		`status: {conditions: [{type: Ready, status: "True", observedGeneration: 1, reason: Ready, message: WAITING}]}`:                         `false "Waiting for billet-operator"`,
		`status: {conditions: [{type: Ready, status: "True", observedGeneration: 2, reason: Ready, message: WAITING}]}`:                         `true "Ready: WAITING"`,
		`status: {conditions: [{type: Stalled, status: "True"}, {type: Ready, status: "False", observedGeneration: 2, reason: R, message: M}]}`: `false "R: M"`,
	} {
		var object map[string]any
		require.NoError(t, yaml.Unmarshal([]byte("metadata: {generation: 2}\n"+status), &object))
		require.Equal(t, want, emrComponent(t, `{}`).status(t, object), status)
	}
}

func shared(t *testing.T, parts ...string) string {
	text, err := os.ReadFile(testkit.Shared(t, parts...))
	require.NoError(t, err)
	return string(text)
}

func TestEveryPropertyOfTheVendorsPageIsPassedOn(t *testing.T) {
	c, count := emrComponent(t, `{}`), 0
	values := map[string]any{"string": "x", "number": 1, "bool": true, "list(string)": []string{"x"}}
	// The page's table has lost its borders: a row is a name, a description, a type and whether it is required.
	row := regexp.MustCompile(`(?m)^([a-z0-9_]+)[A-Z].*?(list\(string\)|string|number|bool)(?:true|false)$`)
	page, _, _ := strings.Cut(shared(t, "reference", "kubevela-aws-emr.txt"), "\nwriteConnectionSecretToRef\n")
	for _, match := range row.FindAllStringSubmatch(page, -1) {
		c.Properties[match[1]] = values[match[2]]
		count++
	}
	require.Greater(t, count, 70)
	output, err := c.render(t)
	require.NoError(t, err)
	var object struct{ Spec map[string]any }
	require.NoError(t, json.Unmarshal([]byte(output), &object))
	require.JSONEq(t, toJSON(t, c.Properties), toJSON(t, object.Spec))
}

func toJSON(t *testing.T, value any) string {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}
