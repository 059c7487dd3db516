package lease

import (
	"context"

	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/wire"
)

// alter changes and saves a tenancy that is not being deleted.
func (m *Manager) alter(ctx context.Context, ident string, change func(*store.Tx, *store.Tenancy) error) error {
	return m.DB.Write(ctx, func(tx *store.Tx) error {
		t, err := findLive(tx, ident)
		if err != nil {
			return err
		}
		if err := change(tx, t); err != nil {
			return err
		}
		tx.SaveTenancy(t)
		return nil
	})
}

// Edit sets a tenancy's description and protection.
func (m *Manager) Edit(ctx context.Context, caller Caller, ident string, fields wire.TenancyFields) error {
	if err := checkDescription(fields.Description); err != nil {
		return err
	}
	return m.alter(ctx, ident, func(tx *store.Tx, t *store.Tenancy) error {
		edit(tx, caller, t, fields)
		return nil
	})
}

func edit(tx *store.Tx, caller Caller, t *store.Tenancy, fields wire.TenancyFields) (changed bool) {
	note := func(action string) {
		changed = true
		t.Revision++
		tx.Audit(caller.String(), action, t.Name, "")
	}
	if set(&t.Description, fields.Description) {
		note("tenancy.describe")
	}
	if set(&t.Protected, fields.Protected) {
		note(map[bool]string{true: "tenancy.protect", false: "tenancy.unprotect"}[t.Protected])
	}
	return changed
}

// AddNodes grows a tenancy by the very nodes that are named. Those it already has are passed over.
func (m *Manager) AddNodes(ctx context.Context, caller Caller, ident string, choice wire.Nodes) error {
	if choice.All || len(choice.Nodes) == 0 {
		return invalid(`name the nodes to add, as {"nodes": [MAC, ...]}`)
	}
	return m.alter(ctx, ident, func(tx *store.Tx, t *store.Tenancy) error {
		nodes, err := findNodes(tx, choice.Nodes)
		if err != nil {
			return err
		}
		mv := &move{members: tx.Members(t.UID)}
		for _, node := range nodes {
			switch {
			case node.State == wire.NodeAvailable:
				mv.joining = append(mv.joining, node)
			case node.State != wire.NodeLeased || node.TenancyUID != t.UID:
				return conflict("the node %s is not Available: its state is %s", node.MAC, node.State)
			}
		}
		return m.resize(tx, caller, t, mv, wire.Approval{})
	})
}

// Retry resumes the work on a failed tenancy, or starts what a ready one has lost, such as its VMs
// when a hypervisor has restarted. One that is being worked on is left as it is.
func (m *Manager) Retry(ctx context.Context, caller Caller, ident string) error {
	return m.alter(ctx, ident, func(tx *store.Tx, t *store.Tenancy) error {
		if t.Status != wire.Provisioning {
			t.Unbuilt = true
			m.setToWork(tx, t, wire.Provisioning)
			tx.Audit(caller.String(), "tenancy.retry", t.Name, "")
		}
		return nil
	})
}

// Delete ends a tenancy's tokens at once, and has a job tear it down. If a tenant is named, it must be that one's.
func (m *Manager) Delete(ctx context.Context, caller Caller, tenant, ident string) error {
	return m.DB.Write(ctx, func(tx *store.Tx) error {
		t := tx.Tenancy(ident)
		switch {
		case t == nil || (tenant != "" && tenant != t.Tenant && tenant != t.TenantUID):
			return notFound("tenancy", ident)
		case t.Protected:
			return conflict("the tenancy %s is protected from deletion; set protected to false first", t.Name)
		case t.Status == wire.Deleting:
			return nil
		}
		tx.DeleteTokens(t.UID)
		tx.DeleteRequests(t.UID)
		m.setToWork(tx, t, wire.Deleting)
		tx.SaveTenancy(t)
		tx.Audit(caller.String(), "tenancy.delete", t.Name, "")
		return nil
	})
}

// setToWork gives a tenancy a job, or tells the one it has to start again. The caller saves t.
func (m *Manager) setToWork(tx *store.Tx, t *store.Tenancy, status string) {
	t.Status, t.Reason, t.Step = status, "", ""
	t.Generation++
	if t.Job == "" {
		t.Job = m.tending.Send(tx, t.UID, 0)
	}
}
