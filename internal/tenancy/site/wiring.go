package site

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/billet/billet/internal/param"
)

// Wiring is how a node is reached.
type Wiring struct {
	PowerURI    string `json:"power_uri" doc:"Address of the node's BMC: redfish://HOST[:PORT][/PATH], or ipmi://HOST[:PORT] with the options cipher=3 or 17, and boot=uefi or bios."`
	Credentials string `json:"credentials" default:"bmc" doc:"Name of the BMC's login."`
	Switch      string `json:"switch" doc:"Name of the switch that it boots through."`
	Port        string `json:"port" doc:"Its interface on that switch, such as Ethernet12."`
	Disks       int    `json:"disks" min:"0" doc:"How many disks it has. A wipe that finds fewer fails."`
}

// BMC is what a power_uri says.
type BMC struct {
	Redfish bool
	Host    string
	Port    int
	// System is the path of a Redfish ComputerSystem, or "" for the only one.
	System string
	// Cipher is an IPMI cipher suite, or 0 for the best that works.
	Cipher int
	// BIOS has IPMI ask for a legacy boot.
	BIOS bool
}

// ParseBMC reads a power_uri. Its errors never quote the text, which may hold a password.
func ParseBMC(text string) (BMC, error) {
	uri, err := url.Parse(text)
	if err != nil || uri.Hostname() == "" || uri.Scheme != "ipmi" && uri.Scheme != "redfish" {
		return BMC{}, errors.New("must be ipmi://HOST[:PORT] or redfish://HOST[:PORT][/PATH]")
	}
	if uri.User != nil {
		return BMC{}, errors.New("must not hold a user or a password; name a login under hardware.credentials")
	}
	port, err := strconv.ParseUint(cmp.Or(uri.Port(), map[string]string{"ipmi": "623", "redfish": "443"}[uri.Scheme]), 10, 16)
	if err != nil {
		return BMC{}, errors.New("has a port above 65535")
	}
	bmc := BMC{Redfish: uri.Scheme == "redfish", Host: strings.ToLower(uri.Hostname()), Port: int(port), System: strings.TrimRight(uri.Path, "/")}
	options := strings.FieldsFunc(uri.RawQuery, func(r rune) bool { return r == '&' })
	if bmc.Redfish && len(options) > 0 || !bmc.Redfish && bmc.System != "" {
		return BMC{}, errors.New("may have a path only with redfish://, and options only with ipmi://")
	}
	for _, option := range options {
		switch option {
		case "cipher=3", "cipher=17":
			bmc.Cipher, _ = strconv.Atoi(strings.TrimPrefix(option, "cipher="))
		case "boot=uefi", "boot=bios":
			bmc.BIOS = option == "boot=bios"
		default:
			return BMC{}, errors.New("takes only the options cipher=3 or cipher=17, and boot=uefi or boot=bios")
		}
	}
	return bmc, nil
}

// checkWiring refuses a port or a BMC that is listed twice, since the wipe of one node would cut off another.
func (s *Site) checkWiring(report *param.Report) {
	first := map[any]string{}
	claim := func(path string, thing any) {
		if earlier, taken := first[thing]; taken {
			report.Errorf(path, "is also that of the node on line %d", report.Pos(earlier).Line)
		}
		first[thing] = cmp.Or(first[thing], path)
	}
	for i, node := range s.Nodes {
		path := fmt.Sprintf("nodes[%d]", i)
		if s.Hardware == nil {
			// A simulated site may name any kind of BMC.
			checkURI(report, path+".power_uri", node.PowerURI)
			continue
		}
		if bmc, err := ParseBMC(node.PowerURI); err != nil {
			report.Errorf(path+".power_uri", "%v", err)
		} else {
			claim(path+".power_uri", BMC{Host: bmc.Host, Port: bmc.Port, System: bmc.System})
		}
		s.Hardware.checkCredentials(report, path, node.Credentials)
		if !slices.ContainsFunc(s.Hardware.Switches, func(device Switch) bool { return device.Name == node.Switch }) {
			report.Errorf(path+".switch", "hardware.switches in %s has no switch %.40q", ConfigFile, node.Switch)
		}
		if node.Port == "" {
			report.Errorf(path+".port", "is required with real hardware")
		} else {
			claim(path+".port", [2]string{node.Switch, strings.ToLower(node.Port)})
		}
	}
}
