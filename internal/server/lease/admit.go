package lease

import (
	"cmp"
	"context"
	"slices"
	"time"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/spec"
	"github.com/billet/billet/internal/tenancy/wire"
)

// These say whether a change can be made, and write nothing.

// admit returns the record of a new tenancy, if the hardware can build it beside what is used.
func (m *Manager) admit(want *v1.TenancySpec, mv *move, network int, used map[string]driver.Capacity) (t *store.Tenancy, err error) {
	t = &store.Tenancy{
		UID: newUID(), Name: want.Name, Network: network, User: want.User, PubKey: want.PubKey, VMs: m.siteVMs(),
		Created: time.Now(), Description: want.Description.Value, Protected: want.Protected.Value, Revision: 1,
	}
	if t.VMs, err = m.Hardware.Admit(m.forDriver(t, mv.outcome()), used); err != nil {
		return nil, conflict("%v", err)
	}
	return t, nil
}

// admitGrowth refuses more nodes than the hardware can build into a tenancy, whose VMs already have their room.
func (m *Manager) admitGrowth(t *store.Tenancy, mv *move) error {
	if len(mv.joining) == 0 {
		return nil
	}
	grown := m.forDriver(t, mv.outcome())
	grown.VMs = nil
	if _, err := m.Hardware.Admit(grown, nil); err != nil {
		return conflict("%v", err)
	}
	return nil
}

// admitReplacement refuses a spec whose tenancy could not be made even once t has gone.
func (m *Manager) admitReplacement(tx *store.Tx, t *store.Tenancy, members []store.Node, want *v1.TenancySpec) error {
	returning := slices.DeleteFunc(slices.Clone(members), func(n store.Node) bool { return !n.Enrolled })
	mv := planMove(tx, returning, want.Counts())
	for _, shortage := range mv.shortages {
		if !shortage.Passing() && len(returning) < len(members) {
			return conflict("%s, since its own must be enrolled again after their lease", shortage)
		}
	}
	used := tx.Used()
	for _, vm := range t.VMs {
		all := used[vm.Hypervisor]
		used[vm.Hypervisor] = driver.Capacity{VCPUs: all.VCPUs - vm.VCPUs, RAMGB: all.RAMGB - vm.RAMGB, StorageGB: all.StorageGB - vm.StorageGB}
	}
	_, err := m.admit(want, mv, min(t.Network, tx.FreeNetwork()), used)
	return err
}

// checkUpdate refuses a spec that only a new tenancy could match.
func checkUpdate(t *store.Tenancy, want *v1.TenancySpec) error {
	for _, field := range [][3]string{
		{"name", t.Name, want.Name}, {"tenant", t.Tenant, want.Tenant}, {"user", t.User, want.User},
		{"pub_key", spec.BareKey(t.PubKey), spec.BareKey(want.PubKey)},
	} {
		if field[1] != field[2] {
			return conflict("the %s of the tenancy %s cannot change; that needs a new tenancy", field[0], t.Name)
		}
	}
	return nil
}

// Preview says what Create or Update would meet. With a nil spec it only finds the tenancy.
func (m *Manager) Preview(ctx context.Context, ident string, want *v1.TenancySpec) (wire.Preview, error) {
	return store.Get(ctx, m.DB, func(tx *store.Tx) (wire.Preview, error) {
		preview := wire.Preview{Shortages: []wire.Shortage{}, Counts: map[string]int{}, Wipe: []wire.Member{}}
		var members []store.Node
		t := tx.Tenancy(ident)
		if t != nil {
			members = tx.Members(t.UID)
			preview.Current = show(t, members)
		}
		if want == nil {
			return preview, nil
		}
		preview.Counts = want.Counts()
		mv := planMove(tx, members, preview.Counts)
		preview.Shortages, preview.Wipe = append(preview.Shortages, mv.shortages...), convert(mv.leaving, showMember)
		preview.TenantMissing = tx.Tenant(want.Tenant) == nil
		if t == nil {
			_, err := m.admit(want, mv, tx.FreeNetwork(), tx.Used())
			preview.Refusal = reasonOf(err)
		} else {
			preview.Refusal = reasonOf(cmp.Or(checkLive(t), checkUpdate(t, want), m.admitGrowth(t, mv)))
			preview.ReplacementRefusal = reasonOf(m.admitReplacement(tx, t, members, want))
		}
		return preview, nil
	})
}

func reasonOf(refusal error) string {
	if refusal == nil {
		return ""
	}
	return refusal.Error()
}
