package metal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/driver/boot"
	"github.com/billet/billet/internal/server/driver/guest"
	"github.com/billet/billet/internal/server/driver/libvirt"
)

// errForeign is a sign that the database is older than the machines.
var errForeign = errors.New("belongs to another tenancy; is the database out of date?")

func (m *metal) Build(ctx context.Context, tenancy driver.Tenancy, progress func(step string)) (driver.Login, error) {
	cluster, limit := m.cluster(tenancy), minutes(m.config.BootMinutes)
	if err := m.check(tenancy); err != nil {
		return driver.Login{}, err
	}
	var joining []driver.Node
	err := steps(progress,
		step{"checking the network", func() (err error) {
			joining, err = m.joining(ctx, tenancy)
			return errors.Join(m.checkOwner(ctx, tenancy), err)
		}},
		step{"creating the network", func() error {
			return each(m.hypervisors, func(h *hypervisor) error { return h.host.Ensure(ctx, m.segment(tenancy)) })
		}},
		step{"starting the VMs", func() error {
			return each(tenancy.VMs, func(vm driver.VM) error { return m.start(ctx, cluster, vm) })
		}},
		step{"waiting for the head", func() error {
			group, ctx := errgroup.WithContext(ctx)
			group.Go(func() error { return cluster.Update(ctx, guest.Head, limit) })
			// A node may get the name of one that left while Slurm did not answer.
			group.Go(func() error { return cluster.Forget(ctx, joining, limit) })
			return group.Wait()
		}},
		step{"powering on the nodes", func() error {
			return each(tenancy.Nodes, func(n driver.Node) error {
				if err := m.attach(ctx, tenancy, n, slices.Contains(joining, n)); err != nil {
					return fmt.Errorf("node %s: %w", n.MAC, err)
				}
				return nil
			})
		}},
		step{"running a job on every node", func() error {
			group, ctx := errgroup.WithContext(ctx)
			group.Go(func() error { return cluster.Prove(ctx, limit) })
			group.Go(func() error { return cluster.Update(ctx, guest.Sensu, limit) })
			group.Go(func() error { return cluster.AwaitLogin(ctx, limit) })
			return group.Wait()
		}},
	)
	return cluster.Login(), err
}

func (m *metal) Shrink(ctx context.Context, tenancy driver.Tenancy, leaving []driver.Node, progress func(step string)) error {
	cluster := m.cluster(tenancy)
	if err := m.checkOwner(ctx, tenancy); err != nil {
		return err
	}
	release := step{"powering off the nodes", func() error { return m.detachAll(ctx, tenancy, leaving) }}
	// A tenancy that was never built, or whose tenant has broken it, must still give its nodes back.
	if !cluster.Answers(ctx, time.Minute) {
		m.logger.Warn("Slurm does not answer, so nodes leave without draining", "tenancy", tenancy.Name)
		return cmp.Or(ctx.Err(), steps(progress, release))
	}
	tolerate := func(err error) error {
		if err != nil && ctx.Err() == nil {
			m.logger.Warn("the tenancy did not follow a shrink", "tenancy", tenancy.Name, "error", err)
		}
		return ctx.Err()
	}
	return steps(progress,
		step{"draining the nodes", func() error { return tolerate(cluster.Drain(ctx, leaving, minutes(m.config.DrainMinutes))) }},
		release,
		step{"taking the nodes out of Slurm", func() error {
			return tolerate(errors.Join(cluster.Forget(ctx, leaving, 2*time.Minute),
				each([]string{guest.Head, guest.Sensu}, func(role string) error { return cluster.Update(ctx, role, 2*time.Minute) })))
		}},
	)
}

func (m *metal) Teardown(ctx context.Context, tenancy driver.Tenancy, progress func(step string)) error {
	// VMs carry the tenancy's UID in their names, so they are its own whoever has the network.
	removeVMs := step{"removing the VMs", func() error {
		return each(tenancy.VMs, func(vm driver.VM) error {
			h, err := m.hypervisorOf(vm)
			if err != nil {
				m.logger.Warn("a VM is left behind", "vm", vmName(tenancy, vm), "error", err)
				return nil
			}
			return h.vms.Remove(ctx, vmName(tenancy, vm))
		})
	}}
	if err := m.checkOwner(ctx, tenancy); errors.Is(err, errForeign) {
		m.logger.Warn("nodes and network are left alone", "tenancy", tenancy.Name, "error", err)
		return steps(progress, removeVMs)
	} else if err != nil {
		return err
	}
	return steps(progress,
		step{"powering off the nodes", func() error { return m.detachAll(ctx, tenancy, tenancy.Nodes) }},
		removeVMs,
		step{"removing the network", func() error {
			return each(m.hypervisors, func(h *hypervisor) error { return h.host.Remove(ctx, m.segment(tenancy)) })
		}},
	)
}

// checkOwner returns errForeign if any hypervisor has the tenancy's network under another UID.
func (m *metal) checkOwner(ctx context.Context, tenancy driver.Tenancy) error {
	return each(m.hypervisors, func(h *hypervisor) error {
		owner, err := h.host.Owner(ctx, m.segment(tenancy))
		if err == nil && owner != "" && owner != tenancy.UID {
			return fmt.Errorf("network %d on %s %w", tenancy.Network, h.name, errForeign)
		}
		return err
	})
}

func (m *metal) start(ctx context.Context, cluster guest.Cluster, vm driver.VM) error {
	h, err := m.hypervisorOf(vm)
	if err != nil {
		return err
	}
	seed, err := cluster.Files(vm.Role)
	if err != nil {
		return err
	}
	segment := m.segment(cluster.Tenancy)
	ports := []libvirt.Interface{{Bridge: segment.Bridge(), Device: segment.Device(vm.Role), MAC: cluster.MAC(vm.Role)}}
	if vm.Role == guest.Gateway {
		ports = append(ports, libvirt.Interface{
			Bridge: m.config.Uplink.Bridge, Device: fmt.Sprintf("uplink-t%d", cluster.Network), MAC: cluster.OutsideMAC(), Isolated: true,
		})
	}
	return h.vms.Start(ctx, libvirt.Machine{
		Name: vmName(cluster.Tenancy, vm), Description: vm.Role + " of the tenancy " + cluster.Name, Capacity: vm.Capacity,
		KernelArgs: boot.KernelArgs(vm.Role, m.config.KernelArgs), Seed: seed, Interfaces: ports,
	})
}

func vmName(tenancy driver.Tenancy, vm driver.VM) string {
	return "billet-" + tenancy.UID + "-" + vm.Role
}

func (m *metal) hypervisorOf(vm driver.VM) (*hypervisor, error) {
	for _, h := range m.hypervisors {
		if h.name == vm.Hypervisor {
			return h, nil
		}
	}
	return nil, fmt.Errorf("the %s VM is on hypervisor %q, which the site no longer lists", vm.Role, vm.Hypervisor)
}

type step struct {
	name string
	run  func() error
}

func steps(progress func(step string), list ...step) error {
	for _, step := range list {
		progress(step.name)
		if err := step.run(); err != nil {
			return fmt.Errorf("%s: %w", step.name, err)
		}
	}
	return nil
}

func minutes(count int) time.Duration { return time.Duration(count) * time.Minute }
