package test

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/kinds"
	"github.com/billet/billet/internal/manifest"
)

// Any input is either refused with a position, or survives being written out and read again.
func FuzzManifest(f *testing.F) {
	for _, path := range exampleManifests(f) {
		data, err := os.ReadFile(path)
		require.NoError(f, err)
		f.Add(data)
	}
	all := kinds.All()
	load := func(data []byte) manifest.Set {
		return manifest.Load([]string{manifest.Stdin}, bytes.NewReader(data), all, manifest.Validate)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		set := load(data)
		for _, fault := range set.Diagnostics {
			require.True(t, fault.Line > 0 || fault.Message == "no resources in -", "no position: %s", fault)
		}
		for _, target := range set.Targets {
			if set.Diagnostics.HasErrors() || target.Secrets != nil {
				return
			}
			var written bytes.Buffer
			require.NoError(t, target.Manifest().WriteYAML(&written))
			again := load(written.Bytes())
			require.NoError(t, again.Diagnostics.Err(), "%s", &written)
			require.Equal(t, target.Manifest().JSON(), again.Targets[0].Manifest().JSON())
		}
	})
}
