// Package sim stands in for all hardware: every step succeeds after a fixed delay.
package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/wire"
)

// poweredOff is the setting that lists the nodes that have been switched off. It is all that
// the simulator remembers, and is in the database so that replicas and restarts agree on it.
const poweredOff = "sim.powered_off"

// Hardware is a super-cluster with room for anything.
type Hardware struct {
	db    *store.DB
	delay time.Duration
}

// New returns hardware on which each step takes delay.
func New(db *store.DB, delay time.Duration) *Hardware { return &Hardware{db: db, delay: delay} }

// Admit puts every VM on one endless hypervisor.
func (h *Hardware) Admit(tenancy driver.Tenancy, _ map[string]driver.Capacity) ([]driver.VM, error) {
	vms := slices.Clone(tenancy.VMs)
	for i := range vms {
		vms[i].Hypervisor = "sim"
	}
	return vms, nil
}

// Build returns an address that never resolves.
func (h *Hardware) Build(ctx context.Context, tenancy driver.Tenancy, progress func(string)) (driver.Login, error) {
	err := h.steps(ctx, progress, "creating the network", "starting the VMs", "booting the nodes", "running a first job")
	return driver.Login{Host: strings.ToLower(tenancy.Name) + ".sim.invalid", Port: 22}, err
}

// Shrink takes one step.
func (h *Hardware) Shrink(ctx context.Context, _ driver.Tenancy, leaving []driver.Node, progress func(string)) error {
	if err := h.steps(ctx, progress, "draining the nodes that leave"); err != nil {
		return err
	}
	return h.forget(ctx, leaving)
}

// Teardown takes two steps.
func (h *Hardware) Teardown(ctx context.Context, tenancy driver.Tenancy, progress func(string)) error {
	if err := h.steps(ctx, progress, "stopping the nodes and VMs", "removing the network"); err != nil {
		return err
	}
	return h.forget(ctx, tenancy.Nodes)
}

// Wipe takes one step, and returns a record that says it was simulated.
func (h *Hardware) Wipe(ctx context.Context, _ driver.Node) (driver.WipeRecord, error) {
	err := h.steps(ctx, func(string) {}, "erasing")
	return driver.WipeRecord{
		Disks:  []wire.Disk{{Name: "sim0", Method: "simulated", Verified: true}},
		Checks: []wire.Check{{Name: "health", OK: true, Detail: "simulated"}},
	}, err
}

// Power is on, unless SetPower has switched it off during this lease.
func (h *Hardware) Power(ctx context.Context, node driver.Node) (bool, error) {
	off, err := h.off(ctx)
	return !slices.Contains(off, node.MAC), err
}

// SetPower takes effect at once.
func (h *Hardware) SetPower(ctx context.Context, node driver.Node, on bool) error {
	return h.db.Write(ctx, func(tx *store.Tx) error {
		off := slices.DeleteFunc(strings.Fields(tx.Setting(poweredOff)), func(mac string) bool { return mac == node.MAC })
		if !on {
			off = append(off, node.MAC)
		}
		tx.SaveSetting(poweredOff, strings.Join(off, " "))
		return nil
	})
}

// Health finds fault only with nodes that are off.
func (h *Hardware) Health(ctx context.Context, tenancy driver.Tenancy) (checks []wire.Check, err error) {
	off, err := h.off(ctx)
	for _, vm := range tenancy.VMs {
		checks = append(checks, wire.Check{Name: vm.Role, OK: true, Detail: "simulated"})
	}
	for _, node := range tenancy.Nodes {
		checks = append(checks, wire.Check{Name: fmt.Sprint("node ", node.MAC), OK: !slices.Contains(off, node.MAC), Detail: "simulated"})
	}
	return checks, err
}

func (h *Hardware) off(ctx context.Context) ([]string, error) {
	return store.Get(ctx, h.db, func(tx *store.Tx) ([]string, error) { return strings.Fields(tx.Setting(poweredOff)), nil })
}

// forget lets the nodes' next lease find them on.
func (h *Hardware) forget(ctx context.Context, nodes []driver.Node) error {
	off, err := h.off(ctx)
	for _, node := range nodes {
		if err == nil && slices.Contains(off, node.MAC) {
			err = h.SetPower(ctx, node, true)
		}
	}
	return err
}

func (h *Hardware) steps(ctx context.Context, progress func(string), steps ...string) error {
	for _, step := range steps {
		progress(step)
		select {
		case <-time.After(h.delay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
