package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/testkit"
)

func pages(t *testing.T) []string {
	return append(files(t, "docs", ".md"), testkit.Root(t, "README.md"))
}

// Each page's shell blocks that use the sandbox run, in order, in a folder that has the examples.
// They print the plans that the page shows.
func TestCommandsInTheDocsRun(t *testing.T) {
	bash, binary := testkit.Program(t, "bash"), testkit.Build(t, "billet")
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```")
	plans, ids := regexp.MustCompile("(?s)```diff\n(.*?)```"), regexp.MustCompile(`\bj-\w+`)
	for _, page := range pages(t) {
		var script string
		for _, block := range blocks.FindAllStringSubmatch(read(t, page), -1) {
			if strings.Contains(block[1], "--sandbox") || strings.Contains(block[1], "BILLET_SANDBOX") {
				script += strings.NewReplacer("go run ./cmd/billet ", "billet ", "go test ./...", "").Replace(block[1])
			}
		}
		if script == "" {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			if strings.Contains(script, "ansible-playbook") {
				testkit.Program(t, "ansible-playbook")
			}
			dir := t.TempDir()
			require.NoError(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(testkit.Root(t, "examples"))))
			shell := exec.CommandContext(t.Context(), bash, "-euxo", "pipefail", "-c", script)
			shell.Dir = dir
			shell.Env = testkit.Environ(map[string]string{"HOME": dir, "PATH": filepath.Dir(binary) + string(os.PathListSeparator) + os.Getenv("PATH")})
			output, err := shell.CombinedOutput()
			require.NoError(t, err, "%s", output[max(0, len(output)-4000):])
			for _, plan := range plans.FindAllStringSubmatch(read(t, page), -1) {
				require.Contains(t, ids.ReplaceAllString(string(output), "ID"), ids.ReplaceAllString(plan[1], "ID"))
			}
		})
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	links := regexp.MustCompile(`\]\(([^):#]+)[)#]`)
	for _, page := range pages(t) {
		for _, link := range links.FindAllStringSubmatch(read(t, page), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(page), link[1]))
			require.NoError(t, err, "in %s", page)
		}
	}
}
