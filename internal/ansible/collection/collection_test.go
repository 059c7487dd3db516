package collection

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/document"
)

func sample(t *testing.T, module string) Collection {
	c, err := New([]Module{{Name: module, Group: module, Page: document.NewMap()}}, []byte("binary"), map[string][]byte{"LICENSE": nil})
	require.NoError(t, err)
	return c
}

func contents(t *testing.T, root string) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			data, _ := os.ReadFile(filepath.Join(root, name))
			files[name] = string(data)
		}
		return err
	}))
	return files
}

func TestInstallReplacesAnEarlierRelease(t *testing.T) {
	root := t.TempDir()
	folder := Folder(root, Name)
	require.Equal(t, folder, Folder(root+"/ansible_collections/", Name))
	require.NoError(t, sample(t, "old").Install(folder))
	require.NoError(t, sample(t, "env").Install(folder))

	files := contents(t, filepath.Join(root, "ansible_collections", "billet"))
	require.Equal(t, "binary", files["cloud/"+binaryPath])
	require.NotContains(t, files, "cloud/plugins/modules/old.yml")
	require.Len(t, files, 9)
}

func TestTheTarballIsReproducible(t *testing.T) {
	var first, second bytes.Buffer
	require.NoError(t, sample(t, "env").WriteTarball(&first))
	require.NoError(t, sample(t, "env").WriteTarball(&second))
	require.Equal(t, first.Bytes(), second.Bytes())
}

func upstream(t *testing.T, runtime string) (root string) {
	root = t.TempDir()
	require.NoError(t, os.CopyFS(Folder(root, Cloudera), fstest.MapFS{runtimePath: {Data: []byte(runtime)}, "plugins/modules/env.py": {}}))
	return root
}

func TestRedirectKeepsWhatUpstreamRoutesAndCanBeUndone(t *testing.T) {
	root := upstream(t, "# Theirs.\r\nplugin_routing:\r\n  modules:\r\n    old: {redirect: cloudera.cloud.new}\r\n")
	before := contents(t, root)
	for range 2 {
		_, err := Redirect(t.Context(), root)
		require.NoError(t, err)
	}
	runtime, faults := document.Parse("", []byte(contents(t, Folder(root, Cloudera))[runtimePath]))
	require.Empty(t, faults)
	routes := runtime[0].Get("plugin_routing").Get("modules")
	require.Equal(t, "cloudera.cloud.new", routes.Get("old").TextOf("redirect"))
	require.Equal(t, "billet.cloud.ml_info", routes.Get("ml_info").TextOf("redirect"))

	for _, want := range []bool{true, false} {
		restored, err := Restore(root)
		require.NoError(t, err)
		require.Equal(t, want, restored)
		require.Equal(t, before, contents(t, root))
	}
}

func TestAStaleBackupNeverOverwritesAnUpgrade(t *testing.T) {
	root := upstream(t, "requires_ansible: '>=2.10'\n")
	runtime := filepath.Join(Folder(root, Cloudera), runtimePath)
	_, err := Redirect(t.Context(), root)
	require.NoError(t, err)
	const upgraded = "requires_ansible: '>=2.15'\n"
	require.NoError(t, os.WriteFile(runtime, []byte(upgraded), 0o600))

	_, err = Redirect(t.Context(), root)
	require.NoError(t, err)
	_, err = Restore(root)
	require.NoError(t, err)
	require.Equal(t, upgraded, contents(t, Folder(root, Cloudera))[runtimePath])
}

func TestABrokenRuntimeFileIsLeftAlone(t *testing.T) {
	for _, runtime := range []string{"a: [", "- a list"} {
		root := upstream(t, runtime)
		before := contents(t, root)
		_, err := Redirect(t.Context(), root)
		require.ErrorContains(t, err, "runtime.yml:")
		require.Equal(t, before, contents(t, root))
	}
}

func TestAStubIsWrittenWhereThereIsNoUpstream(t *testing.T) {
	t.Setenv("PATH", "")
	root := t.TempDir()
	for range 2 {
		said, err := Redirect(t.Context(), root)
		require.NoError(t, err)
		require.Contains(t, said, "no other modules")
	}
	require.Contains(t, contents(t, Folder(root, Cloudera))[runtimePath], "redirect: billet.cloud.env\n")
	_, err := Restore(root)
	require.NoError(t, err)
	require.Empty(t, contents(t, root))
}
