package store

import "github.com/billet/billet/internal/tenancy/wire"

// Token is what is known of a token, which is never its text.
type Token struct {
	wire.Token
	// Owner is the UID of its tenant or tenancy, and empty for the superadministrator.
	Owner string
}

func (tx *Tx) tokens(rest string, args ...any) []Token {
	return all(tx, func(t *Token) []any {
		return []any{&t.ID, &t.Kind, &t.Owner, &t.Tenant, &t.Tenancy, asTime{&t.Created}, &t.Revoked}
	}, `SELECT id, kind, owner, COALESCE(tenants.name, ''), COALESCE(tenancies.name, ''), tokens.created, revoked FROM tokens
		LEFT JOIN tenancies ON tenancies.uid = owner
		LEFT JOIN tenants ON tenants.uid = COALESCE(tenancies.tenant, owner) `+rest, args...)
}

// Tokens returns every token, oldest first.
func (tx *Tx) Tokens() []Token { return tx.tokens("ORDER BY tokens.created, id") }

// Token returns the token with this ID, or nil.
func (tx *Tx) Token(id string) *Token { return first(tx.tokens("WHERE id = $1", id)) }

// TokenByHash returns the token whose text has this hash, or nil.
func (tx *Tx) TokenByHash(hash string) *Token { return first(tx.tokens("WHERE hash = $1", hash)) }

// AddToken stores a token. One that the server was given at its start replaces the last such.
func (tx *Tx) AddToken(t Token, hash string, atStart bool) {
	if atStart {
		tx.exec("DELETE FROM tokens WHERE owner = '' AND at_start = 1 AND revoked = 0")
	}
	tx.exec("INSERT INTO tokens VALUES ($1, $2, $3, $4, $5, $6, 0)", t.ID, hash, t.Kind, t.Owner, atStart, t.Created)
}

// RevokeToken ends a token. Its row stays, so that a restart cannot bring it back.
func (tx *Tx) RevokeToken(id string) { tx.exec("UPDATE tokens SET revoked = 1 WHERE id = $1", id) }

// DeleteTokens removes the tokens of a tenant or tenancy.
func (tx *Tx) DeleteTokens(owner string) { tx.exec("DELETE FROM tokens WHERE owner = $1", owner) }

// CountAdminTokens counts the superadministrator's tokens that work.
func (tx *Tx) CountAdminTokens() int {
	return value[int](tx, "SELECT COUNT(*) FROM tokens WHERE owner = '' AND revoked = 0")
}
