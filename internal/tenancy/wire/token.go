package wire

import "time"

// The kinds of token.
const (
	AdminToken   = "superadministrator"
	TenantToken  = "tenant"
	TenancyToken = "tenancy"
)

// Token describes a token. Its text, "billet_<ID>_<secret>", is shown only when it is made.
type Token struct {
	ID      string    `json:"id"`
	Kind    string    `json:"kind"`
	Tenant  string    `json:"tenant,omitempty"`
	Tenancy string    `json:"tenancy,omitempty"`
	Created time.Time `json:"created"`
	Revoked bool      `json:"revoked"`
}

// Entry is one change in the audit log.
type Entry struct {
	ID   int64     `json:"id"`
	Time time.Time `json:"time"`
	// Actor is a token's kind and ID, or "server".
	Actor string `json:"actor"`
	// Action is such as "tenancy.create".
	Action string `json:"action"`
	// Subject is the name of a tenant or tenancy, a node's MAC or a token's ID.
	Subject string `json:"subject"`
	Detail  string `json:"detail,omitempty"`
}
