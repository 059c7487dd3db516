package test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/testkit"
)

// Ansible ships the CLI to other hosts, and starts it for every task.
func TestCLIStaysSmall(t *testing.T) {
	imports, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../cmd/billet").Output()
	require.NoError(t, err)
	for _, banned := range []string{"k8s.io/", "github.com/jackc/", "github.com/lib/pq", "github.com/prometheus/", "libvirt"} {
		require.NotContains(t, string(imports), banned)
	}
	info, err := os.Stat(testkit.Build(t, "billet"))
	require.NoError(t, err)
	require.Less(t, info.Size(), int64(40e6), "executing a template makes the linker keep every method of the AWS clients")
}
