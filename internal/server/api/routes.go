package api

import (
	"slices"

	"github.com/billet/billet/internal/tenancy/wire"
)

func (c *call) tenant() string  { return c.PathValue("tenant") }
func (c *call) tenancy() string { return c.PathValue("tenancy") }

func (a *API) outsideEndpoints() []Endpoint {
	return slices.Concat(a.tenantEndpoints(), a.tenancyEndpoints(), a.requestEndpoints(), a.nodeEndpoints(), a.tokenEndpoints())
}

func (a *API) tenantEndpoints() []Endpoint {
	m := a.manager
	return []Endpoint{
		trades(wire.CreateTenant, "Create a tenant, and return its UID", func(c *call, fields wire.TenantFields) (string, error) {
			return m.CreateTenant(c.ctx, c.caller, fields)
		}),
		gives(wire.ListTenants, "List the tenants, by UID", func(c *call) (map[string]wire.Tenant, error) { return m.Tenants(c.ctx) }),
		gives(wire.GetTenant, "Read a tenant", func(c *call) (wire.Tenant, error) {
			return m.Tenant(c.ctx, c.caller, c.tenant())
		}).also(wire.TenantToken),
		takes(wire.EditTenant, "Set a tenant's description", func(c *call, fields wire.TenantFields) error {
			return m.EditTenant(c.ctx, c.caller, c.tenant(), fields)
		}),
		does(wire.DeleteTenant, "Delete a tenant that has no tenancies", func(c *call) error { return m.DeleteTenant(c.ctx, c.caller, c.tenant()) }),
	}
}

func (a *API) tenancyEndpoints() []Endpoint {
	m := a.manager
	list := func(c *call) (map[string]*wire.Tenancy, error) {
		details, err := c.details()
		if err != nil {
			return nil, err
		}
		return m.Tenancies(c.ctx, c.caller, c.tenant(), details)
	}
	remove := func(c *call) error { return m.Delete(c.ctx, c.caller, c.tenant(), c.tenancy()) }
	return []Endpoint{
		submits(wire.CreateTenancy, "Reserve a new tenancy's nodes, start to build it, and return its UID", a.createTenancy),
		submits(wire.UpdateTenancy, "Grow or shrink a tenancy to match a file or spec", a.updateTenancy),
		submits(wire.PreviewTenancy, "Show what a file or spec would meet, and change nothing", a.previewTenancy),
		gives(wire.ListTenancies, "List the tenancies, by UID", list).also(wire.TenantToken).query("show_details"),
		gives(wire.ListTenantTenancies, "List a tenant's tenancies, by UID", list).also(wire.TenantToken).query("show_details"),
		gives(wire.GetTenancy, "Read a tenancy", func(c *call) (*wire.Tenancy, error) {
			return m.Tenancy(c.ctx, c.caller, c.tenancy())
		}).also(wire.TenantToken),
		takes(wire.EditTenancy, "Set a tenancy's description or protection", func(c *call, fields wire.TenancyFields) error {
			return m.Edit(c.ctx, c.caller, c.tenancy(), fields)
		}),
		does(wire.DeleteTenancy, "Delete a tenancy, and wipe its nodes", remove),
		does(wire.DeleteTenantTenancy, "Delete a tenant's tenancy, and wipe its nodes", remove),
		does(wire.RetryTenancy, "Resume a failed tenancy, or start what is missing of a ready one", func(c *call) error { return m.Retry(c.ctx, c.caller, c.tenancy()) }),
		takes(wire.AddNodes, "Add the named Available nodes to a tenancy", func(c *call, nodes wire.Nodes) error {
			return m.AddNodes(c.ctx, c.caller, c.tenancy(), nodes)
		}),
		gives(wire.TenancyHealth, "Read a tenancy's health checks", func(c *call) ([]wire.Check, error) {
			return m.Health(c.ctx, c.caller, c.tenancy())
		}).also(wire.TenantToken),
	}
}

func (a *API) insideEndpoints() []Endpoint {
	m := a.manager
	return []Endpoint{
		gives(wire.Members, "List the caller's nodes", func(c *call) ([]wire.Member, error) {
			return m.Members(c.ctx, c.caller)
		}).only(wire.TenancyToken),
		gives(wire.GetPower, "Read the power state of a leased node", func(c *call) (wire.Power, error) {
			return m.Power(c.ctx, c.caller, c.PathValue("mac"))
		}).also(wire.TenancyToken),
		trades(wire.SetPower, "Switch a leased node on or off, or cycle it", func(c *call, power wire.Power) (wire.Power, error) {
			return m.SetPower(c.ctx, c.caller, c.PathValue("mac"), power)
		}).also(wire.TenancyToken),
		trades(wire.RequestCount, "Ask for another number of nodes, and return the request's UID", func(c *call, count wire.Count) (string, error) {
			return m.RequestCount(c.ctx, c.caller, count)
		}).only(wire.TenancyToken),
	}
}

func (a *API) requestEndpoints() []Endpoint {
	m := a.manager
	return []Endpoint{
		gives(wire.ListRequests, "List the pending requests for nodes", func(c *call) ([]wire.Request, error) { return m.Requests(c.ctx) }),
		takes(wire.ApproveRequest, "Resize a tenancy as it asked", func(c *call, approval wire.Approval) error {
			return m.Approve(c.ctx, c.caller, c.PathValue("request"), approval)
		}),
		does(wire.DenyRequest, "Drop a request", func(c *call) error { return m.Deny(c.ctx, c.caller, c.PathValue("request")) }),
	}
}

func (a *API) nodeEndpoints() []Endpoint {
	m := a.manager
	return []Endpoint{
		gives(wire.GetSite, "Read the VM sizes, and the count of nodes by shape and state", func(c *call) (wire.Site, error) { return m.Outline(c.ctx) }),
		gives(wire.ListNodes, "List the nodes, by UID", func(c *call) (map[string]*wire.Node, error) { return m.Nodes(c.ctx) }),
		gives(wire.GetNode, "Read a node", func(c *call) (*wire.Node, error) { return m.Node(c.ctx, c.PathValue("node")) }),
		gives(wire.GetPool, "List the nodes in groups", func(c *call) ([]wire.Group, error) { return m.Pool(c.ctx) }),
		trades(wire.EnrolNodes, "Erase new nodes and add them to the pool", func(c *call, nodes wire.Nodes) ([]string, error) {
			return m.Enrol(c.ctx, c.caller, nodes)
		}),
		trades(wire.RetryNodes, "Wipe again the nodes that failed in Quarantine", func(c *call, nodes wire.Nodes) ([]string, error) {
			return m.RetryNodes(c.ctx, c.caller, nodes)
		}),
		gives(wire.ListWipes, "List the records of wipes, newest first", func(c *call) ([]wire.Wipe, error) {
			page, err := c.page()
			if err != nil {
				return nil, err
			}
			return m.Wipes(c.ctx, c.caller, page, c.query("node"), c.query("tenancy"))
		}).also(wire.TenantToken).query("node", "tenancy", "before", "limit"),
	}
}

func (a *API) tokenEndpoints() []Endpoint {
	m := a.manager
	return []Endpoint{
		gives(wire.WhoAmI, "Describe the caller's token", func(c *call) (wire.Token, error) {
			return c.caller.Token, nil
		}).also(wire.TenantToken, wire.TenancyToken),
		gives(wire.NewAdminToken, "Make a superadministrator's token", func(c *call) (string, error) {
			return m.NewToken(c.ctx, c.caller, wire.AdminToken, "")
		}),
		gives(wire.NewTenantToken, "Make a tenant's token", func(c *call) (string, error) {
			return m.NewToken(c.ctx, c.caller, wire.TenantToken, c.tenant())
		}),
		gives(wire.NewTenancyToken, "Make a tenancy's token", func(c *call) (string, error) {
			return m.NewToken(c.ctx, c.caller, wire.TenancyToken, c.tenancy())
		}),
		gives(wire.ListTokens, "List the tokens, without their text", func(c *call) ([]wire.Token, error) { return m.Tokens(c.ctx) }),
		does(wire.RevokeToken, "Revoke a token", func(c *call) error { return m.RevokeToken(c.ctx, c.caller, c.PathValue("token")) }),
		gives(wire.ListAudit, "Read the audit log, newest first", func(c *call) ([]wire.Entry, error) {
			page, err := c.page()
			if err != nil {
				return nil, err
			}
			return m.AuditLog(c.ctx, page, c.query("subject"))
		}).query("subject", "before", "limit"),
	}
}
