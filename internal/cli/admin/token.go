package admin

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/billet/billet/internal/tenancy/client"
	"github.com/billet/billet/internal/tenancy/wire"
)

func (t tree) token() *cobra.Command {
	return group("token", "Manage the tokens of a tenancy server",
		t.command("list", "List the tokens, without their secrets", func(s session, _ []string) error {
			return list(s, client.To(wire.ListTokens), "tokens", "ID KIND FOR MADE STATE", func(t wire.Token) []string {
				return []string{t.ID, t.Kind, cmp.Or(t.Tenancy, t.Tenant), when(t.Created), either(t.Revoked, "revoked", "valid")}
			})
		}),
		t.command("create-admin", "Make another token for the superadministrator", func(s session, _ []string) error {
			return s.newToken(client.To(wire.NewAdminToken))
		}),
		t.command("revoke ID", "End a token for good", func(s session, args []string) error {
			// A whole token must not go into a URL, or a question.
			if strings.Contains(args[0], "_") {
				return errors.New("give only the token's ID: a token reads billet_<ID>_<secret>")
			}
			if err := s.Confirm("Revoke the token " + args[0] + "?"); err != nil {
				return err
			}
			return s.do(client.To(wire.RevokeToken, args[0]), "revoked the token "+args[0])
		}),
	)
}

// newToken prints a token and nothing else, so that a script can capture it.
func (s session) newToken(request client.Request) error {
	token, err := client.Call[string](s.ctx, s.api, request)
	if err != nil {
		return err
	}
	return s.Print(map[string]string{"token": token}, [][]string{{token}})
}

func (t tree) audit() *cobra.Command {
	query := url.Values{}
	command := t.command("audit", "Show the audit log of a tenancy server", func(s session, _ []string) error {
		return list(s, client.Request{Route: wire.ListAudit, Query: query}, "entries", "ID TIME ACTOR ACTION SUBJECT DETAIL", func(e wire.Entry) []string {
			return []string{number(e.ID), when(e.Time), e.Actor, e.Action, e.Subject, e.Detail}
		})
	})
	filters(command, query, map[string]string{"subject": "only entries about this tenant, tenancy, MAC or token ID"})
	return command
}
