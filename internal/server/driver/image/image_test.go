package image

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/testkit"
)

// standIns take the place of the two programs that need root and Debian's archive. The lab runs the real ones.
func standIns(t *testing.T, mmdebstrap string) {
	testkit.Program(t, "bash")
	dir := t.TempDir()
	for name, script := range map[string]string{"unshare": `shift; exec "$@"`, "mmdebstrap": mmdebstrap, "mksquashfs": `cat >"$2"`} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o700))
	}
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
}

func TestAnImageIsReplacedOnlyByAWholeNewOne(t *testing.T) {
	standIns(t, `touch vmlinuz initrd undionly.kpxe snponly.efi; echo munge:x:1 >passwd; echo "$@"`)
	dir := t.TempDir()
	build := func(options Options) *Image {
		built, err := Build(t.Context(), dir, options, io.Discard)
		require.NoError(t, err)
		return built
	}
	first := build(Options{})
	assert.Equal(t, []string{"munge"}, first.Accounts)
	assert.Equal(t, first, build(Options{}), "the same recipe")
	assert.NotEqual(t, first.ID, build(Options{Refresh: true}).ID)
	_, err := first.Read(Root)
	assert.ErrorContains(t, err, "was replaced")

	last := build(Options{Packages: []string{"gcc"}})
	root, err := os.ReadFile(last.Path(Root))
	require.NoError(t, err)
	assert.Contains(t, string(root), ",gcc ")

	standIns(t, "exit 1")
	_, err = Build(t.Context(), dir, Options{}, io.Discard)
	require.ErrorContains(t, err, "building the image")
	kept, err := Open(dir)
	require.NoError(t, err)
	assert.Equal(t, last, kept)
}

func TestAMissingImageSaysHowToBuildOne(t *testing.T) {
	_, err := Open(t.TempDir())
	assert.ErrorContains(t, err, "billet-server image")
}

func TestBusyBoxParsesEveryScript(t *testing.T) {
	busybox := testkit.Program(t, "busybox")
	require.NoError(t, fs.WalkDir(files, ".", func(path string, _ fs.DirEntry, err error) error {
		if script, _ := files.ReadFile(path); bytes.HasPrefix(script, []byte("#!")) {
			output, err := exec.Command(busybox, "sh", "-n", path).CombinedOutput()
			assert.NoError(t, err, "%s", output)
		}
		return err
	}))
}
