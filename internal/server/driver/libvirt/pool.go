package libvirt

import (
	"bytes"
	"errors"
	"io"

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

// The modes of volumes. When a VM stops, libvirt gives its kernel back to root, though another VM may be about to read it.
const public, private = "0644", "0600"

type pool struct {
	client *virt.Libvirt
	handle virt.StoragePool
}

// stock uploads the image once, and returns the paths of its files by name.
func (p pool) stock(dir string) (map[string]string, error) {
	from, err := image.Open(dir)
	if err != nil {
		return nil, err
	}
	prefix := "billet-image-" + from.ID + "-"
	paths := map[string]string{}
	for _, name := range []string{image.Kernel, image.Initrd, image.Root} {
		volume, err := p.ensure(prefix+name, "raw", public, 0)
		if err == nil {
			err = p.fill(volume, from, name)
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
	data, err := p.ensure(machine.Name+"-"+dataDisk, "qcow2", private, uint64(machine.StorageGB)<<30)
	if err != nil {
		return err
	}
	seed, err := p.ensure(machine.Name+"-"+seedDisk, "raw", private, 0)
	if err != nil {
		return err
	}
	paths[dataDisk], paths[seedDisk] = data.Key, seed.Key
	return p.upload(seed, bytes.NewReader(machine.Seed))
}

// ensure returns a volume, whose key in a pool of files is its path.
func (p pool) ensure(name, format, mode string, size uint64) (virt.StorageVol, error) {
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
			Permissions: &libvirtxml.StorageVolumeTargetPermissions{Mode: mode},
		},
	}).Marshal()
	if err != nil {
		return volume, err
	}
	return p.client.StorageVolCreateXML(p.handle, text, 0)
}

// fill uploads a file unless the volume has its length. A volume starts empty and grows
// as it is written, so one whose upload was cut short is shorter.
func (p pool) fill(volume virt.StorageVol, from *image.Image, name string) error {
	file, err := from.Read(name)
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
