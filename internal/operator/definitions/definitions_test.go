package definitions_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/kinds"
	"github.com/billet/billet/internal/operator/definitions"
	"github.com/billet/billet/internal/testkit"
	"github.com/billet/billet/internal/version"
)

func read(t *testing.T, parts ...string) string {
	content, err := os.ReadFile(testkit.Root(t, parts...))
	require.NoError(t, err)
	return string(content)
}

func TestCommittedFilesAreCurrent(t *testing.T) {
	files, err := definitions.Files(kinds.All())
	require.NoError(t, err)
	for name, want := range files {
		require.True(t, string(want) == read(t, "deploy", name), "deploy/%s is stale: run make generate", name)
		require.Empty(t, regexp.MustCompile(`(?m)^ *default: .*`).Find(want), "a default would turn not given into given")
	}
	var committed []string
	for _, folder := range []string{"crds", "kubevela"} {
		names, _ := filepath.Glob(testkit.Root(t, "deploy", folder, "*"))
		committed = append(committed, names...)
	}
	require.Len(t, committed, len(files))
}

func TestChartHasTheReleaseVersion(t *testing.T) {
	require.Contains(t, read(t, "deploy", "chart", "Chart.yaml"), "\nversion: "+version.Number+"\nappVersion: "+version.Number+"\n")
}

// Any namespace may set a variable that is not an endpoint, so a new one must be looked at.
func TestEveryVariableIsACredentialARegionOrAnEndpoint(t *testing.T) {
	harmless := regexp.MustCompile(`_(KEY|KEY_ID|TOKEN|REGION)$`)
	for _, kind := range kinds.All() {
		require.NotEmpty(t, kind.Endpoints, kind.Name)
		for _, name := range kind.Variables {
			require.True(t, harmless.MatchString(name) != slices.Contains(kind.Endpoints, name), "%s of %s", name, kind.Name)
			require.True(t, strings.Contains(read(t, "docs", "kubernetes.md"), "`"+name+"`"), "docs/kubernetes.md lacks %s", name)
		}
	}
}
