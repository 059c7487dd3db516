package test

import (
	"bytes"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/cli/render"
	"github.com/billet/billet/internal/kinds"
	"github.com/billet/billet/internal/param"
	"github.com/billet/billet/internal/reference"
	"github.com/billet/billet/internal/tenancy/site"
	"github.com/billet/billet/internal/testkit"
)

//go:generate go test -run TestReferenceIsCurrent . -update
var update = flag.Bool("update", false, "rewrite docs/reference")

func TestReferenceIsCurrent(t *testing.T) {
	const generated = "<!-- Generated from the parameter declarations by `make generate`. -->\n"
	table := func(spec *param.Type) string {
		entries, err := reference.Entries(spec, "")
		require.NoError(t, err)
		for _, entry := range entries {
			require.NotEmpty(t, entry.Doc, "%s has no description", entry.Path)
		}
		return reference.Table(entries)
	}
	var schema bytes.Buffer
	require.NoError(t, render.JSON(&schema, reference.Schema(kinds.All())))
	files := map[string]string{
		"schema.json": schema.String(),
		"site.md": generated + "# Site files\n\n## " + site.ConfigFile + "\n\n" + table(param.TypeOf[site.Config]()) +
			"\n## " + site.NodesFile + "\n\n" + table(param.TypeOf[site.Inventory]()),
	}
	for _, kind := range kinds.All() {
		table(kind.Spec())
		files[strings.ToLower(kind.Name)+".md"] = generated + reference.Page(kind)
	}
	for name, want := range files {
		path := testkit.Root(t, "docs", "reference", name)
		if *update {
			require.NoError(t, os.WriteFile(path, []byte(want), 0o600))
		}
		got, err := os.ReadFile(path)
		require.NoError(t, err)
		require.True(t, want == string(got), "docs/reference/%s is stale; run make generate", name)
	}
}
