package tenancysim_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/sandbox/tenancysim"
	"github.com/billet/billet/internal/tenancy/site"
	"github.com/billet/billet/internal/testkit"
)

func started(t *testing.T, dir string) (*tenancysim.Sim, []string) {
	t.Helper()
	sim := tenancysim.New(dir)
	t.Cleanup(func() { require.NoError(t, sim.Close()) })
	return sim, sim.Inventory()
}

func TestTheBuiltInSiteIsTheExample(t *testing.T) {
	example, faults := site.Load(testkit.Root(t, "examples", "site"))
	require.Empty(t, faults)
	sim, inventory := started(t, "")
	require.Empty(t, inventory)
	require.Equal(t, example.VMs, sim.Site.VMs)
	for i := range example.Nodes {
		example.Nodes[i].Wiring = site.Wiring{}
	}
	require.Equal(t, example.Nodes, sim.Site.Nodes)
}

func TestAFolderMayHaveItsOwnSite(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "site"), os.DirFS(testkit.Root(t, "examples", "site"))))
	nodes := filepath.Join(dir, "site", site.NodesFile)
	require.NoError(t, os.WriteFile(nodes, []byte(`{"nodes": [{"mac": "02:00:00:00:00:01", "shape": "Tiny"}]}`), 0o600))
	sim, inventory := started(t, dir)
	require.Empty(t, inventory)
	require.Equal(t, []string{"Tiny"}, sim.Site.Shapes())

	require.NoError(t, os.WriteFile(nodes, []byte(`{"nodes": [`), 0o600))
	_, inventory = started(t, dir)
	require.Contains(t, inventory[0], "the sandbox cannot start: "+nodes+":1:")
}
