package store

// Tenant is a customer.
type Tenant struct{ UID, Name, Description string }

func (tx *Tx) tenants(rest string, args ...any) []Tenant {
	return all(tx, func(t *Tenant) []any { return []any{&t.UID, &t.Name, &t.Description} },
		"SELECT uid, name, description FROM tenants "+rest, args...)
}

// Tenants returns every tenant.
func (tx *Tx) Tenants() []Tenant { return tx.tenants("") }

// Tenant returns the tenant with this name or UID, or nil.
func (tx *Tx) Tenant(ident string) *Tenant {
	return first(tx.tenants("WHERE uid = $1 OR name = $1", ident))
}

// SaveTenant adds or changes a tenant.
func (tx *Tx) SaveTenant(t *Tenant) {
	tx.exec("INSERT INTO tenants VALUES ($1, $2, $3) ON CONFLICT (uid) DO UPDATE SET description = $3", t.UID, t.Name, t.Description)
}

// DeleteTenant removes a tenant and its tokens.
func (tx *Tx) DeleteTenant(uid string) {
	tx.DeleteTokens(uid)
	tx.exec("DELETE FROM tenants WHERE uid = $1", uid)
}
