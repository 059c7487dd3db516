package guest

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/billet/billet/internal/server/driver/boot"
)

const (
	public  = 0o644
	private = 0o600
)

// seed is a tar archive that a machine unpacks over its root.
type seed struct {
	bytes.Buffer
	archive *tar.Writer
	owner   int
	err     error
}

func (s *seed) add(path string, mode int64, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	header := &tar.Header{Name: path, Mode: mode, Uid: s.owner, Size: int64(len(text)), ModTime: time.Unix(1, 0), Format: tar.FormatUSTAR}
	err := s.archive.WriteHeader(header)
	if err == nil {
		_, err = s.archive.Write([]byte(text))
	}
	s.err = errors.Join(s.err, err)
}

// Files returns the archive that gives a machine its role. Each has only the secrets that it needs.
func (c Cluster) Files(role string) ([]byte, error) {
	if err := Check(c.Tenancy, nil); err != nil {
		return nil, err
	}
	s := &seed{}
	s.archive = tar.NewWriter(s)
	c.addIdentity(s, role)
	switch role {
	case Gateway:
		s.add("etc/nftables.conf", private, "%s", c.firewall())
	case Head:
		c.addControl(s, role)
		c.addHead(s)
	case Slurm:
		c.addControl(s, role)
		c.addMunge(s)
	case Sensu:
		c.addControl(s, role)
		c.addTargets(s)
	case Login:
		c.addHostKey(s, role)
		c.addUser(s)
		s.add("etc/ssh/authorized_keys/"+c.User, public, "%s", must(userKey(c.PubKey)))
	case compute:
		c.addUser(s)
		s.add("etc/billet/chrony.conf", public, "server %s iburst\nmakestep 1 -1\n", c.address(Head))
		var shapes strings.Builder
		for _, node := range c.Nodes {
			fmt.Fprintln(&shapes, NodeName(node), word(node.Shape))
		}
		s.add("etc/billet/shapes", public, "%s", &shapes)
	}
	err := errors.Join(s.err, s.archive.Close())
	return s.Bytes(), err
}

func (c Cluster) uid() int {
	if c.User == "root" {
		return 0
	}
	return 1000
}

func (c Cluster) addIdentity(s *seed, role string) {
	machine := fmt.Sprintf("user=%s\nuid=%d\ngateway=%s\nhead=%s\n", c.User, c.uid(), c.address(Gateway), c.address(Head))
	if role != compute {
		machine += fmt.Sprintf("inside_mac=%s\ninside_address=%s\n", c.MAC(role), netip.PrefixFrom(c.address(role), c.Subnet.Bits()))
	}
	if role == Gateway {
		machine += fmt.Sprintf("outside_mac=%s\noutside_address=%s\nrouter=%s\n", c.OutsideMAC(), c.Outside, c.Router)
	}
	s.add("etc/billet/machine", public, "%s", machine)
	s.add("etc/resolv.conf", public, "nameserver %s\n", c.address(Head))
	hosts := "127.0.0.1 localhost\n"
	for _, role := range roles() {
		hosts += fmt.Sprintf("%s %s\n", c.address(role), role)
	}
	s.add("etc/hosts", public, "%s", hosts)
}

func (c Cluster) addHostKey(s *seed, role string) {
	s.add("etc/ssh/ssh_host_ed25519_key", private, "%s", pem.EncodeToMemory(must(ssh.MarshalPrivateKey(c.hostKey(role), ""))))
}

func (c Cluster) addControl(s *seed, role string) {
	c.addHostKey(s, role)
	s.add("etc/ssh/authorized_keys/root", public, "%s", authorized(c.controlKey()))
}

func (c Cluster) addMunge(s *seed) {
	s.add("etc/munge/munge.key", private, "%s", c.secret("munge key", 128))
}

// addUser is for the machines on which the user works.
func (c Cluster) addUser(s *seed) {
	c.addMunge(s)
	s.add("etc/sudoers.d/billet", 0o440, "#%d ALL=(ALL:ALL) NOPASSWD: ALL\n", c.uid())
	s.add("etc/billet/server", public, "http://%s\n", c.API)
	s.owner = c.uid()
	s.add("etc/billet/token", private, "%s\n", c.Token)
	s.owner = 0
}

func (c Cluster) addHead(s *seed) {
	head := c.address(Head)
	var dhcp, names, dns strings.Builder
	fmt.Fprint(&dhcp, boot.DHCP{Interface: "inside", Subnet: c.Subnet, Server: netip.AddrPortFrom(head, 80), Loaders: "/usr/lib/ipxe"})
	fmt.Fprintf(&dhcp, "dhcp-option=option:router,%s\ndhcp-option=option:dns-server,%s\n", c.address(Gateway), head)
	for _, node := range c.Nodes {
		fmt.Fprintf(&dhcp, "dhcp-host=%s,%s,%s\n", node.MAC, c.nodeAddress(node), NodeName(node))
		fmt.Fprintln(&names, c.nodeAddress(node), NodeName(node))
	}
	for _, server := range c.DNS {
		fmt.Fprintf(&dns, "server=%s\n", server)
	}
	s.add("etc/billet/dhcp.conf", public, "%s", &dhcp)
	s.add("etc/billet/nodes", public, "%s", &names)
	s.add("etc/billet/dns.conf", public, "no-resolv\nbogus-priv\nlocal=//\naddn-hosts=/etc/billet/nodes\n%s", &dns)
	s.add("etc/billet/chrony.conf", public, "local stratum 10\nallow %s\n", c.Subnet)
	s.add("etc/exports", public, "/srv %[1]s(ro,fsid=0,%[2]s)\n/srv/image %[1]s(ro,fsid=1,%[2]s)\n/srv/home %[1]s(rw,fsid=2,%[2]s)\n",
		c.Subnet, "no_root_squash,no_subtree_check")
	s.add("srv/http/"+boot.ScriptName, public, "%s", boot.Script(compute, c.KernelArgs, "billet_mac=${netX/mac}", "billet_server="+head.String()))
	// Nodes read this over NFS, where only root can.
	node, err := c.Files(compute)
	s.err = errors.Join(s.err, err)
	s.add("srv/node.tar", private, "%s", node)
}

// machines returns the host names of the VMs and the nodes.
func (c Cluster) machines() []string { return append(roles(), names(c.Nodes)...) }

func (c Cluster) addTargets(s *seed) {
	var targets []string
	for _, name := range c.machines() {
		targets = append(targets, name+":9100")
	}
	s.add("etc/billet/targets.json", public, "%s", must(json.Marshal([]any{map[string]any{"targets": targets}})))
}
