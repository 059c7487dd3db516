package metal

import (
	"net"
	"net/netip"
	"slices"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/driver/boot"
	"github.com/billet/billet/internal/server/driver/guest"
	"github.com/billet/billet/internal/server/driver/network"
)

// Addresses in the site's files are parsed with Must here, because loading the site has checked them.

func (m *metal) vlan(tenancy driver.Tenancy) int {
	return m.config.Networks.FirstVLAN + tenancy.Network - 1
}

func (m *metal) segment(tenancy driver.Tenancy) network.Segment {
	return network.Segment{
		Number: tenancy.Network, Owner: tenancy.UID, VTEPs: m.vteps,
		VNI: m.config.Networks.FirstVNI + tenancy.Network - 1, Port: m.config.Networks.VXLANPort,
	}
}

func (m *metal) cluster(tenancy driver.Tenancy) guest.Cluster {
	first := netip.MustParsePrefix(m.config.Uplink.FirstAddress)
	return guest.Cluster{Tenancy: tenancy, Site: m.guests, Outside: netip.PrefixFrom(boot.Offset(first.Addr(), tenancy.Network-1), first.Bits())}
}

func (m *metal) guestSite() guest.Site {
	uplink := m.config.Uplink
	common := guest.Site{
		Subnet: netip.MustParsePrefix(m.config.Networks.Subnet).Masked(), KernelArgs: m.config.KernelArgs,
		Router: netip.MustParseAddr(uplink.Router), API: netip.MustParseAddrPort(uplink.API),
		Allowed: ranges(uplink.Allow...),
		Denied:  slices.Concat(ranges(uplink.Deny...), ranges(uplink.FirstAddress), []netip.Prefix{m.quarantine.Subnet()}),
	}
	for _, server := range uplink.DNS {
		common.DNS = append(common.DNS, netip.MustParseAddr(server))
	}
	// The site's own machines are denied one by one, in case their addresses are public or in an allowed range.
	for _, host := range m.ownHosts() {
		if address, err := netip.ParseAddr(host); err == nil && address.Is4() {
			common.Denied = append(common.Denied, netip.PrefixFrom(address, 32))
		}
	}
	return common
}

func (m *metal) ownHosts() []string {
	hosts := []string{netip.MustParseAddrPort(m.config.Uplink.API).Addr().String()}
	server, _ := net.InterfaceAddrs()
	for _, address := range server {
		if subnet, ok := address.(*net.IPNet); ok {
			hosts = append(hosts, subnet.IP.String())
		}
	}
	for _, h := range m.hypervisors {
		hosts = append(hosts, h.vms.URI.Hostname(), h.host.VTEP.String())
	}
	for _, device := range m.config.Switches {
		host, _, _ := net.SplitHostPort(device.Address)
		hosts = append(hosts, host, device.VTEP)
	}
	for _, n := range m.nodes {
		hosts = append(hosts, n.bmc.Host)
	}
	return hosts
}

func ranges(texts ...string) (prefixes []netip.Prefix) {
	for _, text := range texts {
		prefixes = append(prefixes, netip.MustParsePrefix(text).Masked())
	}
	return prefixes
}
