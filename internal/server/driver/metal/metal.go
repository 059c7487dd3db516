// Package metal builds tenancies on real machines, by directing the drivers beside it.
package metal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/driver/boot"
	"github.com/billet/billet/internal/server/driver/guest"
	"github.com/billet/billet/internal/server/driver/image"
	"github.com/billet/billet/internal/server/driver/libvirt"
	"github.com/billet/billet/internal/server/driver/network"
	"github.com/billet/billet/internal/tenancy/site"
	"github.com/billet/billet/internal/tenancy/wire"
)

// metal keeps nothing between calls: what exists is read from the machines.
type metal struct {
	config *site.Hardware
	dir    string
	logger *slog.Logger

	image       *image.Image
	quarantine  *boot.Quarantine
	hypervisors []*hypervisor
	nodes       map[string]*node
	vteps       []netip.Addr
	guests      guest.Site
}

type hypervisor struct {
	name string
	size driver.Capacity
	vms  *libvirt.Hypervisor
	host network.Host
}

// New returns the hardware that a loaded site describes, having called no machine. It is also a driver.Service.
func New(s *site.Site, logger *slog.Logger) (driver.Hardware, error) {
	if s.Hardware == nil {
		return nil, fmt.Errorf("%s has no \"hardware\" key: add one as docs/deployment.md describes, or try the server with --driver sim",
			filepath.Join(s.Dir, site.ConfigFile))
	}
	m := &metal{config: s.Hardware, dir: s.Dir, logger: logger}
	var noImage, noQuarantine error
	m.image, noImage = image.Open(m.path(m.config.Image))
	m.quarantine, noQuarantine = boot.NewQuarantine(m.config.Quarantine.Interface, m.config.Quarantine.Port, len(s.Nodes), m.image, m.config.KernelArgs)
	if err := errors.Join(noImage, noQuarantine, m.wire(s.Nodes)); err != nil {
		return nil, err
	}
	for _, h := range m.config.Hypervisors {
		uri, err := url.Parse(h.URI)
		if err != nil {
			return nil, err
		}
		host := network.Host{Command: h.Command, VTEP: netip.MustParseAddr(h.VTEP)}
		m.vteps = append(m.vteps, host.VTEP)
		m.hypervisors = append(m.hypervisors, &hypervisor{
			name: h.Name, size: driver.Capacity(h.Size), host: host,
			vms: &libvirt.Hypervisor{URI: uri, Pool: h.Pool, Emulate: h.Emulate, ImageDir: m.image.Dir},
		})
	}
	for _, device := range m.config.Switches {
		m.vteps = append(m.vteps, netip.MustParseAddr(device.VTEP))
	}
	m.guests = m.guestSite()
	return m, nil
}

// Run serves Quarantine's nodes, and the tenancy API on the uplink.
func (m *metal) Run(ctx context.Context, tenancyAPI http.Handler) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return m.quarantine.Run(ctx, m.logger) })
	group.Go(func() error {
		return driver.Serve(ctx, cmp.Or(m.config.Uplink.APIListen, m.config.Uplink.API), tenancyAPI)
	})
	for _, h := range m.hypervisors {
		group.Go(func() error {
			// This saves the first build the wait, and it will try again.
			if err := h.vms.Stock(ctx); err != nil && ctx.Err() == nil {
				m.logger.Warn("the image is not on a hypervisor yet", "error", err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (m *metal) Health(ctx context.Context, tenancy driver.Tenancy) ([]wire.Check, error) {
	return m.cluster(tenancy).Health(ctx)
}

func (m *metal) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(m.dir, name)
}

// each works on all items at once, within a bound, and returns every error.
func each[T any](items []T, work func(T) error) error {
	var group errgroup.Group
	group.SetLimit(256)
	failures := make([]error, len(items))
	for i, item := range items {
		group.Go(func() error {
			failures[i] = work(item)
			return nil
		})
	}
	_ = group.Wait()
	return errors.Join(failures...)
}
