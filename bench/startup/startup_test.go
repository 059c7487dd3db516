// Package startup measures what every command pays before it does any work.
package startup

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/bench/measure"
	"github.com/billet/billet/internal/testkit"
)

func BenchmarkVersion(b *testing.B) {
	billet, empty := testkit.Build(b, "billet"), filepath.Join(b.TempDir(), "empty")
	output, err := exec.CommandContext(b.Context(), "go", "build", "-ldflags=-s -w", "-o", empty, "./testdata/empty").CombinedOutput()
	require.NoError(b, err, "%s", output)

	// In turns, so that both meet the same noise.
	var floors, versions []measure.Sample
	for range 50 {
		floors = append(floors, measure.Process{Args: []string{empty}}.Repeat(b, 5))
		versions = append(versions, measure.Process{Args: []string{billet, "version"}}.Repeat(b, 5))
	}
	floor, version := measure.Median(floors), measure.Median(versions)
	floor.Print("an empty Go program")
	version.Print("billet version")
	measure.AtMost(b, "billet version, in empty Go programs", version.Wall.Seconds()/floor.Wall.Seconds(), 8)

	info, err := os.Stat(billet)
	require.NoError(b, err)
	measure.AtMost(b, "stripped CLI, MB", float64(info.Size())/1e6, 40)
}
