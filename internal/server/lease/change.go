package lease

import (
	"context"
	"errors"
	"time"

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
		t, err := m.admit(tx, spec, mv)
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

// admit returns the record of a new tenancy, if the hardware can build it. It only reads.
func (m *Manager) admit(tx *store.Tx, spec *v1.TenancySpec, mv *move) (*store.Tenancy, error) {
	if err := checkSpec(spec); err != nil {
		return nil, err
	}
	t := &store.Tenancy{
		UID: newUID(), Name: spec.Name, Network: tx.FreeNetwork(), User: spec.User, PubKey: spec.PubKey, VMs: m.siteVMs(),
		Created: time.Now(), Description: spec.Description.Value, Protected: spec.Protected.Value, Revision: 1,
	}
	proposed := m.forDriver(t, mv.joining)
	for i := range proposed.Nodes {
		proposed.Nodes[i].Index = i + 1
	}
	var err error
	if t.VMs, err = m.Hardware.Admit(proposed, tx.Used()); err != nil {
		return nil, conflict("%v", err)
	}
	return t, nil
}

func checkSpec(spec *v1.TenancySpec) error {
	if len(spec.Nodes) == 0 {
		return invalid("a tenancy needs at least one compute node")
	}
	return checkDescription(&spec.Description.Value)
}

// checkUpdate refuses a spec that only a new tenancy could match.
func checkUpdate(t *store.Tenancy, spec *v1.TenancySpec) error {
	for _, field := range [][3]string{{"name", t.Name, spec.Name}, {"tenant", t.Tenant, spec.Tenant}, {"user", t.User, spec.User}, {"pub_key", t.PubKey, spec.PubKey}} {
		if field[1] != field[2] {
			return conflict("the %s of the tenancy %s cannot change; that needs a new tenancy", field[0], t.Name)
		}
	}
	return checkSpec(spec)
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

// Preview says what Create or Update would meet. With a nil spec it only finds the tenancy.
func (m *Manager) Preview(ctx context.Context, ident string, spec *v1.TenancySpec) (wire.Preview, error) {
	return store.Get(ctx, m.DB, func(tx *store.Tx) (wire.Preview, error) {
		preview := wire.Preview{Shortages: []wire.Shortage{}, Counts: map[string]int{}, Wipe: []wire.Member{}}
		var members []store.Node
		t := tx.Tenancy(ident)
		if t != nil {
			members = tx.Members(t.UID)
			preview.Current = show(t, members)
		}
		if spec == nil {
			return preview, nil
		}
		preview.Counts = spec.Counts()
		mv := planMove(tx, members, preview.Counts)
		preview.Shortages, preview.Wipe = append(preview.Shortages, mv.shortages...), convert(mv.leaving, showMember)
		preview.TenantMissing = tx.Tenant(spec.Tenant) == nil
		var refusal error
		if t == nil {
			_, refusal = m.admit(tx, spec, mv)
		} else if _, refusal = findLive(tx, ident); refusal == nil {
			refusal = checkUpdate(t, spec)
		}
		if failure, refused := errors.AsType[*wire.Failure](refusal); refused {
			preview.Refusal = failure.Reason
		}
		return preview, nil
	})
}
