package tffile_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/tenancy/tffile"
	"github.com/billet/billet/internal/testkit"
)

// rest is what a file needs besides the expression under test, which becomes the user.
const rest = `
provider "cw" {
  scheduler  = "slurm"
  management = "full"
  pub_key    = "key"
  user       = %s
}
resource "cw_bare_metal_node" "a" {
  shape = "a"
  role  = "compute"
}
`

func assignments() []string {
	return []string{"untyped=[1]", `shapes=["GPU", "CPU", "GPU"]`, "fallback=null"}
}

// table returns a configuration whose local.results has the value of each expression in
// testdata/expressions.txt, and a function that checks those values. A line is "EXPRESSION ⇒ JSON".
func table(t *testing.T) (configuration string, check func(results string)) {
	t.Helper()
	context, err := os.ReadFile("testdata/context.tf")
	require.NoError(t, err)
	text, err := os.ReadFile("testdata/expressions.txt")
	require.NoError(t, err)
	var elements, want []string
	for line := range strings.Lines(string(text)) {
		expression, _, _ := strings.Cut(line, " ⇒ ")
		elements, want = append(elements, fmt.Sprintf(`try(jsonencode(%s), "error")`, expression)), append(want, strings.TrimSpace(line))
	}
	return fmt.Sprintf("%s\nlocals {\nresults = jsonencode([\n%s\n])\n}\n", context, strings.Join(elements, ",\n")), func(results string) {
		var got []string
		require.NoError(t, json.Unmarshal([]byte(results), &got))
		for i := range got {
			expression, _, _ := strings.Cut(want[i], " ⇒ ")
			got[i] = expression + " ⇒ " + got[i]
		}
		require.Equal(t, want, got)
	}
}

func TestExpressions(t *testing.T) {
	configuration, check := table(t)
	var inputs []tffile.Input
	for _, assignment := range assignments() {
		inputs = append(inputs, tffile.Input{Assignment: assignment})
	}
	result, faults := tffile.Read("main.tf", []byte(configuration+fmt.Sprintf(rest, "local.results")), inputs)
	require.Empty(t, faults)
	check(result.Spec.TextOf("user"))
}

func TestOpenTofuAgreesOnExpressions(t *testing.T) {
	configuration, check := table(t)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(configuration), 0o600))
	console := exec.CommandContext(t.Context(), testkit.Program(t, "tofu"), "console", "-no-color")
	for _, assignment := range assignments() {
		console.Args = append(console.Args, "-var", assignment)
	}
	var stderr strings.Builder
	console.Dir, console.Env = dir, []string{"HOME=" + dir, "CHECKPOINT_DISABLE=1"}
	console.Stdin, console.Stderr = strings.NewReader("local.results\n"), &stderr
	output, err := console.Output()
	require.NoError(t, err, stderr.String())
	results, err := strconv.Unquote(strings.TrimSpace(string(output)))
	require.NoError(t, err, string(output))
	// The console prints a string as it would be written in a file.
	check(strings.NewReplacer("$${", "${", "%%{", "%{").Replace(results))
}
