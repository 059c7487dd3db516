// Package guest is the inside of a tenancy: the files that give each machine its role,
// and the commands that the server runs there.
package guest

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/driver/boot"
)

// MaxNodes is MaxNodeCount in the image's slurm.conf.
const MaxNodes = 4096

// The roles. The order of roles() decides their addresses and ports.
const (
	Gateway = "gateway"
	Head    = "head"
	Slurm   = "slurm"
	Sensu   = "sensu"
	Login   = "login"
	compute = "compute"
)

func roles() []string { return []string{Gateway, Head, Slurm, Sensu, Login} }

// Cluster is a tenancy with its addresses.
type Cluster struct {
	driver.Tenancy
	Site
	// Outside is the gateway's address on the uplink.
	Outside netip.Prefix
}

// Site is what all tenancies have in common.
type Site struct {
	Subnet     netip.Prefix
	Router     netip.Addr
	DNS        []netip.Addr
	API        netip.AddrPort
	KernelArgs []string
	// Denied is out of reach even where Allowed covers it. Allowed opens private ranges.
	Denied, Allowed []netip.Prefix
}

// Check refuses a tenancy that the image cannot serve, or whose text would not stay text in its files.
func Check(tenancy driver.Tenancy, takenNames []string) error {
	if _, err := userKey(tenancy.PubKey); err != nil {
		return err
	}
	switch user := tenancy.User; {
	case user == "" || len(user) > 32 || word(user) != user || strings.ContainsAny(user[:1], ".-0123456789"):
		return fmt.Errorf("user %.40q is not a login name", user)
	case user != "root" && slices.Contains(takenNames, user):
		return fmt.Errorf("user %q is a system account in the image; choose another name", user)
	case len(tenancy.Nodes) > MaxNodes:
		return fmt.Errorf("a tenancy has at most %d nodes", MaxNodes)
	}
	return nil
}

// userKey returns the key alone: a comment or an option never reaches authorized_keys.
func userKey(text string) (string, error) {
	key, _, options, rest, err := ssh.ParseAuthorizedKey([]byte(text))
	if err != nil || len(options) > 0 || strings.TrimSpace(string(rest)) != "" {
		return "", errors.New("pub_key does not decode as one SSH public key; give the line in a file such as ~/.ssh/id_ed25519.pub")
	}
	return string(ssh.MarshalAuthorizedKey(key)), nil
}

// word replaces all but letters, digits, dots, dashes and underscores.
func word(text string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, text)
}

// NodeName returns a node's host name, which is also its name in Slurm.
func NodeName(node driver.Node) string { return fmt.Sprintf("n%d", node.Index) }

// MAC returns the address of a VM's interface inside the tenancy.
func (c Cluster) MAC(role string) string { return c.mac(1 + slices.Index(roles(), role)) }

// OutsideMAC returns that of the gateway's interface on the uplink.
func (c Cluster) OutsideMAC() string { return c.mac(0) }

func (c Cluster) mac(n int) string {
	return fmt.Sprintf("02:b1:11:%02x:%02x:%02x", c.Network>>8, c.Network&0xff, n)
}

func (c Cluster) address(role string) netip.Addr {
	return boot.Offset(c.Subnet.Addr(), 1+slices.Index(roles(), role))
}

func (c Cluster) nodeAddress(node driver.Node) netip.Addr {
	return boot.Offset(c.Subnet.Addr(), 256+node.Index)
}

// sshPort is the gateway's port that leads to a role's sshd.
func sshPort(role string) uint16 {
	if role == Login {
		return 22
	}
	return uint16(2200 + slices.Index(roles(), role))
}

// Login returns where the user connects.
func (c Cluster) Login() driver.Login {
	return driver.Login{Host: c.Outside.Addr().String(), Port: int(sshPort(Login)), HostKey: strings.TrimSpace(authorized(c.hostKey(Login)))}
}

// secret derives a value from the tenancy's seed. Running tenancies depend on every purpose keeping its name.
func (c Cluster) secret(purpose string, length int) []byte {
	return must(hkdf.Key(sha256.New, c.Seed, nil, "billet v1 "+purpose, length))
}

func (c Cluster) hostKey(role string) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(c.secret("host key "+role, ed25519.SeedSize))
}

// controlKey is the server's own way in.
func (c Cluster) controlKey() ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(c.secret("control key", ed25519.SeedSize))
}

func signer(key ed25519.PrivateKey) ssh.Signer { return must(ssh.NewSignerFromKey(key)) }

func authorized(key ed25519.PrivateKey) string {
	return string(ssh.MarshalAuthorizedKey(signer(key).PublicKey()))
}

// must is for calls that fail only on a kind or size of key that is never passed.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
