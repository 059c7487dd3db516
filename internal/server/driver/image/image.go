// Package image builds and opens the one system that every VM and node boots.
// The folder files holds what it adds to Debian; usr/lib/billet/initramfs/init is the place to start.
package image

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// The files of an image.
const (
	Kernel = "vmlinuz"
	Initrd = "initrd"
	Root   = "root.squashfs"
	// BIOSLoader and UEFILoader take a network card that has only PXE into iPXE.
	BIOSLoader = "undionly.kpxe"
	UEFILoader = "snponly.efi"
	manifest   = "image.json"
)

// Format is the version of what the server and the image's scripts expect of each other.
const Format = 1

// Image is a folder that Build has filled.
type Image struct {
	Dir    string `json:"-"`
	Format int    `json:"format"`
	// ID differs from one build to the next.
	ID string `json:"id"`
	// Recipe is a digest of what it was built from.
	Recipe string `json:"recipe"`
	// Accounts are the login names that its packages have taken.
	Accounts []string `json:"accounts"`
}

// Open reads the image in a folder.
func Open(dir string) (*Image, error) {
	image := &Image{Dir: dir}
	data, err := os.ReadFile(image.Path(manifest))
	if err == nil {
		err = json.Unmarshal(data, image)
	}
	if err == nil && image.Format != Format {
		err = fmt.Errorf("its format is %d, and this release needs %d", image.Format, Format)
	}
	if err != nil {
		return nil, fmt.Errorf("no usable image: %w; build one with: billet-server image %s", err, dir)
	}
	return image, nil
}

// Path returns the path of one of the image's files.
func (i *Image) Path(name string) string { return filepath.Join(i.Dir, name) }

// Read opens one of the image's files. It fails if a later build has taken the folder.
func (i *Image) Read(name string) (*os.File, error) {
	file, err := os.Open(i.Path(name))
	if err != nil {
		return nil, err
	}
	// A build removes the manifest before it moves any file.
	if now, err := Open(i.Dir); err != nil || now.ID != i.ID {
		file.Close()
		return nil, fmt.Errorf("the image in %s was replaced while it was read", i.Dir)
	}
	return file, nil
}
