// Package libvirt runs a tenancy's VMs on a libvirt host.
package libvirt

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	virt "github.com/digitalocean/go-libvirt"

	"github.com/billet/billet/internal/server/driver"
)

const (
	// limit bounds one piece of work, which may include copying the image.
	limit = 15 * time.Minute
	grace = 5 * time.Second
)

// Hypervisor is one libvirt host.
type Hypervisor struct {
	URI     *url.URL
	Pool    string
	Emulate bool
	// ImageDir is read each time, so that a new image needs no restart.
	ImageDir string

	// libvirt scans a pool again after each upload, which must not meet another change to it.
	storage sync.Mutex
}

// Machine is a VM. It boots the shared image, and keeps its changes on a disk of its own.
type Machine struct {
	Name, Description string
	driver.Capacity
	KernelArgs []string
	// Seed is the content of a small read-only disk.
	Seed       []byte
	Interfaces []Interface
}

// Interface is a VM's port on a bridge.
type Interface struct {
	Bridge, Device, MAC string
	// Isolated ports cannot reach each other.
	Isolated bool
}

// Stock copies the image into the pool, unless it is there.
func (h *Hypervisor) Stock(ctx context.Context) error {
	return h.connect(ctx, func(client *virt.Libvirt) error {
		return h.withPool(client, func(p pool) error {
			_, err := p.stock(h.ImageDir)
			return err
		})
	})
}

// Start makes whatever is missing of a VM, and starts it unless it runs.
func (h *Hypervisor) Start(ctx context.Context, machine Machine) error {
	return h.connect(ctx, func(client *virt.Libvirt) error {
		domain, err := client.DomainLookupByName(machine.Name)
		if is(err, virt.ErrNoDomain) {
			domain, err = h.define(client, machine)
		}
		if err != nil {
			return err
		}
		if active, err := client.DomainIsActive(domain); active == 1 || err != nil {
			return err
		}
		err = client.DomainCreate(domain)
		// A server that has since died may have asked first.
		if active, _ := client.DomainIsActive(domain); active == 1 {
			return nil
		}
		return err
	})
}

// define comes after the volumes, so that a VM that exists has all of them.
func (h *Hypervisor) define(client *virt.Libvirt, machine Machine) (virt.Domain, error) {
	var paths map[string]string
	err := h.withPool(client, func(p pool) (err error) {
		if paths, err = p.stock(h.ImageDir); err != nil {
			return err
		}
		return p.furnish(machine, paths)
	})
	if err != nil {
		return virt.Domain{}, err
	}
	text, err := domainXML(machine, paths, h.Emulate)
	if err != nil {
		return virt.Domain{}, err
	}
	return client.DomainDefineXML(text)
}

// Remove stops a VM and deletes it with its disks, as far as they exist.
func (h *Hypervisor) Remove(ctx context.Context, name string) error {
	return h.connect(ctx, func(client *virt.Libvirt) error {
		domain, err := client.DomainLookupByName(name)
		if err == nil {
			if err = client.DomainDestroy(domain); err == nil || is(err, virt.ErrOperationInvalid) {
				err = client.DomainUndefineFlags(domain, virt.DomainUndefineManagedSave|virt.DomainUndefineSnapshotsMetadata)
			}
		}
		if err != nil && !is(err, virt.ErrNoDomain) {
			return err
		}
		return h.withPool(client, func(p pool) error {
			return errors.Join(p.remove(name+"-"+seedDisk), p.remove(name+"-"+dataDisk))
		})
	})
}

// connect returns when ctx ends, whatever libvirtd does: the client library's own calls have no time limit.
func (h *Hypervisor) connect(ctx context.Context, work func(*virt.Libvirt) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- h.converse(ctx, work) }()
	select {
	case err = <-result:
	case <-ctx.Done():
		// A call under way gets a moment to end, so that the next piece of work does not overtake it.
		select {
		case <-result:
		case <-time.After(grace):
		}
		err = ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("hypervisor %s: %w", h.URI.Redacted(), err)
	}
	return nil
}

func (h *Hypervisor) converse(ctx context.Context, work func(*virt.Libvirt) error) error {
	client, err := virt.ConnectToURI(h.URI)
	if err != nil {
		return err
	}
	disconnect := sync.OnceFunc(func() { _ = client.Disconnect() })
	defer disconnect()
	defer context.AfterFunc(ctx, disconnect)()
	if err := ctx.Err(); err != nil {
		return err
	}
	return work(client)
}

func (h *Hypervisor) withPool(client *virt.Libvirt, work func(pool) error) error {
	h.storage.Lock()
	defer h.storage.Unlock()
	handle, err := client.StoragePoolLookupByName(h.Pool)
	if err != nil {
		return err
	}
	return work(pool{client, handle})
}

func is(err error, code virt.ErrorNumber) bool {
	var failure virt.Error
	return errors.As(err, &failure) && failure.Code == uint32(code)
}
