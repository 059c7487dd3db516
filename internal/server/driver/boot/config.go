// Package boot starts nodes from the network, with dnsmasq and iPXE. It writes the configuration
// for a tenancy's head, and is itself the boot service of Quarantine.
package boot

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/billet/billet/internal/server/driver/image"
)

// ScriptName is the file that iPXE asks its server for.
const ScriptName = "boot.ipxe"

// DHCP is the configuration of a dnsmasq that answers only the hosts it is told of.
type DHCP struct {
	Interface string
	Subnet    netip.Prefix
	// Server is where the script and the kernel are, over HTTP.
	Server netip.AddrPort
	// Loaders is the folder with the image's iPXE programs.
	Loaders string
}

func (d DHCP) String() string {
	return fmt.Sprintf(`port=0
interface=%[1]s
except-interface=lo
bind-interfaces
dhcp-range=%[2]s,static,%[3]s,infinite
dhcp-ignore=tag:!known
dhcp-ignore-clid
dhcp-lease-max=65536
leasefile-ro
no-ping
enable-ra
dhcp-range=::,constructor:%[1]s,ra-only
ra-param=%[1]s,0,0
enable-tftp
tftp-root=%[4]s
dhcp-userclass=set:ipxe,iPXE
dhcp-match=set:uefi,option:client-arch,7
dhcp-match=set:uefi,option:client-arch,9
dhcp-boot=tag:!ipxe,tag:!uefi,%[5]s
dhcp-boot=tag:!ipxe,tag:uefi,%[6]s
dhcp-boot=tag:ipxe,http://%[7]s/%[8]s
`, d.Interface, d.Subnet.Masked().Addr(), net.IP(net.CIDRMask(d.Subnet.Bits(), 32)), d.Loaders,
		image.BIOSLoader, image.UEFILoader, d.Server, ScriptName)
}

// Script returns the iPXE script that boots the image in a role, and keeps trying until it has.
func Script(role string, siteArgs []string, args ...string) string {
	line := strings.Join(slices.Concat(KernelArgs(role, siteArgs), args), " ")
	return fmt.Sprintf("#!ipxe\n:again\nimgfree\nkernel %s initrd=%[2]s %s && initrd %[2]s && boot || sleep 3\ngoto again\n",
		image.Kernel, image.Initrd, line)
}

// KernelArgs returns the arguments that make the image take a role.
func KernelArgs(role string, siteArgs []string) []string {
	return slices.Concat([]string{"quiet", "panic=10"}, siteArgs, []string{"billet_role=" + role})
}

// Offset returns the IPv4 address n places after base.
func Offset(base netip.Addr, n int) netip.Addr {
	return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, binary.BigEndian.Uint32(base.AsSlice())+uint32(n))))
}
