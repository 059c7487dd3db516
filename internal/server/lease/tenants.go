package lease

import (
	"context"

	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/spec"
	"github.com/billet/billet/internal/tenancy/wire"
)

func findTenant(tx *store.Tx, caller Caller, ident string) (*store.Tenant, error) {
	tenant := tx.Tenant(ident)
	if tenant == nil || !caller.sees(tenant.UID) {
		return nil, notFound("tenant", ident)
	}
	return tenant, nil
}

// CreateTenant returns the new tenant's UID.
func (m *Manager) CreateTenant(ctx context.Context, caller Caller, fields wire.TenantFields) (string, error) {
	if err := spec.CheckName(fields.Name); err != nil {
		return "", invalid("name: %v", err)
	}
	if err := checkDescription(fields.Description); err != nil {
		return "", err
	}
	tenant := &store.Tenant{UID: newUID(), Name: fields.Name}
	set(&tenant.Description, fields.Description)
	return tenant.UID, m.DB.Write(ctx, func(tx *store.Tx) error {
		if tx.Tenant(tenant.Name) != nil {
			return conflict("a tenant named %s already exists", tenant.Name)
		}
		tx.SaveTenant(tenant)
		tx.Audit(caller.String(), "tenant.create", tenant.Name, "")
		return nil
	})
}

// EditTenant changes a tenant's description.
func (m *Manager) EditTenant(ctx context.Context, caller Caller, ident string, fields wire.TenantFields) error {
	if err := checkDescription(fields.Description); err != nil {
		return err
	}
	return m.DB.Write(ctx, func(tx *store.Tx) error {
		tenant, err := findTenant(tx, caller, ident)
		if err != nil {
			return err
		}
		if fields.Name != "" && fields.Name != tenant.Name {
			return invalid("a tenant's name cannot change")
		}
		if set(&tenant.Description, fields.Description) {
			tx.SaveTenant(tenant)
			tx.Audit(caller.String(), "tenant.describe", tenant.Name, "")
		}
		return nil
	})
}

// DeleteTenant removes a tenant that has no tenancies.
func (m *Manager) DeleteTenant(ctx context.Context, caller Caller, ident string) error {
	return m.DB.Write(ctx, func(tx *store.Tx) error {
		tenant, err := findTenant(tx, caller, ident)
		if err != nil {
			return err
		}
		if tenancies := tx.Outlines(tenant.UID); len(tenancies) > 0 {
			return conflict("the tenant %s still has tenancies: %s", tenant.Name, brief(convert(tenancies, tenancyName)))
		}
		tx.DeleteTenant(tenant.UID)
		tx.Audit(caller.String(), "tenant.delete", tenant.Name, "")
		return nil
	})
}

// TenantName returns the name of the tenant with this name or UID.
func (m *Manager) TenantName(ctx context.Context, caller Caller, ident string) (string, error) {
	return store.Get(ctx, m.DB, func(tx *store.Tx) (string, error) {
		tenant, err := findTenant(tx, caller, ident)
		if err != nil {
			return "", err
		}
		return tenant.Name, nil
	})
}

// Tenant returns one tenant.
func (m *Manager) Tenant(ctx context.Context, caller Caller, ident string) (wire.Tenant, error) {
	return store.Get(ctx, m.DB, func(tx *store.Tx) (wire.Tenant, error) {
		tenant, err := findTenant(tx, caller, ident)
		if err != nil {
			return wire.Tenant{}, err
		}
		return showTenant(tx, *tenant), nil
	})
}

// Tenants returns every tenant, by UID.
func (m *Manager) Tenants(ctx context.Context) (map[string]wire.Tenant, error) {
	return store.Get(ctx, m.DB, func(tx *store.Tx) (map[string]wire.Tenant, error) {
		tenants := map[string]wire.Tenant{}
		for _, tenant := range tx.Tenants() {
			tenants[tenant.UID] = showTenant(tx, tenant)
		}
		return tenants, nil
	})
}

func showTenant(tx *store.Tx, t store.Tenant) wire.Tenant {
	return wire.Tenant{UID: t.UID, Name: t.Name, Description: t.Description, Tenancies: convert(tx.Outlines(t.UID), tenancyName)}
}

func tenancyName(t store.Tenancy) string { return t.Name }
