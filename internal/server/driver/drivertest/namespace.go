// Package drivertest gives the drivers' tests their surroundings: private namespaces, real peers and a tiny image.
package drivertest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/testkit"
)

const insideVariable = "DRIVERTEST_INSIDE"

// Isolate runs a top-level test again in network, mount and process namespaces of its own, and
// there it runs body. So a test can do as it likes with interfaces, and can leave nothing running.
func Isolate(t *testing.T, programs []string, body func()) {
	t.Helper()
	if os.Getenv(insideVariable) == t.Name() {
		Shell(t, "mount -t tmpfs run /run; mount -t sysfs sysfs /sys; ip link set lo up")
		body()
		return
	}
	for _, program := range append(programs, "unshare", "ip", "bash") {
		testkit.Program(t, program)
	}
	unshare := []string{"--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"}
	if exec.Command("unshare", append(unshare, "true")...).Run() != nil {
		testkit.Missing(t, "root, to make namespaces")
	}
	// The shell stays as the first process, to reap the daemons that end.
	line := append(unshare, "bash", "-c", `"$0" "$@"; exit`, os.Args[0], "-test.v", "-test.timeout=9m", "-test.run=^"+t.Name()+"$")
	command := exec.CommandContext(t.Context(), "unshare", line...)
	command.Env = testkit.Environ(map[string]string{insideVariable: t.Name()})
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "--- PASS: "+t.Name())
}

// Shell runs a script, which must succeed, and returns what it prints.
func Shell(t *testing.T, format string, args ...any) string {
	t.Helper()
	script := fmt.Sprintf(format, args...)
	output, err := exec.Command("bash", "-euo", "pipefail", "-c", script).CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, output)
	return strings.TrimSpace(string(output))
}

// Eventually waits until try succeeds.
func Eventually(t *testing.T, try func() error) {
	t.Helper()
	require.NoError(t, driver.Await(t.Context(), 4*time.Minute, 20*time.Millisecond, func(context.Context) error { return try() }))
}

// Background runs a service until the test ends.
func Background(t *testing.T, run func(context.Context) error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := run(t.Context()); t.Context().Err() == nil {
			t.Errorf("a service ended early: %v", err)
		}
	}()
	t.Cleanup(func() { <-done })
}
