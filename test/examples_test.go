package test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/cli/render"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/kinds"
	"github.com/billet/billet/internal/manifest"
	"github.com/billet/billet/internal/reference"
	"github.com/billet/billet/internal/testkit"
)

// files returns the repository's files under dir that have the suffix.
func files(t testing.TB, dir, suffix string) (paths []string) {
	require.NoError(t, filepath.WalkDir(testkit.Root(t, dir), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, suffix) {
			paths = append(paths, path)
		}
		return err
	}))
	require.NotEmpty(t, paths)
	return paths
}

func read(t testing.TB, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func exampleManifests(t testing.TB) (paths []string) {
	for _, path := range files(t, "examples", ".yaml") {
		if strings.Contains("\n"+read(t, path), "\napiVersion:") {
			paths = append(paths, path)
		}
	}
	return paths
}

// An outside validator holds the examples and starters to the published schema, and billet to its own rules.
func TestExamplesAndStartersAreValid(t *testing.T) {
	all := kinds.All()
	var published bytes.Buffer
	require.NoError(t, render.JSON(&published, reference.Schema(all)))
	parse := func(text string) any {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		require.NoError(t, err)
		return value
	}
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("schema.json", parse(published.String())))
	schema, err := compiler.Compile("schema.json")
	require.NoError(t, err)

	texts := map[string]string{}
	for _, path := range exampleManifests(t) {
		texts[path] = read(t, path)
	}
	for _, kind := range all {
		texts["the starter for "+kind.Name] = reference.Starter(kind, "example")
	}
	for name, text := range texts {
		require.NoError(t, manifest.Load([]string{manifest.Stdin}, strings.NewReader(text), all, manifest.Validate).Diagnostics.Err(), name)
		documents, _ := document.Parse(name, []byte(text))
		for _, root := range documents {
			if root.TextOf("apiVersion") == "billet.dev/v1" {
				require.NoError(t, schema.Validate(parse(root.JSON())), name)
				mistyped := root.With("spec", root.Get("spec").With("nonsense", document.String("x")))
				require.Error(t, schema.Validate(parse(mistyped.JSON())), name)
			}
		}
	}
}
