package lease

import (
	"context"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/wire"
)

// Create reserves all of a new tenancy's nodes, or none, and returns its UID.
func (m *Manager) Create(ctx context.Context, caller Caller, spec *v1.TenancySpec) (uid string, err error) {
	err = m.DB.Write(ctx, func(tx *store.Tx) error {
		tenant, err := findTenant(tx, caller, spec.Tenant)
		if err != nil {
			return err
		}
		if other := tx.Tenancy(spec.Name); other != nil {
			return conflict("a tenancy named %s already exists; it is %s's, and its status is %s", other.Name, other.Tenant, other.Status)
		}
		mv := planMove(tx, nil, spec.Counts())
		if err := mv.approve(wire.Approval{}); err != nil {
			return err
		}
		t, err := m.admit(spec, mv, tx.FreeNetwork(), tx.Used())
		if err != nil {
			return err
		}
		uid, t.TenantUID = t.UID, tenant.UID
		tx.AddTenancy(t)
		m.carryOut(tx, t, mv)
		tx.SaveTenancy(t)
		tx.Audit(caller.String(), "tenancy.create", t.Name, "for "+tenant.Name+"; "+mv.String())
		// The simulator has no machines to give a token to, and no key to keep one secret.
		if !m.Simulated {
			addToken(tx, itself, m.builtInToken(t.UID), wire.TenancyToken, t.UID, t.Name)
		}
		return nil
	})
	return uid, err
}

// Update makes a tenancy match a spec. A repeat changes nothing, and succeeds.
func (m *Manager) Update(ctx context.Context, caller Caller, ident string, spec *v1.TenancySpec, change wire.Change) (shown *wire.Tenancy, err error) {
	err = m.DB.Write(ctx, func(tx *store.Tx) error {
		t, err := findLive(tx, ident)
		if err != nil {
			return err
		}
		if err := checkUpdate(t, spec); err != nil {
			return err
		}
		before, mv := t.Revision, planMove(tx, tx.Members(t.UID), spec.Counts())
		edited := edit(tx, caller, t, wire.TenancyFields{Description: given(spec.Description), Protected: given(spec.Protected)})
		if (edited || !mv.empty()) && change.Revision != 0 && change.Revision != before {
			return conflict("the tenancy %s has changed since revision %d; plan again", t.Name, change.Revision)
		}
		if err := m.resize(tx, caller, t, mv, change.Approval); err != nil {
			return err
		}
		tx.SaveTenancy(t)
		shown = show(t, tx.Members(t.UID))
		return nil
	})
	return shown, err
}

func given[T any](option v1.Opt[T]) *T {
	if option.Given {
		return &option.Value
	}
	return nil
}
