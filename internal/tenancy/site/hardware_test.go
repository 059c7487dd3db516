package site_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/tenancy/site"
	"github.com/billet/billet/internal/testkit"
)

// faultsOfLab returns the faults of the lab's site, after one text in one of its files is replaced.
func faultsOfLab(t *testing.T, file, from, to string) error {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(testkit.Root(t, "lab", "site"))))
	text, err := os.ReadFile(filepath.Join(dir, file))
	require.NoError(t, err)
	require.Contains(t, string(text), from)
	require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(strings.Replace(string(text), from, to, 1)), 0o600))
	_, faults := site.Load(dir)
	return faults.Err()
}

func TestFaultsInHardwareHaveTheirLine(t *testing.T) {
	require.NoError(t, faultsOfLab(t, site.ConfigFile, "", ""))
	for file, cases := range map[string][][3]string{
		site.ConfigFile: {
			{`"name": "hv2"`, `"name": "hv1"`, "listed twice"},
			{`"command": ["ip", "netns", "exec", "hv1"],`, ``, "needs a command"},
			{`//192.0.2.11`, `//root:marker@192.0.2.11`, "must not hold a password"},
			{`"vtep": "192.0.2.21"`, `"vtep": "leaf"`, "not an IPv4 address"},
			{`192.0.2.21:9339`, `192.0.2.21`, "not HOST:PORT"},
			{`"switch": {`, `"leaf": {`, `no login "switch"`},
			{`"first_vlan": 101`, `"first_vlan": 4092`, "above 4094"},
			{`"vlan": 10`, `"vlan": 104`, "one of the tenancies' VLANs"},
			{`198.51.100.11/24`, `198.51.100.253/24`, "not free"},
			{`"first_vni"`, `"subnet": "10.0.0.0/24", "first_vni"`, "/19 or larger"},
			{`"mitigations=off"`, `"a\nchain http://evil"`, "one kernel argument"},
			{`"interface": "quarantine"`, `"interface": "q\ndhcp-script=/x"`, "network interface"},
		},
		site.NodesFile: {
			{`"Ethernet2"`, `"ethernet1"`, "also that of the node on line 3"},
			{`192.0.2.102?cipher=3`, `192.0.2.101:623?cipher=17`, "also that of the node on line 3"},
			{`, "port": "Ethernet1"`, ``, "required with real hardware"},
			{`"leaf"`, `"spine"`, `no switch "spine"`},
			{`"disks"`, `"credentials": "dell", "disks"`, `no login "dell"`},
			{`ipmi://`, `http://`, "must be ipmi://"},
			{`ipmi://`, `ipmi://admin:marker@`, "must not hold a user or a password"},
			{`ipmi://`, `redfish://`, "options only with ipmi://"},
			{`cipher=3`, `cipher=0`, "takes only the options"},
			{`.101?`, `.101:70000?`, "above 65535"},
		},
	} {
		for _, c := range cases {
			err := faultsOfLab(t, file, c[0], c[1])
			require.ErrorContains(t, err, c[2])
			assert.Regexp(t, file+`:\d+:\d+: `, err.Error())
			assert.NotContains(t, err.Error(), "marker")
		}
	}
}
