package metal

import (
	"context"
	"errors"
	"fmt"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/driver/gnmi"
	"github.com/billet/billet/internal/tenancy/wire"
)

func (m *metal) Wipe(ctx context.Context, of driver.Node) (driver.WipeRecord, error) {
	n, port, err := m.look(ctx, of)
	if err != nil {
		return driver.WipeRecord{}, err
	}
	if m.config.Networks.Leases(port.VLAN) {
		return driver.WipeRecord{}, fmt.Errorf("not wiped: its port %s is on VLAN %d, a tenancy's network, so it may be in use", n.Port, port.VLAN)
	}
	if err := n.bmc.Set(ctx, false); err != nil {
		return driver.WipeRecord{}, err
	}
	record, err := m.erase(ctx, n)
	// If ctx has ended these fail at once, and the next wipe starts by doing the same.
	return record, errors.Join(err, n.leaf.Set(ctx, n.Port, m.parked()), n.bmc.Set(ctx, false))
}

// erase boots a node that is off into the trusted image, and returns its report.
func (m *metal) erase(ctx context.Context, n *node) (record driver.WipeRecord, err error) {
	// Firmware comes first: the image is only as trustworthy as what starts it.
	if err := m.hook(ctx, "firmware_hook", m.config.FirmwareHook, n); err != nil {
		return record, err
	}
	// The hook may have left it running.
	if err := n.bmc.Set(ctx, false); err != nil {
		return record, err
	}
	if err := n.leaf.Set(ctx, n.Port, gnmi.Port{VLAN: m.config.Quarantine.VLAN, Enabled: true}); err != nil {
		return record, err
	}
	boot, forget, err := m.quarantine.Expect(ctx, n.MAC, n.position)
	if err != nil {
		return record, err
	}
	defer forget()
	if err := n.bmc.Set(ctx, true); err != nil {
		return record, err
	}
	if record, err = boot.Await(ctx, minutes(m.config.BootMinutes), minutes(m.config.WipeMinutes)); err != nil {
		return record, err
	}
	if n.Disks > 0 {
		record.Checks = append(record.Checks, wire.Check{
			Name: "disk count", OK: len(record.Disks) >= n.Disks, Detail: fmt.Sprintf("found %d of %d", len(record.Disks), n.Disks),
		})
	}
	if len(m.config.FirmwareHook) > 0 {
		record.Checks = append(record.Checks, wire.Check{Name: "firmware", OK: true, Detail: "the site's hook succeeded"})
	}
	return record, nil
}
