package network_test

import (
	"net/netip"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/driver/drivertest"
	"github.com/billet/billet/internal/server/driver/network"
)

// answers reports whether an address answers ARP from a guest.
func answers(guest, address, seconds string) bool {
	return exec.Command("ip", "netns", "exec", guest, "busybox", "arping", "-f", "-w", seconds, "-I", "eth0", address).Run() == nil
}

func TestSegmentsAgainstTheKernel(t *testing.T) {
	drivertest.Isolate(t, []string{"nft", "bridge", "busybox"}, func() {
		drivertest.Shell(t, `for host in hv1 hv2; do ip netns add $host; done
			ip -n hv1 link add eth0 type veth peer name eth0 netns hv2
			for n in 1 2; do ip -n hv$n address add 192.0.2.$n/24 dev eth0; ip -n hv$n link set eth0 up; done`)
		vteps := []netip.Addr{netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")}
		hosts := map[string]network.Host{
			"hv1": {Command: []string{"ip", "netns", "exec", "hv1"}, VTEP: vteps[0]},
			"hv2": {Command: []string{"ip", "netns", "exec", "hv2"}, VTEP: vteps[1]},
		}
		alpha := network.Segment{Number: 1, Owner: "alpha", VNI: 101, Port: 4789, VTEPs: vteps}
		beta := network.Segment{Number: 4093, Owner: "beta", VNI: 102, Port: 4789, VTEPs: vteps}
		before := drivertest.Shell(t, "ip -n hv1 -br link")

		// As a crash would leave it.
		drivertest.Shell(t, "ip -n hv1 link add name %s type bridge", alpha.Bridge())
		for range 2 {
			for _, host := range hosts {
				require.NoError(t, host.Ensure(t.Context(), alpha))
				require.NoError(t, host.Ensure(t.Context(), beta))
			}
		}
		owner, err := hosts["hv1"].Owner(t.Context(), alpha)
		require.NoError(t, err)
		assert.Equal(t, "alpha", owner)

		plug := func(guest, host string, segment network.Segment, address string) {
			drivertest.Shell(t, `ip netns add %[1]s
				ip -n %[2]s link add %[3]s up master %[4]s type veth peer name eth0 netns %[1]s
				ip -n %[1]s address add %[5]s/24 dev eth0
				ip -n %[1]s link set eth0 up`, guest, host, segment.Device("gateway"), segment.Bridge(), address)
		}
		plug("a1", "hv1", alpha, "192.0.2.101")
		plug("a2", "hv2", alpha, "192.0.2.102")
		plug("b2", "hv2", beta, "192.0.2.103")
		assert.True(t, answers("a1", "192.0.2.102", "60"), "its own tenancy, on the other host")
		assert.False(t, answers("a1", "192.0.2.103", "1"), "another tenancy")
		drivertest.Shell(t, "tc -n hv2 qdisc delete dev %s clsact", alpha.Bridge())
		assert.False(t, answers("a2", "192.0.2.2", "1"), "its hypervisor, with the firewall alone")
		drivertest.Shell(t, "ip netns exec hv1 nft flush ruleset")
		assert.False(t, answers("a1", "192.0.2.1", "1"), "its hypervisor, after a reload of the firewall")
		drivertest.Shell(t, "tc -n hv1 qdisc delete dev %s clsact", alpha.Bridge())
		assert.True(t, answers("a1", "192.0.2.1", "60"), "its hypervisor, with neither measure")

		drivertest.Shell(t, "ip -n hv1 link delete %s", alpha.Device("gateway"))
		for _, segment := range []network.Segment{alpha, alpha, beta} {
			require.NoError(t, hosts["hv1"].Remove(t.Context(), segment))
		}
		assert.Equal(t, before, drivertest.Shell(t, "ip -n hv1 -br link"))
	})
}

func TestAHostThatCannotBeReadIsNotEmpty(t *testing.T) {
	_, err := network.Host{Command: []string{"no-such-program"}}.Owner(t.Context(), network.Segment{})
	assert.ErrorContains(t, err, "no-such-program")
}
