package site

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/param"
)

// Drivers are the optional keys of mtconfig.json that real hardware needs.
type Drivers struct {
	Hardware *Hardware `json:"hardware" doc:"The site's machines and networks. Not needed with --driver sim."`
}

// Hardware is what the production drivers work on.
type Hardware struct {
	Image       string                `json:"image" default:"image" doc:"Folder made by billet-server image."`
	KernelArgs  []string              `json:"kernel_args" default:"[console=tty0, 'console=ttyS0,115200']" pattern:"[A-Za-z0-9_.,:=/+@-]+" must:"be one kernel argument, without spaces or quotes" doc:"Kernel arguments of every VM and node."`
	Credentials map[string]Credential `json:"credentials" required:"true" doc:"Logins for BMCs and switches, by a name of your choice."`
	Hypervisors []Hypervisor          `json:"hypervisors" required:"true" doc:"The hosts of the tenancies' VMs."`
	Switches    []Switch              `json:"switches" required:"true" doc:"The switches that nodes are plugged into."`
	Networks    Networks              `json:"networks" required:"true" doc:"The numbers set aside for tenancies."`
	Uplink      Uplink                `json:"uplink" required:"true" doc:"The network outside the gateways."`
	Quarantine  Quarantine            `json:"quarantine" required:"true" doc:"The network on which nodes are wiped."`

	FirmwareHook  []string `json:"firmware_hook" doc:"Command that resets a node's firmware before each wipe."`
	PartitionHook []string `json:"partition_hook" doc:"Command run when a node joins or leaves a tenancy, for InfiniBand."`
	BootMinutes   int      `json:"boot_minutes" default:"30" min:"1" doc:"Time allowed for a build, and for a node to start its wipe."`
	DrainMinutes  int      `json:"drain_minutes" default:"60" min:"0" doc:"Time that jobs on a leaving node get to finish."`
	WipeMinutes   int      `json:"wipe_minutes" default:"2880" min:"1" doc:"Time allowed for erasing and reading back a node's disks."`
}

// Credential is a login, and how to trust the other side.
type Credential struct {
	User       string    `json:"user" required:"true" doc:"Login name."`
	Password   v1.Secret `json:"password" required:"true" doc:"Password, best as {\"file\": PATH} or {\"env\": NAME}."`
	CAFile     string    `json:"ca_file" doc:"PEM certificates to trust in place of the system's."`
	SkipVerify bool      `json:"skip_verify" doc:"Accept any TLS certificate."`
}

// Hypervisor is a libvirt host.
type Hypervisor struct {
	Name    string   `json:"name" required:"true" doc:"Its name in the database. It must not change while it has VMs."`
	URI     string   `json:"uri" required:"true" doc:"libvirt URI, such as qemu+ssh://root@hv1/system."`
	Command []string `json:"command" doc:"What runs a command on it as root, such as [\"ssh\", \"root@hv1\"]. Empty for the server's own host."`
	VTEP    string   `json:"vtep" required:"true" doc:"Its IPv4 address for VXLAN."`
	Pool    string   `json:"pool" default:"default" doc:"Storage pool, of type dir or netfs."`
	Emulate bool     `json:"emulate" doc:"Emulate the CPU, where KVM does not work."`
	// Size is what tenancies may take of it in all.
	Size
}

// Switch is a gNMI target.
type Switch struct {
	Name        string `json:"name" required:"true" doc:"Its name in node-mtshapes.json."`
	Address     string `json:"address" required:"true" doc:"HOST:PORT of its gNMI service, which must speak TLS."`
	VTEP        string `json:"vtep" required:"true" doc:"The IPv4 address at which it maps the tenancies' VLANs to their VNIs."`
	Credentials string `json:"credentials" default:"switch" doc:"Name of its login."`
}

// Networks are the numbers set aside for tenancies. Tenancy N has the Nth VLAN, VNI and uplink address.
type Networks struct {
	Count     int    `json:"count" required:"true" min:"1" max:"4093" doc:"Most tenancies at once."`
	FirstVLAN int    `json:"first_vlan" required:"true" min:"2" max:"4094" doc:"First VLAN."`
	FirstVNI  int    `json:"first_vni" required:"true" min:"1" max:"16773000" doc:"First VXLAN network identifier."`
	VXLANPort int    `json:"vxlan_port" default:"4789" min:"1" max:"65535" doc:"UDP port of VXLAN."`
	Subnet    string `json:"subnet" default:"10.224.0.0/16" format:"cidr4" doc:"The addresses inside every tenancy: a /19 or larger."`
}

// Uplink is the network outside the gateways.
type Uplink struct {
	Bridge       string   `json:"bridge" required:"true" doc:"The bridge on every hypervisor that leads to it."`
	FirstAddress string   `json:"first_address" required:"true" doc:"The first gateway's address and prefix length, such as 192.0.2.10/24."`
	Router       string   `json:"router" required:"true" doc:"Its default router."`
	DNS          []string `json:"dns" doc:"Name servers for names outside a tenancy."`
	API          string   `json:"api" required:"true" doc:"ADDRESS:PORT at which tenancies reach the tenancy API."`
	APIListen    string   `json:"api_listen" doc:"Where the server listens for that, if not at the same address."`
	Allow        []string `json:"allow" format:"cidr4" doc:"Private ranges that tenancies may reach."`
	Deny         []string `json:"deny" format:"cidr4" doc:"Further ranges that they may not."`
}

// Quarantine is the network on which nodes are wiped.
type Quarantine struct {
	VLAN      int    `json:"vlan" required:"true" min:"2" max:"4094" doc:"Its VLAN."`
	Interface string `json:"interface" required:"true" pattern:"[A-Za-z0-9_.-]{1,15}" must:"be the name of a network interface" doc:"The server's interface on it."`
	Port      int    `json:"port" default:"8069" min:"1" max:"65535" doc:"TCP port from which nodes boot."`
}

// Leases reports whether a VLAN is one of the tenancies'.
func (n Networks) Leases(vlan int) bool { return vlan >= n.FirstVLAN && vlan < n.FirstVLAN+n.Count }

func (d *Drivers) check(report *param.Report) {
	h := d.Hardware
	if h == nil {
		return
	}
	var hypervisors, switches []string
	for i, hypervisor := range h.Hypervisors {
		path := fmt.Sprintf("hardware.hypervisors[%d]", i)
		hypervisors = checkUnique(report, path+".name", hypervisor.Name, hypervisors)
		checkAddress(report, path+".vtep", hypervisor.VTEP)
		if uri := checkURI(report, path+".uri", hypervisor.URI); uri != nil && uri.Host != "" && len(hypervisor.Command) == 0 {
			report.Errorf(path, "a hypervisor on another host needs a command, such as [\"ssh\", \"root@HOST\"]")
		}
	}
	for i, device := range h.Switches {
		path := fmt.Sprintf("hardware.switches[%d]", i)
		switches = checkUnique(report, path+".name", device.Name, switches)
		checkAddress(report, path+".vtep", device.VTEP)
		checkHostPort(report, path+".address", device.Address)
		h.checkCredentials(report, path, device.Credentials)
	}
	if h.Networks.Leases(4095) {
		report.Errorf("hardware.networks.count", "the last VLAN would be above 4094")
	}
	if h.Networks.Leases(h.Quarantine.VLAN) {
		report.Errorf("hardware.quarantine.vlan", "%d is one of the tenancies' VLANs", h.Quarantine.VLAN)
	}
	h.checkUplink(report)
}

func (h *Hardware) checkUplink(report *param.Report) {
	const path = "hardware.uplink."
	router := checkAddress(report, path+"router", h.Uplink.Router)
	for i, server := range h.Uplink.DNS {
		checkAddress(report, fmt.Sprintf("%sdns[%d]", path, i), server)
	}
	api, err := netip.ParseAddrPort(h.Uplink.API)
	if err != nil || !api.Addr().Is4() {
		report.Errorf(path+"api", "must be an IPv4 address and a port, such as 192.0.2.1:8070")
	}
	if h.Uplink.APIListen != "" {
		checkHostPort(report, path+"api_listen", h.Uplink.APIListen)
	}
	first, err := netip.ParsePrefix(h.Uplink.FirstAddress)
	if err != nil || !first.Addr().Is4() {
		report.Errorf(path+"first_address", "must be an IPv4 address and a prefix length, such as 192.0.2.10/24")
		return
	}
	if router.IsValid() && !first.Contains(router) {
		report.Errorf(path+"router", "is not in %s", first.Masked())
	}
	address := first.Addr()
	for range h.Networks.Count {
		if address == router || address == api.Addr() || !first.Contains(address.Next()) {
			report.Errorf(path+"first_address", "%d gateways would take %s, which is not free", h.Networks.Count, address)
			break
		}
		address = address.Next()
	}
	inside, err := netip.ParsePrefix(h.Networks.Subnet)
	if err == nil && (inside.Bits() > 19 || inside.Overlaps(first) || inside.Contains(api.Addr())) {
		report.Errorf("hardware.networks.subnet", "must be a /19 or larger that holds neither the uplink nor the tenancy API")
	}
}

func (h *Hardware) checkCredentials(report *param.Report, path, name string) {
	if _, listed := h.Credentials[name]; !listed {
		report.Errorf(path+".credentials", "hardware.credentials in %s has no login %.40q", ConfigFile, name)
	}
}

func checkHostPort(report *param.Report, path, text string) {
	if _, port, _ := net.SplitHostPort(text); port == "" {
		report.Errorf(path, "%.40q is not HOST:PORT", text)
	}
}

func checkUnique(report *param.Report, path, name string, earlier []string) []string {
	if slices.Contains(earlier, name) {
		report.Errorf(path, "%.40q is listed twice", name)
	}
	return append(earlier, name)
}

func checkAddress(report *param.Report, path, text string) netip.Addr {
	address, err := netip.ParseAddr(text)
	if err != nil || !address.Is4() {
		report.Errorf(path, "%.40q is not an IPv4 address", text)
	}
	return address
}

// checkURI never quotes the text, which may hold a password.
func checkURI(report *param.Report, path, text string) *url.URL {
	uri, err := url.Parse(text)
	if err != nil {
		report.Errorf(path, "is not a URI")
		return nil
	}
	if _, given := uri.User.Password(); given {
		report.Errorf(path, "must not hold a password; name a login under hardware.credentials")
	}
	return uri
}
