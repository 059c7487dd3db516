package guest

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/driver/drivertest"
	"github.com/billet/billet/internal/testkit"
)

func sample(seed string) Cluster {
	return Cluster{
		Tenancy: driver.Tenancy{
			UID: "abc", Name: "alpha", Network: 1, User: "ada", PubKey: drivertest.Key, Seed: []byte(seed), Token: "token-of-" + seed,
			Nodes: []driver.Node{{MAC: "52:54:00:00:00:01", Shape: "GPU", Index: 1}, {MAC: "52:54:00:00:00:02", Shape: "GPU", Index: MaxNodes}},
		},
		Site: Site{
			Subnet: netip.MustParsePrefix("10.224.0.0/19"), Router: netip.MustParseAddr("198.51.100.1"),
			DNS: []netip.Addr{netip.MustParseAddr("10.1.0.53")}, API: netip.MustParseAddrPort("198.51.100.1:8070"),
			Allowed: []netip.Prefix{netip.MustParsePrefix("10.2.0.0/16")},
			Denied:  []netip.Prefix{netip.MustParsePrefix("198.51.100.0/24"), netip.MustParsePrefix("10.2.0.9/32"), netip.MustParsePrefix("192.0.2.9/32")},
		},
		Outside: netip.MustParsePrefix("198.51.100.11/24"),
	}
}

// files returns what a role is given, by path.
func files(t *testing.T, c Cluster, role string) map[string]string {
	archive, err := c.Files(role)
	require.NoError(t, err)
	return drivertest.Untar(t, archive)
}

func TestEachRoleHasOnlyTheSecretsItNeeds(t *testing.T) {
	c := sample("one")
	holders := map[string][]string{}
	for _, role := range append(roles(), compute) {
		archive, err := c.Files(role)
		require.NoError(t, err)
		for name, secret := range map[string][]byte{
			"munge": c.secret("munge key", 128), "token": []byte(c.Token), "user's key": []byte(drivertest.Key), "control key": c.controlKey().Seed(),
			"server's login": []byte(authorized(c.controlKey())),
		} {
			if bytes.Contains(archive, secret) {
				holders[name] = append(holders[name], role)
			}
		}
		for reader := tar.NewReader(bytes.NewReader(archive)); ; {
			header, err := reader.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			if slices.Contains([]string{"munge.key", "token", "ssh_host_ed25519_key", "node.tar"}, filepath.Base(header.Name)) {
				assert.EqualValues(t, private, header.Mode, header.Name)
			}
		}
	}
	// The head has what it hands to the nodes.
	assert.Equal(t, map[string][]string{
		"munge": {Head, Slurm, Login, compute}, "token": {Head, Login, compute}, "user's key": {Login}, "server's login": {Head, Slurm, Sensu},
	}, holders)
}

func TestSecretsDependOnTheSeedAlone(t *testing.T) {
	secrets := func(c Cluster) []string {
		return []string{files(t, c, Slurm)["etc/munge/munge.key"], c.Login().HostKey, files(t, c, Head)["etc/ssh/authorized_keys/root"]}
	}
	one, grown := sample("one"), sample("one")
	grown.Nodes = append(grown.Nodes, driver.Node{MAC: "52:54:00:00:00:03", Index: 3})
	assert.Equal(t, secrets(one), secrets(grown))
	for _, other := range secrets(sample("two")) {
		assert.NotContains(t, secrets(one), other)
	}
}

func TestHostileTextStaysText(t *testing.T) {
	plain, hostile := sample("one"), sample("one")
	hostile.Name, hostile.Nodes[0].Shape = drivertest.Hostile, drivertest.Hostile
	hostile.PubKey += " " + strings.NewReplacer("\r", "", "\n", "").Replace(drivertest.Hostile)
	for _, role := range append(roles(), compute) {
		want, got := files(t, plain, role), files(t, hostile, role)
		assert.ElementsMatch(t, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got)))
		for path := range got {
			switch path {
			case "etc/billet/shapes":
				assert.Regexp(t, `^n1 [\w.-]+\nn4096 GPU\n$`, got[path])
			case "srv/node.tar", "etc/ssh/ssh_host_ed25519_key":
				// The one is the compute role's files, and the other has random padding.
			default:
				assert.Equal(t, want[path], got[path], path)
			}
		}
	}
}

func TestTextThatCannotStayTextIsRefused(t *testing.T) {
	for _, user := range []string{"", drivertest.Hostile, "../root", "..", "-oProxy", "a b", "a\n", "a:0", "0", "é", "munge", strings.Repeat("a", 33)} {
		assert.ErrorContains(t, Check(driver.Tenancy{User: user, PubKey: drivertest.Key}, []string{"munge"}), "user", user)
	}
	for _, key := range []string{
		"", "ssh-ed25519 AAAA", `command="reboot" ` + drivertest.Key, drivertest.Key + "\n" + drivertest.Key, drivertest.Key + " " + drivertest.Hostile,
	} {
		assert.ErrorContains(t, Check(driver.Tenancy{User: "ada", PubKey: key}, nil), "pub_key", key)
	}
	assert.NoError(t, Check(driver.Tenancy{User: "root", PubKey: drivertest.Key + " me@home\n"}, []string{"root"}))
}

func TestDnsmasqAcceptsTheHeadsFiles(t *testing.T) {
	dnsmasq, c := testkit.Program(t, "dnsmasq"), sample("one")
	assert.True(t, c.Subnet.Contains(c.nodeAddress(c.Nodes[1])), "the last node fits the smallest subnet")
	for _, name := range []string{"dhcp.conf", "dns.conf"} {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, os.WriteFile(path, []byte(files(t, c, Head)["etc/billet/"+name]), 0o600))
		assert.Contains(t, drivertest.Shell(t, "%s --test -C %s", dnsmasq, path), "syntax check OK")
	}
}
