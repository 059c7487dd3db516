package admin

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/billet/billet/internal/tenancy/client"
	"github.com/billet/billet/internal/tenancy/spec"
	"github.com/billet/billet/internal/tenancy/wire"
)

func (t tree) tenant() *cobra.Command {
	var description string
	create := t.command("create NAME", "Add a tenant", func(s session, args []string) error {
		return s.do(client.To(wire.CreateTenant).With(wire.TenantFields{Name: args[0], Description: &description}), "created the tenant "+args[0])
	})
	create.Flags().StringVar(&description, "description", "", "free `text`")
	return group("tenant", "Manage the customers of a tenancy server", create,
		t.command("list", "List the tenants", listTenants),
		t.command("describe NAME TEXT", "Set a tenant's description", func(s session, args []string) error {
			return s.do(client.To(wire.EditTenant, args[0]).With(wire.TenantFields{Description: &args[1]}), "described the tenant "+args[0])
		}),
		t.command("token NAME", "Make a token that reads the tenant's tenancies", func(s session, args []string) error {
			return s.newToken(client.To(wire.NewTenantToken, args[0]))
		}),
		t.command("delete NAME", "Remove a tenant that has no tenancies", func(s session, args []string) error {
			if err := s.Confirm("Delete the tenant " + args[0] + ", and end its tokens?"); err != nil {
				return err
			}
			return s.do(client.To(wire.DeleteTenant, args[0]), "deleted the tenant "+args[0])
		}),
	)
}

func listTenants(s session, _ []string) error {
	tenants, err := sorted(s, client.To(wire.ListTenants), func(t wire.Tenant) string { return t.Name })
	if err != nil {
		return err
	}
	return table(s, "tenants", tenants, "NAME TENANCIES DESCRIPTION", func(t wire.Tenant) []string {
		return []string{t.Name, strings.Join(t.Tenancies, ","), t.Description}
	})
}

func (t tree) tenancy() *cobra.Command {
	protect := func(protected bool, done string) func(session, []string) error {
		return func(s session, args []string) error {
			return s.do(client.To(wire.EditTenancy, args[0]).With(wire.TenancyFields{Protected: &protected}), args[0]+done)
		}
	}
	return group("tenancy", "Look after tenancies; apply and destroy make, resize and end them",
		t.command("list [TENANT]", "List the tenancies, or those of one tenant", listTenancies),
		t.command("health NAME", "Show what a tenancy's own monitoring says", func(s session, args []string) error {
			return list(s, client.To(wire.TenancyHealth, args[0]), "checks", "CHECK RESULT DETAIL", func(c wire.Check) []string {
				return []string{c.Name, either(c.OK, "ok", "FAILED"), c.Detail}
			})
		}),
		t.command("retry NAME", "Resume a failed tenancy, or start whatever is missing of a ready one", func(s session, args []string) error {
			return s.do(client.To(wire.RetryTenancy, args[0]), args[0]+" is being brought to ready")
		}),
		t.command("protect NAME", "Make the server refuse to delete a tenancy", protect(true, " is protected from deletion")),
		t.command("unprotect NAME", "Let a tenancy be deleted", protect(false, " can be deleted")),
		t.command("token NAME", "Make a token that sees and powers the tenancy's nodes", func(s session, args []string) error {
			return s.newToken(client.To(wire.NewTenancyToken, args[0]))
		}),
	)
}

func listTenancies(s session, args []string) error {
	request := client.To(wire.ListTenancies)
	if len(args) > 0 {
		request = client.To(wire.ListTenantTenancies, args[0])
	}
	tenancies, err := sorted(s, request, func(t wire.Tenancy) string { return t.Name })
	if err != nil {
		return err
	}
	return table(s, "tenancies", tenancies, "NAME TENANT STATUS NODES PROTECTED DETAIL", func(t wire.Tenancy) []string {
		return []string{t.Name, t.Tenant, t.Status, spec.DescribeCounts(t.Counts), either(t.Protected, "yes", "no"), cmp.Or(t.Reason, t.Step)}
	})
}
