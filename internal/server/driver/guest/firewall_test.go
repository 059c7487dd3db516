package guest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/driver/drivertest"
	"github.com/billet/billet/internal/testkit"
)

// The test's own namespace is the world outside, and has every address that is tried.
const aroundTheGateway = `ip netns add gateway; ip netns add login
	ip link add world up type veth peer name outside netns gateway
	ip -n gateway link add inside up type veth peer name eth0 netns login
	ip -n gateway link set outside up; ip -n login link set eth0 up
	ip address add 198.51.100.1/24 dev world
	ip -n gateway address add 198.51.100.11/24 dev outside
	ip -n gateway address add 10.224.0.1/19 dev inside
	ip -n login address add 10.224.0.5/19 dev eth0
	ip -n gateway route add default via 198.51.100.1; ip -n login route add default via 10.224.0.1
	ip route add 10.224.0.0/19 via 198.51.100.11
	ip netns exec gateway sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'
	for address in 198.51.100.12 192.0.2.9 203.0.113.2 10.1.0.53 10.2.0.8 10.2.0.9 172.16.0.1 192.168.0.1 100.64.0.1; do
		ip address add $address/32 dev lo
	done
	for port in 22 53 80 8070; do busybox httpd -p $port -h /run; done
	for place in login gateway; do for port in 22 80; do ip netns exec $place busybox httpd -p $port -h /run; done; done`

func TestFirewallAgainstTheKernel(t *testing.T) {
	drivertest.Isolate(t, []string{"nft", "busybox"}, func() {
		drivertest.Shell(t, "%s", aroundTheGateway)
		probe := func(prefix string, targets []string) (answered []string) {
			output := drivertest.Shell(t, "%s %s tcp:%s", prefix, testkit.Root(t, "lab", "probe"), strings.Join(targets, " tcp:"))
			return strings.Fields(strings.ReplaceAll(output, "tcp:", ""))
		}
		const inside = "ip netns exec login"
		open := []string{"203.0.113.2:80", "198.51.100.1:8070", "10.1.0.53:53", "10.2.0.8:80"}
		all := append([]string{
			"198.51.100.1:80", "198.51.100.12:22", "198.51.100.12:8070", "192.0.2.9:80", "10.1.0.53:80", "10.2.0.9:80",
			"172.16.0.1:80", "192.168.0.1:53", "100.64.0.1:80", "10.224.0.1:22", "198.51.100.11:22",
		}, open...)
		inbound := []string{"198.51.100.11:22", "198.51.100.11:80", "10.224.0.5:22", "10.224.0.5:80"}
		require.ElementsMatch(t, all, probe(inside, all), "without the rules")
		require.ElementsMatch(t, inbound, probe("", inbound), "without the rules")

		rules := filepath.Join(t.TempDir(), "rules")
		require.NoError(t, os.WriteFile(rules, []byte(files(t, sample("one"), Gateway)["etc/nftables.conf"]), 0o600))
		drivertest.Shell(t, "ip netns exec gateway nft -f %s", rules)
		assert.ElementsMatch(t, open, probe(inside, all))
		assert.Equal(t, inbound[:1], probe("", inbound))
	})
}
