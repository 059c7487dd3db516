package lease

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"
	"time"

	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/wire"
)

const (
	tokenPrefix  = "billet_"
	tokenIDBytes = 6
)

// NewTokenText returns the text of a token that nobody can guess.
func NewTokenText() string { return tokenPrefix + randomHex(tokenIDBytes) + "_" + randomHex(32) }

// tokenID returns the ID within a token's text, or a new one for text that was made elsewhere.
func tokenID(text string) string {
	if parts := strings.Split(text, "_"); len(parts) == 3 && parts[0]+"_" == tokenPrefix && len(parts[1]) == 2*tokenIDBytes && len(parts[2]) == 64 {
		return parts[1]
	}
	return randomHex(tokenIDBytes)
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func derive(key []byte, purpose string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

// builtInToken is the token that a tenancy's own machines are given. It is derived, like the
// tenancy's other secrets, so that a build can be resumed though the database holds none of them.
func (m *Manager) builtInToken(uid string) string {
	return tokenPrefix + hash(uid)[:2*tokenIDBytes] + "_" + hex.EncodeToString(derive(m.Key, "token "+uid))
}

func addToken(tx *store.Tx, actor, text, kind, owner, detail string) {
	token := store.Token{Token: wire.Token{ID: tokenID(text), Kind: kind, Created: time.Now()}, Owner: owner}
	tx.AddToken(token, hash(text), actor == itself && kind == wire.AdminToken)
	tx.Audit(actor, "token.create", token.ID, strings.TrimSpace(kind+" "+detail))
}

// SetAdminToken makes text the superadministrator's token, in place of the one that the server
// last started with. If text is empty and no such token works, it uses one from fresh.
func (m *Manager) SetAdminToken(ctx context.Context, text string, fresh func() (string, error)) error {
	return m.DB.Write(ctx, func(tx *store.Tx) (err error) {
		if text == "" {
			if tx.CountAdminTokens() > 0 {
				return nil
			}
			if text, err = fresh(); err != nil {
				return err
			}
		}
		switch known := tx.TokenByHash(hash(text)); {
		case known == nil:
			addToken(tx, itself, text, wire.AdminToken, "", "")
		case known.Kind != wire.AdminToken:
			return invalid("the superadministrator's token cannot be that of a %s", known.Kind)
		case known.Revoked:
			m.Log.Warn("the superadministrator's token that the server starts with has been revoked", "id", known.ID)
		}
		return nil
	})
}

// Authenticate returns the holder of a token.
func (m *Manager) Authenticate(ctx context.Context, text string) (Caller, error) {
	return store.Get(ctx, m.DB, func(tx *store.Tx) (Caller, error) {
		token := tx.TokenByHash(hash(text))
		if token == nil || token.Revoked {
			return Caller{}, wire.Refuse(http.StatusUnauthorized, "the token is unknown or has been revoked")
		}
		return Caller(*token), nil
	})
}

// NewToken makes a token of a kind, for the tenant or tenancy that ident names.
func (m *Manager) NewToken(ctx context.Context, caller Caller, kind, ident string) (string, error) {
	text := NewTokenText()
	return text, m.DB.Write(ctx, func(tx *store.Tx) error {
		var owner, name string
		switch kind {
		case wire.TenantToken:
			tenant, err := findTenant(tx, caller, ident)
			if err != nil {
				return err
			}
			owner, name = tenant.UID, tenant.Name
		case wire.TenancyToken:
			t, err := findLive(tx, ident)
			if err != nil {
				return err
			}
			owner, name = t.UID, t.Name
		}
		addToken(tx, caller.String(), text, kind, owner, name)
		return nil
	})
}

// Tokens describes every token.
func (m *Manager) Tokens(ctx context.Context) ([]wire.Token, error) {
	return store.Get(ctx, m.DB, func(tx *store.Tx) ([]wire.Token, error) {
		return convert(tx.Tokens(), func(t store.Token) wire.Token { return t.Token }), nil
	})
}

// RevokeToken ends a token for good.
func (m *Manager) RevokeToken(ctx context.Context, caller Caller, id string) error {
	return m.DB.Write(ctx, func(tx *store.Tx) error {
		token := tx.Token(id)
		switch {
		case token == nil:
			// The text is not repeated, as it may be the token itself.
			return wire.Refuse(http.StatusNotFound, "no token has that ID; a token reads %s<ID>_<secret>", tokenPrefix)
		case token.Revoked:
			return nil
		case token.Kind == wire.AdminToken && tx.CountAdminTokens() == 1:
			return conflict("this is the superadministrator's only token; make another first")
		}
		tx.RevokeToken(id)
		tx.Audit(caller.String(), "token.revoke", id, token.Kind)
		return nil
	})
}
