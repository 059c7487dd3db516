package metal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/driver/guest"
)

func (m *metal) Admit(tenancy driver.Tenancy, used map[string]driver.Capacity) ([]driver.VM, error) {
	if err := m.check(tenancy); err != nil {
		return nil, err
	}
	free := map[string]driver.Capacity{}
	for _, h := range m.hypervisors {
		free[h.name] = minus(h.size, used[h.name])
	}
	vms := slices.Clone(tenancy.VMs)
	if place(vms, free) {
		return vms, nil
	}
	var left []string
	for _, h := range m.hypervisors {
		room := free[h.name]
		left = append(left, fmt.Sprintf("%s has %d vCPUs, %d GB of memory and %d GB of storage free", h.name, room.VCPUs, room.RAMGB, room.StorageGB))
	}
	return nil, fmt.Errorf("the hypervisors have no room for the tenancy's %d VMs: %s", len(vms), strings.Join(left, "; "))
}

func (m *metal) check(tenancy driver.Tenancy) error {
	if count := m.config.Networks.Count; tenancy.Network > count {
		return fmt.Errorf("all %d tenancy networks of the site are in use", count)
	}
	return guest.Check(tenancy, m.image.Accounts)
}

// place gives each VM the hypervisor with the most free memory that leaves room for the rest.
func place(vms []driver.VM, free map[string]driver.Capacity) bool {
	if len(vms) == 0 {
		return true
	}
	fits := slices.DeleteFunc(slices.Sorted(maps.Keys(free)), func(name string) bool {
		left := minus(free[name], vms[0].Capacity)
		return min(left.VCPUs, left.RAMGB, left.StorageGB) < 0
	})
	slices.SortStableFunc(fits, func(a, b string) int { return cmp.Compare(free[b].RAMGB, free[a].RAMGB) })
	// The VMs that follow can need all but one of this many hypervisors, so trying more cannot help.
	for _, name := range fits[:min(len(fits), len(vms))] {
		before := free[name]
		vms[0].Hypervisor, free[name] = name, minus(before, vms[0].Capacity)
		placed := place(vms[1:], free)
		if free[name] = before; placed {
			return true
		}
	}
	return false
}

func minus(a, b driver.Capacity) driver.Capacity {
	return driver.Capacity{VCPUs: a.VCPUs - b.VCPUs, RAMGB: a.RAMGB - b.RAMGB, StorageGB: a.StorageGB - b.StorageGB}
}
