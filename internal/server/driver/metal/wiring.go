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

// wire reads the passwords, and finds each node's BMC and switch. Loading the site has checked their names.
func (m *metal) wire(nodes []site.Node) error {
	var faults []error
	accounts := map[string]driver.Account{}
	for _, name := range slices.Sorted(maps.Keys(m.config.Credentials)) {
		account, err := m.account(m.config.Credentials[name])
		if accounts[name] = account; err != nil {
			faults = append(faults, fmt.Errorf("%s: credentials %q: %w", site.ConfigFile, name, err))
		}
	}
	switches := map[string]*gnmi.Switch{}
	for _, device := range m.config.Switches {
		leaf, err := gnmi.New(device.Address, accounts[device.Credentials])
		switches[device.Name], faults = leaf, append(faults, err)
	}
	m.nodes = map[string]*node{}
	for position, listed := range nodes {
		address, err := site.ParseBMC(listed.PowerURI)
		account := accounts[listed.Credentials]
		m.nodes[listed.MAC] = &node{Node: listed, position: position, account: account, bmc: power.New(address, account), leaf: switches[listed.Switch]}
		faults = append(faults, err)
	}
	return errors.Join(faults...)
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
