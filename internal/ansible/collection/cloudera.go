package collection

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/billet/billet/internal/document"
)

// Cloudera is the collection that existing playbooks name. Ansible resolves a full name only
// through the collection of that name, so the redirects go into its runtime file.
const Cloudera = "cloudera.cloud"

// The first line of a runtime file says what billet did, and so how to undo it. Later releases must know these lines.
const (
	editedMark = "# Edited by billet (format 1). Undo with: billet ansible uninstall\n"
	stubMark   = "# A stub written by billet (format 1). Remove with: billet ansible uninstall\n"
	backupPath = runtimePath + ".before-billet"
)

func redirected() []string { return []string{"env", "env_info", "ml", "ml_info"} }

// Redirect makes Cloudera's names for our modules lead to ours, and says how. It writes only under root.
func Redirect(ctx context.Context, root string) (string, error) {
	folder := Folder(root, Cloudera)
	if entries, _ := os.ReadDir(folder); len(entries) > 0 && !marked(folder, stubMark) {
		return "Redirected env, ml and their _info modules in " + folder + "; its other modules are unchanged.", edit(folder)
	}
	upstream := installedElsewhere(ctx)
	stub, err := newStub(upstream)
	if err != nil {
		return "", err
	}
	note := "It has no other modules, and hides any " + Cloudera + " later on the collections path."
	if upstream != "" {
		note = "Its other modules are links to " + upstream + ", so it must come before that on the collections path."
	}
	return "Wrote a stub of " + Cloudera + " to " + folder + ". " + note, stub.Install(folder)
}

// Restore undoes Redirect, and reports whether there was anything to undo.
func Restore(root string) (bool, error) {
	folder := Folder(root, Cloudera)
	runtime, backup := filepath.Join(folder, runtimePath), filepath.Join(folder, backupPath)
	switch {
	case marked(folder, stubMark):
		return true, Remove(folder)
	case marked(folder, editedMark):
		return true, os.Rename(backup, runtime)
	}
	return false, nil
}

func marked(folder, mark string) bool {
	runtime, _ := os.ReadFile(filepath.Join(folder, runtimePath))
	return bytes.HasPrefix(runtime, []byte(mark))
}

// edit adds the redirects to an installed collection, and keeps its own runtime file beside the new one.
func edit(folder string) error {
	original, edited, err := withRedirects(folder, editedMark)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(folder, filepath.Dir(runtimePath)), 0o755); err != nil {
		return err
	}
	if err := replaceFile(filepath.Join(folder, backupPath), original); err != nil {
		return err
	}
	return replaceFile(filepath.Join(folder, runtimePath), edited)
}

func replaceFile(path string, data []byte) error {
	if err := plain(data).write(path + ".new"); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// withRedirects returns the runtime file that the collection in folder came with, and the one to use in its place.
func withRedirects(folder, mark string) (original, edited []byte, err error) {
	source := filepath.Join(folder, runtimePath)
	if marked(folder, editedMark) {
		source = filepath.Join(folder, backupPath)
	}
	if original, err = os.ReadFile(source); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	documents, faults := document.Parse(source, original)
	if err := faults.Err(); err != nil {
		return nil, nil, err
	}
	runtime := append(documents, document.NewMap())[0]
	if runtime.Kind != document.Map {
		return nil, nil, fmt.Errorf("%s: expected a map, found %s", runtime.Pos, runtime.Kind)
	}
	edited, err = redirecting(runtime, mark)
	return original, edited, err
}

func redirecting(runtime *document.Node, mark string) ([]byte, error) {
	for _, name := range redirected() {
		runtime = set(runtime, document.NewMap().With("redirect", document.String(Name+"."+name)), "plugin_routing", "modules", name)
	}
	text, err := toYAML(runtime)
	return append([]byte(mark), text...), err
}

// set returns a copy of tree that has value under the nested keys.
func set(tree, value *document.Node, keys ...string) *document.Node {
	if len(keys) == 0 {
		return value
	}
	if tree.IsNull() {
		tree = document.NewMap()
	}
	return tree.With(keys[0], set(tree.Get(keys[0]), value, keys[1:]...))
}

// newStub returns a collection of nothing but the redirects. Ansible reads only the first
// collection of a name, so if there is another, in the folder upstream, the stub links to its contents.
func newStub(upstream string) (Collection, error) {
	stub := Collection{}
	group := &document.Node{Kind: document.List}
	for _, name := range redirected() {
		group.Items = append(group.Items, document.String(name))
	}
	runtime, err := redirecting(set(nil, group, "action_groups", "cdp"), stubMark)
	if upstream != "" {
		_, runtime, err = withRedirects(upstream, stubMark)
		for _, part := range []string{"playbooks", "plugins", "roles"} {
			if _, err := os.Stat(filepath.Join(upstream, part)); err == nil {
				stub[part] = file{link: filepath.Join(upstream, part)}
			}
		}
	}
	stub[runtimePath] = plain(runtime)
	stub.addFolders()
	stub.addManifest(Cloudera, "0.0.0", "Redirects to "+Name+".")
	return stub, err
}

// installedElsewhere asks ansible-galaxy for the folder of Cloudera's own collection. It returns "" if there is none.
func installedElsewhere(ctx context.Context) string {
	// It fails if no folder on the collections path exists.
	listing, _ := exec.CommandContext(ctx, "ansible-galaxy", "collection", "list", Cloudera, "--format", "json").Output()
	if roots, _ := document.ParseJSON("", listing); roots != nil {
		for _, root := range roots.Entries {
			if folder := Folder(root.Key, Cloudera); root.Value.Get(Cloudera) != nil && !marked(folder, stubMark) {
				return folder
			}
		}
	}
	return ""
}
