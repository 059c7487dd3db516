package manifest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/engine/enginetest"
	"github.com/billet/billet/internal/manifest"
)

func widget(name, spec string) string {
	return "apiVersion: billet.dev/v1\nkind: Widget\nmetadata: {name: " + name + "}\nspec: " + spec + "\n---\n"
}

func load(text string, purpose manifest.Purpose) manifest.Set {
	_, kinds := enginetest.New()
	return manifest.Load([]string{manifest.Stdin}, strings.NewReader(text), kinds, purpose)
}

func folder(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func TestFolder(t *testing.T) {
	t.Setenv("WIDGET_PASSWORD", "from env")
	dir := folder(t, map[string]string{
		"a.YML":        widget("a", "{size: 1, password: {file: pass.txt}}"),
		"b.json":       `[{"apiVersion": "billet.dev/v1", "kind": "Widget", "metadata": {"name": "b"}, "spec": {"size": 1, "password": {"env": "WIDGET_PASSWORD"}}}]`,
		"pass.txt":     "\ufefffrom file\r\n",
		".hidden.yaml": "not: [a manifest",
		"empty.yaml":   "",
	})
	_, kinds := enginetest.New()
	set := manifest.Load([]string{dir, filepath.Join(dir, "b.json")}, nil, kinds, manifest.Apply)
	require.Empty(t, set.Diagnostics)
	require.Len(t, set.Targets, 2)
	require.Equal(t, []string{"from file"}, set.Targets[0].Secrets)
	require.Equal(t, []string{"from env"}, set.Targets[1].Secrets)
}

func TestSecretsAreNeededOnlyToApply(t *testing.T) {
	text := widget("a", "{size: 1, password: {env: WIDGET_UNSET}}")
	require.Empty(t, load(text, manifest.Validate).Diagnostics)
	require.EqualError(t, load(text, manifest.Apply).Diagnostics.Err(), "<stdin>:4:27: password: the environment variable WIDGET_UNSET is not set")
}

func TestApplication(t *testing.T) {
	set := load(`apiVersion: core.oam.dev/v1beta1
kind: Application
metadata: {name: app, namespace: team}
spec:
  components:
    - {name: web, type: webservice, properties: {image: x}}
    - {name: a, type: widget, dependsOn: [b, web], properties: {size: 1, providerRef: {name: aws}}}
    - {name: b, type: widget, dependsOn: [wbe], properties: {size: 1, name: other}}
    - {name: c, type: widgte}
---
apiVersion: terraform.core.oam.dev/v1beta1
kind: Provider
metadata: {name: aws}
`, manifest.Apply)
	require.Equal(t, `<stdin>:7:74: warning: providerRef: only the operator acts on this
<stdin>:8:43: warning: dependsOn: no component is named "wbe"; did you mean "web"?`, set.Diagnostics.String())
	require.Equal(t, []string{
		"component web (type webservice)", `component c (type widgte; did you mean "widget"?)`, "Provider aws (terraform.core.oam.dev/v1beta1)",
	}, set.Skipped)
	require.Equal(t, engine.Meta{Name: "a", Namespace: "team"}, set.Targets[0].Meta)
	require.Contains(t, set.Targets[0].Needs, engine.Ref{Kind: "Widget", Name: "a/other"})
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "no resources in -",
		"just text":                             "<stdin>:1:1: expected a manifest",
		"name: x":                               `missing required key "apiVersion"`,
		widget("a/b", "{size: 1}"):              `<stdin>:3:18: name: "a/b" must be`,
		widget("a", "null"):                     `missing required parameter "size"`,
		widget("a", "{size: 1, shape: square}"): "<stdin>:4:8: size: must be even",
		widget("a", "{size: 1}") + widget("b", "{size: 2, name: a}"):              "<stdin>:9:7: Widget/a/a is declared twice; the first is at <stdin>:4:7",
		widget("a", "{size: 1, parent: b}") + widget("b", "{size: 1, parent: a}"): "depends on itself",
		strings.Replace(widget("a", "{size: 1}"), "Widget", "Widgte", 1):          `<stdin>:2:7: unknown kind "Widgte"`,
		strings.Replace(widget("a", "{size: 1}"), "billet.dev", "bilet.dev", 1):   `<stdin>:1:13: unknown apiVersion`,
		strings.Replace(widget("a", "{size: 1}"), "spec", "sepc", 1):              `<stdin>:4:1: unknown key "sepc"; did you mean "spec"?`,
	} {
		require.ErrorContains(t, load(text, manifest.Apply).Diagnostics.Err(), want, text)
	}
}

func TestDeletingNeedsOnlyTheIdentityAndHowToDelete(t *testing.T) {
	require.NoError(t, load(widget("a", "{size: many, colour: red, password: {env: WIDGET_UNSET}}"), manifest.Delete).Diagnostics.Err())
	for _, spec := range []string{"{zone: [b]}", "{zoen: b}", "{storage: maybe}", "{storge: false}", "{storage:false}", "{deleteResource: nope}", "[]"} {
		require.Error(t, load(widget("a", spec), manifest.Delete).Diagnostics.Err(), spec)
	}
}

func TestStandardInputSaysWhichFormatsItTakes(t *testing.T) {
	require.Contains(t, load("resource \"a\" \"b\" {\n  c = 1\n}\n", manifest.Apply).Diagnostics.String(), "read as YAML or JSON")
}
