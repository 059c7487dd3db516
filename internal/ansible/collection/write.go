package collection

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Folder returns where the collection of that name lives under root, an entry of Ansible's
// collections path. As for ansible-galaxy, root may itself end in ansible_collections.
func Folder(root, name string) string {
	if filepath.Base(root) != "ansible_collections" {
		root = filepath.Join(root, "ansible_collections")
	}
	return filepath.Join(root, strings.Replace(name, ".", "/", 1))
}

// Install replaces folder with the collection. What was there stays until the new one is complete.
func (c Collection) Install(folder string) error {
	if err := os.MkdirAll(filepath.Dir(folder), 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(folder), ".install-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	// A folder of its own, since the scratch folder can be read only by its owner.
	staged := filepath.Join(scratch, "collection")
	if err := os.Mkdir(staged, 0o755); err != nil {
		return err
	}
	for _, name := range c.paths() {
		if err := c[name].write(filepath.Join(staged, name)); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(folder); err != nil {
		return err
	}
	return os.Rename(staged, folder)
}

func (f file) write(path string) error {
	switch {
	case f.mode.IsDir():
		return os.Mkdir(path, f.mode.Perm())
	case f.link != "":
		return os.Symlink(f.link, path)
	}
	return os.WriteFile(path, f.data, f.mode)
}

// Remove deletes a collection's folder, and its namespace's if that is then empty.
func Remove(folder string) error {
	err := os.RemoveAll(folder)
	_ = os.Remove(filepath.Dir(folder)) // Fails if other collections share the namespace.
	return err
}

// WriteTarball writes what `ansible-galaxy collection install` takes. The same collection gives the same bytes.
func (c Collection) WriteTarball(w io.Writer) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, name := range c.paths() {
		f := c[name]
		header := &tar.Header{Name: name, Mode: int64(f.mode.Perm()), Size: int64(len(f.data)), ModTime: time.Unix(0, 0)}
		if f.mode.IsDir() {
			header.Typeflag = tar.TypeDir
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(f.data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}
