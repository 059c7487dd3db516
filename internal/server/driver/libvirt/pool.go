package libvirt

import (
	"bytes"
	"errors"
	"io"
	"os"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/billet/billet/internal/server/driver/image"
)

// The disks of a VM, by the serial numbers that the image looks for.
const (
	imageDisk = "image"
	seedDisk  = "seed"
	dataDisk  = "data"
)

type pool struct {
	client *virt.Libvirt
	handle virt.StoragePool
}

// stock uploads the image once, and returns the paths of its files by name.
func (p pool) stock(from *image.Image) (map[string]string, error) {
	prefix := "billet-image-" + from.ID + "-"
	paths := map[string]string{}
	for _, name := range []string{image.Kernel, image.Initrd, image.Root} {
		volume, err := p.ensure(prefix+name, "raw", 0)
		if err == nil {
			err = p.fill(volume, from.Path(name))
		}
		if err != nil {
			return nil, err
		}
		paths[name] = volume.Key
	}
	return paths, nil
}

// furnish makes a VM's own disks, and adds their paths.
func (p pool) furnish(machine Machine, paths map[string]string) error {
	data, err := p.ensure(machine.Name+"-"+dataDisk, "qcow2", uint64(machine.StorageGB)<<30)
	if err != nil {
		return err
	}
	seed, err := p.ensure(machine.Name+"-"+seedDisk, "raw", 0)
	if err != nil {
		return err
	}
	paths[dataDisk], paths[seedDisk] = data.Key, seed.Key
	return p.upload(seed, bytes.NewReader(machine.Seed))
}

// ensure returns a volume, whose key in a pool of files is its path.
func (p pool) ensure(name, format string, size uint64) (virt.StorageVol, error) {
	volume, err := p.client.StorageVolLookupByName(p.handle, name)
	if !is(err, virt.ErrNoStorageVol) {
		return volume, err
	}
	text, err := (&libvirtxml.StorageVolume{
		Name:       name,
		Capacity:   &libvirtxml.StorageVolumeSize{Value: size},
		Allocation: &libvirtxml.StorageVolumeSize{},
		Target: &libvirtxml.StorageVolumeTarget{
			Format:      &libvirtxml.StorageVolumeTargetFormat{Type: format},
			Permissions: &libvirtxml.StorageVolumeTargetPermissions{Mode: "0600"},
		},
	}).Marshal()
	if err != nil {
		return volume, err
	}
	return p.client.StorageVolCreateXML(p.handle, text, 0)
}

// fill uploads a file unless the volume has its length. A volume starts empty and grows
// as it is written, so one whose upload was cut short is shorter.
func (p pool) fill(volume virt.StorageVol, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, unread := file.Stat()
	_, _, length, err := p.client.StorageVolGetInfoFlags(volume, uint32(virt.StorageVolGetPhysical))
	if err := errors.Join(unread, err); err != nil || length == uint64(info.Size()) {
		return err
	}
	return p.upload(volume, file)
}

func (p pool) upload(volume virt.StorageVol, content io.Reader) error {
	return p.client.StorageVolUpload(volume, content, 0, 0, 0)
}

func (p pool) remove(name string) error {
	volume, err := p.client.StorageVolLookupByName(p.handle, name)
	if err == nil {
		err = p.client.StorageVolDelete(volume, 0)
	}
	if is(err, virt.ErrNoStorageVol) {
		return nil
	}
	return err
}
