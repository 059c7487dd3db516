// Package collection lays out the Ansible collection billet.cloud, as a folder or as a
// tarball, and makes the names in cloudera.cloud lead to it.
package collection

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/version"
)

// Name is the collection's name, and the prefix of its modules' full names.
const Name = "billet.cloud"

const (
	requiresAnsible = ">=2.16.0"
	repository      = "https://github.com/billet/billet"
	description     = "CDP environments and workspaces, EMR clusters and Slurm tenancies, managed by billet."
	runtimePath     = "meta/runtime.yml"
	manifestPath    = "MANIFEST.json"
	// binaryPath makes the binary a module that Ansible can ship, under a name that ansible-doc does not list.
	binaryPath = "plugins/modules/__billet"
	// placeholder is the file that Ansible wants for each module. The action plugin runs in its place.
	placeholder = "#!/bin/sh\necho '{\"failed\": true, \"msg\": \"this module runs only through the action plugin " + Name + ".billet\"}'\n"
)

//go:embed action.py
var actionPlugin string

// Module is one module of the collection.
type Module struct {
	Name string
	// Group is its action group, besides "all".
	Group string
	// Page is what ansible-doc shows.
	Page *document.Node
}

// Collection holds files by their path inside the collection.
type Collection map[string]file

type file struct {
	mode fs.FileMode
	data []byte
	// link is where a symbolic link points. Only a stub has any.
	link string
}

func plain(data []byte) file { return file{mode: 0o644, data: data} }

// New lays out modules that one binary serves. Extras go into the top folder, by name.
func New(modules []Module, binary []byte, extras map[string][]byte) (Collection, error) {
	c := Collection{
		binaryPath:                 {mode: 0o755, data: binary},
		"plugins/action/billet.py": plain([]byte(actionPlugin)),
		"README.md":                plain(fmt.Appendf(nil, "# %s\n\n%s\n\nSee `ansible-doc --list %[1]s` and %[3]s.\n", Name, description, repository)),
	}
	for name, data := range extras {
		c[name] = plain(data)
	}
	routing, groups := map[string]any{}, map[string][]string{}
	for _, module := range modules {
		page, err := toYAML(module.Page)
		if err != nil {
			return nil, err
		}
		c["plugins/modules/"+module.Name+".yml"] = plain(page)
		c["plugins/modules/"+module.Name+".sh"] = plain([]byte(placeholder))
		routing[module.Name] = map[string]string{"action_plugin": Name + ".billet"}
		for _, group := range []string{"all", module.Group} {
			groups[group] = append(groups[group], module.Name)
		}
	}
	runtime, err := toYAML(map[string]any{
		"requires_ansible": requiresAnsible, "action_groups": groups, "plugin_routing": map[string]any{"modules": routing},
	})
	if err != nil {
		return nil, err
	}
	c[runtimePath] = plain(runtime)
	c.addFolders()
	c.addManifest(Name, version.Number, description)
	return c, nil
}

// paths returns every path, each folder before what it holds.
func (c Collection) paths() []string { return slices.Sorted(maps.Keys(c)) }

func (c Collection) addFolders() {
	for _, name := range c.paths() {
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			c[folder] = file{mode: fs.ModeDir | 0o755}
		}
	}
}

// addManifest adds the two files by which ansible-galaxy lists, installs and verifies a collection.
func (c Collection) addManifest(name, release, summary string) {
	var listing []map[string]any
	for _, entry := range c.paths() {
		listing = append(listing, c[entry].listed(entry))
	}
	files := plain(toJSON(map[string]any{"format": 1, "files": listing}))
	namespace, short, _ := strings.Cut(name, ".")
	c["FILES.json"] = files
	c[manifestPath] = plain(toJSON(map[string]any{
		"format":             1,
		"file_manifest_file": files.listed("FILES.json"),
		"collection_info": map[string]any{
			"namespace": namespace, "name": short, "version": release, "description": summary, "readme": "README.md",
			"authors": []string{"The billet project"}, "license": []string{"Apache-2.0"}, "tags": []string{"cloud"},
			"repository": repository, "dependencies": map[string]string{},
		},
	}))
}

func (f file) listed(name string) map[string]any {
	if f.mode.IsDir() {
		return map[string]any{"format": 1, "name": name, "ftype": "dir", "chksum_type": nil, "chksum_sha256": nil}
	}
	sum := fmt.Sprintf("%x", sha256.Sum256(f.data))
	return map[string]any{"format": 1, "name": name, "ftype": "file", "chksum_type": "sha256", "chksum_sha256": sum}
}

func toJSON(value map[string]any) []byte {
	data, _ := json.MarshalIndent(value, "", " ") // Text, numbers and lists of them always encode.
	return append(data, '\n')
}

func toYAML(value any) ([]byte, error) {
	node, err := document.FromValue(value)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = node.WriteYAML(&out)
	return out.Bytes(), err
}
