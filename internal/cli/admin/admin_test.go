package admin_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/sandbox/tenancysim"
	"github.com/billet/billet/internal/tenancy/client"
	"github.com/billet/billet/internal/tenancy/tenancytest"
	"github.com/billet/billet/internal/tenancy/wire"
)

const (
	first, last = "02:b1:11:e7:01:01", "02:b1:11:e7:01:08"
	lease       = "apply --yes -f examples/tenancy/small.tf --tenant acme --name lab"
)

// newShell has a server whose nodes are not yet enrolled.
func newShell(t *testing.T) tenancytest.Shell {
	return tenancytest.New(t, tenancysim.NewSite(tenancysim.Rack{Shape: "BareMetal", Nodes: 8}, tenancysim.Rack{Shape: "GPU", Nodes: 2})).Shell()
}

// withLab has leased four nodes to the tenancy lab of acme.
func withLab(t *testing.T) tenancytest.Shell {
	s := newShell(t)
	s.Enrolled()
	s.Run(0, lease)
	return s
}

func as(t *testing.T, token string, work func()) {
	t.Setenv(client.TokenVariable, token)
	work()
	t.Setenv(client.TokenVariable, tenancytest.Token)
}

// The docs' own test runs this walk in the sandbox, where there is nothing to enrol.
func TestTheWalkInTheDocs(t *testing.T) {
	s := newShell(t)
	page, err := os.ReadFile("docs/tenancies.md")
	require.NoError(t, err)
	walk, _, _ := strings.Cut(string(page), "## The file")
	small, err := os.ReadFile("examples/tenancy/small.tf")
	require.NoError(t, err)
	grown := filepath.Join(t.TempDir(), "lab.tf") // As the walk's sed writes it.
	require.NoError(t, os.WriteFile(grown, bytes.Replace(small, []byte("count = 4"), []byte("count = 6"), 1), 0o600))
	var pools []string
	for _, command := range regexp.MustCompile(`(?m)^billet (.*)`).FindAllStringSubmatch(walk, -1) {
		s.Run(0, strings.Replace(command[1], "lab.tf", grown, 1))
		// Available, leased and new.
		counts := strings.Fields(regexp.MustCompile(`BareMetal(.*)`).FindString(s.Succeeds("", "node pool")))
		if pool := counts[1] + " " + counts[2] + " " + counts[6]; len(pools) == 0 || pools[len(pools)-1] != pool {
			pools = append(pools, pool)
		}
	}
	require.Equal(t, []string{"0 0 8", "8 0 0", "4 4 0", "2 6 0", "8 0 0"}, pools)
	require.Equal(t, 6, strings.Count(s.Succeeds("", "node wipes --tenancy lab"), "verified"))
}

func TestNodesAreListedByExactlyOneTenancy(t *testing.T) {
	s := withLab(t)
	s.Run(0, strings.Replace(lease, "lab", "Lab", 1))
	uid := tenancytest.Call[wire.Tenancy](s.Server, tenancytest.Token, client.To(wire.GetTenancy, "lab")).UID
	for _, ident := range []string{"lab", uid} {
		s.Succeeds(`^MAC.*\n(.* lab .*\n){4}$`, "node list --tenancy "+ident)
	}
	s.Run(1, "node list --tenancy lba")
}

func TestEnrolment(t *testing.T) {
	s := newShell(t)
	s.Fails("0 free", lease)
	s.Fails("or pass --all", "node enrol --yes")
	s.Fails("or pass --all", "node enrol --yes --all "+first)
	s.Fails("pass --yes", "node enrol --all")
	s.Fails("02:00:00:00:00:00", "node enrol --yes 02:00:00:00:00:00 "+first)
	s.Succeeds(`BareMetal +0 +0 +0 +0 +0 +8\n`, "node pool")

	s.Break(last, "disk \x1b[2J\nbad")
	s.Succeeds(`wipe 1 node \(`+first, "node enroll --yes "+strings.ToUpper(first))
	s.Succeeds("wipe 9 nodes", "node enrol --yes --all")
	s.Succeeds("no node is in the state new", "node enrol --all")
	failed := s.Succeeds(`^MAC.*\n`+last+` +BareMetal +Quarantine +failed .*disk .*bad\n$`, "node list --state Failed")
	require.NotContains(t, failed, "\x1b")
	s.Succeeds(`FAILED: .*bad\n$`, "node wipes --node "+last)
	s.Fails("the states are", "node list --state broken")

	s.Break(last, "")
	s.Succeeds("wipe 1 node", "node retry --all --yes")
	s.Succeeds(`^MAC.*\n(.* GPU +Available .*\n){2}$`, "node list --tenancy available --shape gpu")
	s.Succeeds(`BareMetal +8 +0 +0 +0 +0 +0\n`, "node pool")
}

func TestTenants(t *testing.T) {
	s := withLab(t)
	s.Succeeds("created", "tenant create borealis --description", "Weather\x1b[31m")
	s.Fails("already exists", "tenant create borealis")
	s.Fails("must be a letter", "tenant create 1st")
	s.Succeeds("described", "tenant describe acme", "Rockets & <anvils>")
	require.NotContains(t, s.Succeeds(`acme +lab +Rockets & <anvils>\nborealis +Weather`, "tenant list"), "\x1b")

	as(t, s.Succeeds(`^billet_\S+\n$`, "tenant token borealis"), func() {
		s.Succeeds(`^NAME.*\n$`, "tenancy list")
		s.Fails("superadministrator", "tenant delete --yes borealis")
	})
	s.Succeeds(`lab +acme +ready +4 BareMetal +no`, "tenancy list acme")
	s.Fails("tenanc", "tenant delete --yes acme")
	s.Fails("pass --yes", "tenant delete borealis")
	s.Fails("is not a name", "tenant delete --yes ..")
	s.Succeeds("deleted", "tenant delete --yes borealis")
	s.Succeeds(`^NAME.*\nacme.*\n$`, "tenant list")
	s.Succeeds(`^ID.*\n.*tenant.delete +borealis.*\n$`, "audit --subject borealis --limit 1")
}

func TestLookingAfterATenancy(t *testing.T) {
	s := withLab(t)
	s.Succeeds(` ok `, "tenancy health lab")
	s.Run(0, "tenancy protect lab")
	s.Fails("protected", "destroy --yes tenancy/lab")

	s.Break("lab", "no DHCP offer")
	s.Succeeds("assigned", "node assign lab "+last)
	s.Succeeds(`lab +acme +failed +5 BareMetal +yes +no DHCP offer`, "tenancy list")
	s.Break("lab", "")
	s.Run(0, "tenancy retry lab")
	s.Succeeds(`lab +acme +ready`, "tenancy list")
	s.Succeeds(last, "node list --tenancy lab")

	s.Run(0, "tenancy unprotect lab")
	s.Succeeds("deleted", "destroy --yes tenancy/lab")
	s.Fails("No tenancy found", "tenancy protect lab")
}

func TestPower(t *testing.T) {
	s := withLab(t)
	as(t, s.Succeeds("", "tenancy token lab"), func() {
		s.Fails("pass --yes", "node power "+first+" cycle")
		s.Succeeds("^off\n$", "node power --yes "+first+" OFF")
		s.Succeeds("^off\n$", "node power "+first)
		s.Succeeds("^on\n$", "node power "+first+" on")
		s.Fails("must be", "node power "+first+" reset")
		s.Fails("No node found", "node power "+last)
	})
	s.Succeeds("^on\n$", "node power --yes "+first+" cycle")
	s.Fails("leased", "node power --yes "+last+" off")
}

func TestRequests(t *testing.T) {
	s := withLab(t)
	token := s.Succeeds("", "tenancy token lab")
	ask := func(count string) { as(t, token, func() { s.Succeeds("requested", "request create "+count) }) }
	s.Fails("whole number", "request create many")

	ask("6")
	as(t, token, func() { s.Fails("superadministrator", "request approve --yes lab") })
	s.Succeeds(`lab +BareMetal +4 +6`, "request list")
	s.Succeeds("from 4 to 6", "request approve --yes lab")

	ask("5")
	s.Fails("wipes 1 node (02:b1:11:e7:01:06); pass --allow-disruption", "request approve --yes lab")
	s.Fails("pass --yes", "request approve --allow-disruption lab")
	s.Succeeds("6 BareMetal", "tenancy list")
	s.Run(0, "request approve --yes --allow-disruption lab")

	s.Run(0, "node assign lab 02:b1:11:e7:02:01")
	ask("1 BareMetal")
	ask("2 GPU")
	s.Fails("lab has 2 requests", "request deny lab")
	s.Succeeds("denied", "request deny "+regexp.MustCompile(`[0-9a-f]{32}`).FindString(s.Succeeds("", "request list")))
	s.Succeeds("denied", "request deny lab")
	s.Fails(`the request "lab"`, "request deny lab")
	s.Succeeds("5 BareMetal, 1 GPU", "tenancy list")
}

func TestTokens(t *testing.T) {
	s := newShell(t)
	token := strings.TrimSpace(s.Succeeds("", "token create-admin"))
	parts := strings.SplitN(token, "_", 3)
	id, secret := parts[1], parts[2]
	as(t, token, func() { s.Run(0, "tenant list") })
	s.Fails("only the token's ID", "token revoke --yes "+token)
	s.Fails("pass --yes", "token revoke "+id)
	s.Run(0, "token revoke --yes "+id)
	as(t, token, func() { s.Fails("check BILLET_TOKEN", "tenant list") })
	require.NotContains(t, s.Succeeds(id+` +superadministrator .* revoked`, "token list")+s.Succeeds(id, "audit"), secret)
}

func TestAnEmptyListIsStillAListInJSON(t *testing.T) {
	s := newShell(t)
	for command, key := range map[string]string{
		"tenant list": "tenants", "tenancy list": "tenancies", "node list --shape none": "nodes", "node wipes": "wipes",
		"node retry --all": "wiping", "request list": "requests", "audit --subject none": "entries",
	} {
		require.JSONEq(t, `{"`+key+`": []}`, s.Succeeds("", command+" -o json"))
	}
	stdout, _ := s.Run(1, "tenancy health none -o json")
	var failure struct{ Error string }
	require.NoError(t, json.Unmarshal([]byte(stdout), &failure))
	require.Contains(t, failure.Error, "No tenancy found")
}

func TestAMisspeltCommandFails(t *testing.T) {
	s := newShell(t)
	s.Fails("unknown command", "node enrl")
	s.Fails("arg", "node assign lab")
	s.Fails("arg", "tenant delete --yes acme borealis")
}
