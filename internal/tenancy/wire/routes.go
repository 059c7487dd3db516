// Package wire is the tenancy server's HTTP API: its routes, and the types that cross it.
package wire

import (
	"net/url"
	"strings"
)

// Base is the path under which all routes lie.
const Base = "/api/v1"

// NameHeader names the tenancy that CreateTenancy makes.
const NameHeader = "Tenancy"

// Route is a method and a path. A {placeholder} takes a name or a UID; a node also answers to its MAC.
type Route string

// The routes, each with its body and the data of its reply. "Keyed" is an object keyed by UID.
const (
	WhoAmI  Route = "GET /whoami" // Token
	GetSite Route = "GET /site"   // Site

	CreateTenant Route = "POST /tenants"           // TenantFields; its UID
	ListTenants  Route = "GET /tenants"            // keyed Tenant
	GetTenant    Route = "GET /tenant/{tenant}"    // Tenant
	EditTenant   Route = "PATCH /tenant/{tenant}"  // TenantFields
	DeleteTenant Route = "DELETE /tenant/{tenant}" // refused while it has tenancies

	// CreateTenancy, UpdateTenancy and PreviewTenancy take a Change, or else a multipart form
	// with the field "file", and optionally "var" (NAME=VALUE) and "wipe" (a MAC), both repeatable.
	// The form of a preview may also name the "tenant".
	CreateTenancy  Route = "POST /tenant/{tenant}/tenancies" // with NameHeader; its UID
	UpdateTenancy  Route = "PUT /tenancy/{tenancy}"          // Tenancy
	PreviewTenancy Route = "POST /tenancy/{tenancy}/preview" // Preview; the tenancy need not exist

	// The two lists leave out each tenancy's spec, VMs and nodes, unless ?show_details=true.
	ListTenancies       Route = "GET /tenancies"                            // keyed Tenancy
	ListTenantTenancies Route = "GET /tenant/{tenant}/tenancies"            // keyed Tenancy
	GetTenancy          Route = "GET /tenancy/{tenancy}"                    // Tenancy
	EditTenancy         Route = "PATCH /tenancy/{tenancy}"                  // TenancyFields
	DeleteTenancy       Route = "DELETE /tenancy/{tenancy}"                 // it is "deleting", then gone
	DeleteTenantTenancy Route = "DELETE /tenant/{tenant}/tenancy/{tenancy}" // the same, if it is that tenant's
	RetryTenancy        Route = "POST /tenancy/{tenancy}/retry"             // builds what is missing
	AddNodes            Route = "POST /tenancy/{tenancy}/nodes"             // Nodes, all Available
	TenancyHealth       Route = "GET /tenancy/{tenancy}/health"             // list of Check

	// The routes for automation inside a tenancy, which its token identifies.
	// The superadministrator may also switch any leased node, but not from inside a tenancy.
	Members      Route = "GET /tenancy/members"      // list of Member
	GetPower     Route = "GET /tenancy/power/{mac}"  // Power
	SetPower     Route = "POST /tenancy/power/{mac}" // Power; Power
	RequestCount Route = "POST /tenancy/request"     // Count; the request's UID

	ListRequests   Route = "GET /requests"                   // list of the pending Request, oldest first
	ApproveRequest Route = "POST /request/{request}/approve" // Approval
	DenyRequest    Route = "POST /request/{request}/deny"

	ListNodes  Route = "GET /nodes"        // keyed Node
	GetNode    Route = "GET /node/{node}"  // Node
	GetPool    Route = "GET /pool"         // list of Group: every node, compactly
	EnrolNodes Route = "POST /nodes/enrol" // Nodes, in the state NodeNew; list of their MACs
	RetryNodes Route = "POST /nodes/retry" // Nodes, in the state NodeFailed; list of their MACs
	ListWipes  Route = "GET /wipes"        // list of Wipe, newest first; ?node= ?tenancy= ?before=ID ?limit=

	NewAdminToken   Route = "POST /newtoken"                   // the token
	NewTenantToken  Route = "POST /tenant/{tenant}/newtoken"   // the token
	NewTenancyToken Route = "POST /tenancy/{tenancy}/newtoken" // the token
	ListTokens      Route = "GET /tokens"                      // list of Token
	RevokeToken     Route = "DELETE /token/{token}"            // by Token.ID

	ListAudit Route = "GET /audit" // list of Entry, newest first; ?subject= ?before=ID ?limit=
)

// Split returns the route's method, and its path under Base.
func (r Route) Split() (method, pattern string) {
	method, pattern, _ = strings.Cut(string(r), " ")
	return method, pattern
}

// Fill returns the route's method and full path, with the values in place of its placeholders.
func (r Route) Fill(values ...string) (method, path string) {
	method, pattern := r.Split()
	segments := strings.Split(pattern, "/")
	for i, segment := range segments {
		if strings.HasPrefix(segment, "{") {
			segments[i], values = url.PathEscape(values[0]), values[1:]
		}
	}
	return method, Base + strings.Join(segments, "/")
}

// ReservedNames returns the names that no tenancy may have, in any letter case.
func ReservedNames() []string {
	return []string{Quarantine, Available, "members", "power", "request"}
}
