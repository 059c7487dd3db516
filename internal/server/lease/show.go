package lease

import (
	"context"
	"maps"
	"slices"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/param"
	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/site"
	"github.com/billet/billet/internal/tenancy/wire"
	"github.com/billet/billet/internal/version"
)

// findTenancy answers alike for a tenancy that does not exist and for another tenant's.
func findTenancy(tx *store.Tx, caller Caller, ident string) (*store.Tenancy, error) {
	t := tx.Tenancy(ident)
	if t == nil || !caller.sees(t.TenantUID) {
		return nil, notFound("tenancy", ident)
	}
	return t, nil
}

// findLive returns a tenancy that can still be changed.
func findLive(tx *store.Tx, ident string) (*store.Tenancy, error) {
	t := tx.Tenancy(ident)
	if t == nil {
		return nil, notFound("tenancy", ident)
	}
	return t, checkLive(t)
}

func checkLive(t *store.Tenancy) error {
	if t.Status == wire.Deleting {
		return conflict("the tenancy %s is being deleted", t.Name)
	}
	return nil
}

// Tenancy returns one tenancy in full.
func (m *Manager) Tenancy(ctx context.Context, caller Caller, ident string) (*wire.Tenancy, error) {
	return store.Get(ctx, m.DB, func(tx *store.Tx) (*wire.Tenancy, error) {
		t, err := findTenancy(tx, caller, ident)
		if err != nil {
			return nil, err
		}
		return show(t, tx.Members(t.UID)), nil
	})
}

// Tenancies returns, by UID, those of one tenant, or if that is empty all that the caller may see.
func (m *Manager) Tenancies(ctx context.Context, caller Caller, tenant string, details bool) (map[string]*wire.Tenancy, error) {
	return store.Get(ctx, m.DB, func(tx *store.Tx) (map[string]*wire.Tenancy, error) {
		owner := caller.tenantUID()
		if tenant != "" {
			found, err := findTenant(tx, caller, tenant)
			if err != nil {
				return nil, err
			}
			owner = found.UID
		}
		return showAll(tx, owner, details), nil
	})
}

func showAll(tx *store.Tx, tenant string, details bool) map[string]*wire.Tenancy {
	shown := map[string]*wire.Tenancy{}
	if details {
		members := tx.AllMembers(tenant)
		for _, t := range tx.Tenancies(tenant) {
			shown[t.UID] = show(&t, members[t.UID])
		}
		return shown
	}
	counts := tx.CountMembers(tenant)
	for _, t := range tx.Outlines(tenant) {
		shown[t.UID] = outline(&t, counts[t.UID])
	}
	return shown
}

func outline(t *store.Tenancy, counts map[string]int) *wire.Tenancy {
	return &wire.Tenancy{
		UID: t.UID, Name: t.Name, Tenant: t.Tenant, Description: t.Description, Protected: t.Protected,
		Status: t.Status, Reason: t.Reason, Step: t.Step, Created: t.Created, Revision: t.Revision,
		Counts: counts, Login: t.Login,
	}
}

func show(t *store.Tenancy, members []store.Node) *wire.Tenancy {
	shown := outline(t, countShapes(members))
	shown.Spec = []byte(param.Encode(specOf(t, shown.Counts)).JSON())
	shown.VMs = convert(t.VMs, showVM)
	shown.Nodes = convert(members, showMember)
	return shown
}

// specOf leaves out the VMs, whose sizes are the site's to say and may have changed since.
func specOf(t *store.Tenancy, counts map[string]int) *v1.TenancySpec {
	spec := param.Defaults[v1.TenancySpec]()
	spec.Name, spec.Tenant, spec.User, spec.PubKey = t.Name, t.Tenant, t.User, t.PubKey
	spec.Description = v1.Opt[string]{Value: t.Description, Given: t.Description != ""}
	spec.Protected = v1.Opt[bool]{Value: t.Protected, Given: t.Protected}
	for _, shape := range slices.Sorted(maps.Keys(counts)) {
		spec.Nodes = append(spec.Nodes, v1.TenancyNodes{Shape: shape, Role: "compute", Count: counts[shape]})
	}
	return spec
}

func showVM(vm driver.VM) wire.VM {
	return wire.VM{Role: vm.Role, VCPUs: vm.VCPUs, RAMGB: vm.RAMGB, StorageGB: vm.StorageGB}
}

func showMember(n store.Node) wire.Member {
	return wire.Member{MAC: n.MAC, Shape: n.Shape, Index: n.Index, Leaving: n.State == wire.NodeLeaving}
}

// siteVMs returns the five VMs of a new tenancy.
func (m *Manager) siteVMs() []driver.VM {
	return convert(site.Roles(), func(role string) driver.VM {
		return driver.VM{Role: role, Capacity: driver.Capacity(m.Site.VMs[role])}
	})
}

// Outline describes the site.
func (m *Manager) Outline(ctx context.Context) (wire.Site, error) {
	return store.Get(ctx, m.DB, func(tx *store.Tx) (wire.Site, error) {
		return wire.Site{Version: version.Number, Simulated: m.Simulated, VMs: convert(m.siteVMs(), showVM), Shapes: tx.CountNodes()}, nil
	})
}

// AuditLog returns entries, about one subject unless that is empty.
func (m *Manager) AuditLog(ctx context.Context, page store.Page, subject string) ([]wire.Entry, error) {
	return store.Get(ctx, m.DB, func(tx *store.Tx) ([]wire.Entry, error) { return tx.AuditLog(page, nodeIdent(subject)), nil })
}
