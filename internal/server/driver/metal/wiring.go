package metal

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/driver/gnmi"
	"github.com/billet/billet/internal/server/driver/power"
	"github.com/billet/billet/internal/tenancy/site"
)

// node is a machine with its BMC and its switch.
type node struct {
	site.Node
	position int
	account  driver.Account
	bmc      *power.BMC
	leaf     *gnmi.Switch
}

func (m *metal) node(of driver.Node) (*node, error) {
	if n := m.nodes[of.MAC]; n != nil {
		return n, nil
	}
	return nil, fmt.Errorf("node %s is not in %s", of.MAC, site.NodesFile)
}

// wire finds each node's BMC and switch, and reports every fault.
func (m *metal) wire(nodes []site.Node) error {
	var faults []error
	fault := func(subject string, err error) {
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", subject, err))
		}
	}
	accounts := map[string]driver.Account{}
	for _, name := range slices.Sorted(maps.Keys(m.config.Credentials)) {
		account, err := m.account(m.config.Credentials[name])
		accounts[name] = account
		fault(fmt.Sprintf("%s: credentials %q", site.ConfigFile, name), err)
	}
	switches := map[string]*gnmi.Switch{}
	for _, device := range m.config.Switches {
		account, noAccount := named(accounts, "credentials", device.Credentials)
		leaf, err := gnmi.New(device.Address, account)
		switches[device.Name] = leaf
		fault(fmt.Sprintf("%s: switch %q", site.ConfigFile, device.Name), cmp.Or(noAccount, err))
	}
	m.nodes = map[string]*node{}
	// A port or a BMC listed twice would let the wipe of one node cut off another.
	taken := map[[2]string]string{}
	for position, listed := range nodes {
		subject := site.NodesFile + ": node " + listed.MAC
		account, noAccount := named(accounts, "credentials", listed.Credentials)
		leaf, noSwitch := named(switches, "switch", listed.Switch)
		bmc, noBMC := power.New(listed.PowerURI, account)
		fault(subject, cmp.Or(noAccount, noSwitch, noBMC))
		if listed.Port == "" {
			fault(subject, errors.New("it has no port"))
		}
		for _, plug := range [][2]string{{listed.Switch, listed.Port}, {"", listed.PowerURI}} {
			if other := taken[plug]; other != "" && plug[1] != "" {
				fault(subject, fmt.Errorf("%q is also given for %s", plug[1], other))
			}
			taken[plug] = listed.MAC
		}
		m.nodes[listed.MAC] = &node{Node: listed, position: position, account: account, bmc: bmc, leaf: leaf}
	}
	return errors.Join(faults...)
}

func named[T any](all map[string]T, what, name string) (T, error) {
	one, found := all[name]
	if !found {
		return one, fmt.Errorf("%s %q is not among the hardware in %s", what, name, site.ConfigFile)
	}
	return one, nil
}

func (m *metal) account(credential site.Credential) (driver.Account, error) {
	account := driver.Account{User: credential.User, Password: credential.Password, TLS: &tls.Config{InsecureSkipVerify: credential.SkipVerify}}
	switch source := credential.Password.From; {
	case source.Env != "":
		account.Password = v1.NewSecret(os.Getenv(source.Env))
	case source.File != "":
		data, err := os.ReadFile(m.path(source.File))
		if err != nil {
			return account, err
		}
		text, faults := document.Text(source.File, data)
		if faults.HasErrors() {
			return account, fmt.Errorf("%s is not a text file", source.File)
		}
		account.Password = v1.NewSecret(strings.TrimRight(string(text), "\r\n"))
	}
	if account.Password.Reveal() == "" {
		return account, errors.New("the password is empty")
	}
	if credential.CAFile != "" {
		certificates, err := os.ReadFile(m.path(credential.CAFile))
		if account.TLS.RootCAs = x509.NewCertPool(); !account.TLS.RootCAs.AppendCertsFromPEM(certificates) {
			return account, cmp.Or(err, errors.New("ca_file holds no PEM certificate"))
		}
	}
	return account, nil
}
