package servertest

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/tenancy/site"
)

// The shapes of a Site.
const (
	CPU = "BareMetal"
	GPU = "GPU"
)

// PubKey is a key whose private half nobody has.
const PubKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBcKGyh3WLyChULQZjboPiWxCYZJlGrlmYcNj9nP468H test"

// MAC is the address of a Site's node, counting from 0.
func MAC(i int) string { return fmt.Sprintf("02:00:00:%02x:%02x:%02x", i>>16, i>>8&255, i&255) }

// Site writes the files of a site, in which the CPU nodes come first, and returns their folder.
func Site(t testing.TB, cpus, gpus int) string {
	t.Helper()
	var vms, nodes []string
	for _, role := range site.Roles() {
		vms = append(vms, fmt.Sprintf(`%q: {"vcpus": 1, "ram_gb": 2, "storage_gb": 4}`, role))
	}
	for i, shape := range slices.Concat(slices.Repeat([]string{CPU}, cpus), slices.Repeat([]string{GPU}, gpus)) {
		nodes = append(nodes, fmt.Sprintf(`{"mac": %q, "shape": %q}`, MAC(i), shape))
	}
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, site.ConfigFile), []byte(`{"vm_nodes": {`+strings.Join(vms, ",\n")+"}}"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, site.NodesFile), []byte(`{"nodes": [`+strings.Join(nodes, ",\n")+"]}"), 0o600))
	return dir
}

// Counts is how many nodes there are of each shape.
type Counts = map[string]int

// File returns a tenancy file for a Site.
func File(counts Counts) string {
	var file strings.Builder
	fmt.Fprintf(&file, "provider \"cw\" {\n  scheduler = \"slurm\"\n  management = \"full\"\n  user = \"root\"\n  pub_key = %q\n}\n", PubKey)
	for _, shape := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&file, "resource \"cw_bare_metal_node\" %q {\n  shape = %[1]q\n  role = \"compute\"\n  count = %d\n}\n", shape, counts[shape])
	}
	for _, role := range site.Roles() {
		fmt.Fprintf(&file, "resource \"cw_vm_node\" %q {\n  role = %[1]q\n  vcpus = 1\n  ram_gb = 2\n  storage_gb = 4\n}\n", role)
	}
	return file.String()
}
