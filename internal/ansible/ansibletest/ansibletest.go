// Package ansibletest sets up the real Ansible with billet's collection, for tests and benchmarks.
package ansibletest

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/testkit"
)

// Control is a control node with a home folder of its own, and one host: localhost.
type Control struct {
	// Bin holds Ansible's programs.
	Bin string
	// Home is also where programs run, and Collections the first folder on the collections path.
	Home, Collections string
	Vars              map[string]string
}

// Newest uses the Ansible on PATH.
func Newest(t testing.TB) *Control {
	playbook, err := filepath.EvalSymlinks(testkit.Program(t, "ansible-playbook"))
	require.NoError(t, err)
	return newControl(t, filepath.Dir(playbook))
}

// Oldest uses the oldest ansible-core that the collection supports.
func Oldest(t testing.TB) *Control {
	bin := filepath.Join(os.Getenv("BILLET_TOOLS"), "ansible-2.16", "bin")
	if _, err := os.Stat(bin); err != nil {
		testkit.Missing(t, "ansible-core 2.16 in $BILLET_TOOLS/ansible-2.16")
	}
	return newControl(t, bin)
}

func newControl(t testing.TB, bin string) *Control {
	home := t.TempDir()
	c := &Control{Bin: bin, Home: home, Collections: filepath.Join(home, "collections")}
	c.Vars = map[string]string{
		"HOME": home, "PATH": bin + string(os.PathListSeparator) + os.Getenv("PATH"), "LC_ALL": "C.UTF-8",
		"ANSIBLE_CONFIG":           c.Write(t, "ansible.cfg", "[defaults]\ngathering = explicit\nnocolor = true\n"),
		"ANSIBLE_COLLECTIONS_PATH": c.Collections, "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "false",
		"ANSIBLE_REMOTE_TEMP": filepath.Join(home, "remote"), "ANSIBLE_ASYNC_DIR": filepath.Join(home, "async"),
		"ANSIBLE_INVENTORY": c.Write(t, "hosts", "localhost ansible_connection=local ansible_python_interpreter={{ansible_playbook_python}}\n"),
	}
	return c
}

// Write makes a file under Home, and returns its path.
func (c *Control) Write(t testing.TB, name, text string) string {
	path := filepath.Join(c.Home, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// With adds variables to the environment of later runs.
func (c *Control) With(vars map[string]string) *Control {
	maps.Copy(c.Vars, vars)
	return c
}

// Install installs the collection.
func (c *Control) Install(t testing.TB, flags ...string) *Control {
	c.Run(t, "billet", append([]string{"ansible", "install", "--path", c.Collections}, flags...)...)
	return c
}

// Run runs billet or one of Ansible's programs, which must succeed, and returns all that it printed.
func (c *Control) Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	path := filepath.Join(c.Bin, program)
	if program == "billet" {
		path = testkit.Build(t, program)
	}
	command := exec.CommandContext(t.Context(), path, args...)
	command.Dir, command.Env = c.Home, testkit.Environ(c.Vars)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s %q:\n%s", program, args, output[max(0, len(output)-3000):])
	return string(output)
}
