package metal_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/driver/drivertest"
	"github.com/billet/billet/internal/server/driver/gnmi"
	"github.com/billet/billet/internal/server/driver/gnmi/gnmitest"
	"github.com/billet/billet/internal/server/driver/metal"
	"github.com/billet/billet/internal/server/driver/power/powertest"
	"github.com/billet/billet/internal/tenancy/site"
)

const quarantineVLAN = 10

const config = `{
	"vm_nodes": {"head": %[1]s, "gateway": %[1]s, "slurm": %[1]s, "sensu": %[1]s, "login": %[1]s},
	"hardware": {
		"image": %[2]q,
		"credentials": {"bmc": %[3]s, "switch": %[3]s},
		"hypervisors": [{"name": "hv", "uri": "qemu+tcp://127.0.0.1/system", "command": ["env"], "vtep": "192.0.2.11", "emulate": true,
			"vcpus": 9, "ram_gb": 9, "storage_gb": 9}],
		"switches": [{"name": "leaf", "address": %[4]q, "vtep": "192.0.2.21"}],
		"networks": {"count": 2, "first_vlan": 101, "first_vni": 10101},
		"uplink": {"bridge": "uplink", "first_address": "198.51.100.11/24", "router": "198.51.100.1", "api": "198.51.100.1:8070"},
		"quarantine": {"vlan": 10, "interface": "quarantine"},
		"firmware_hook": ["sh", "-c", "echo firmware $BILLET_MAC >>hooks; if [ -e broken ]; then cat password; exit 3; fi"],
		"partition_hook": ["sh", "-c", "echo $BILLET_ACTION $BILLET_MAC $BILLET_TENANCY$DRIVERTEST_INSIDE >>hooks"]
	}
}`

// rack is a site of stand-ins inside drivertest.Isolate. It records what is done to them, in order.
type rack struct {
	t    *testing.T
	dir  string
	bmcs map[int]*powertest.BMC
	leaf *gnmitest.Switch

	mutex  sync.Mutex
	events []string
	log    bytes.Buffer
}

func node(n int) driver.Node {
	return driver.Node{MAC: fmt.Sprintf("52:54:00:00:00:%02d", n), Shape: "BareMetal", Index: n}
}

func portOf(n int) string { return fmt.Sprint("port", n) }

// newRack has one node for each VLAN given, on which its port starts.
func newRack(t *testing.T, vlans ...int) *rack {
	drivertest.Shell(t, `for bridge in quarantine uplink; do ip link add $bridge up type bridge; done
		ip address add 10.20.0.1/24 dev quarantine
		for address in 10.20.0.{16..23} 198.51.100.{1,11} 192.0.2.11; do ip address add $address/32 dev lo; done`)
	r := &rack{t: t, dir: t.TempDir(), bmcs: map[int]*powertest.BMC{}}
	r.leaf = &gnmitest.Switch{User: drivertest.User, Password: drivertest.Password, Ports: map[string]gnmi.Port{}, Apply: func(name string, port gnmi.Port) bool {
		r.record("%s %v", name, port)
		return true
	}}
	var nodes []map[string]any
	for i, vlan := range vlans {
		n := i + 1
		r.leaf.Ports[portOf(n)] = gnmi.Port{VLAN: vlan, Enabled: vlan != quarantineVLAN}
		r.bmcs[n] = powertest.New(drivertest.User, drivertest.Password)
		r.bmcs[n].Reset = func(resetType string) { r.reset(n, resetType) }
		server := httptest.NewTLSServer(r.bmcs[n])
		t.Cleanup(server.Close)
		nodes = append(nodes, map[string]any{
			"mac": node(n).MAC, "shape": node(n).Shape, "power_uri": "redfish://" + server.Listener.Addr().String(), "switch": "leaf", "port": portOf(n), "disks": 1,
		})
	}
	listener := drivertest.Listen(t)
	drivertest.Background(t, func(ctx context.Context) error { return r.leaf.Serve(ctx, listener, drivertest.Certificate()) })
	inventory, err := json.Marshal(map[string]any{"nodes": nodes})
	require.NoError(t, err)
	r.write(site.NodesFile, string(inventory))
	r.write("password", "\ufeff"+drivertest.Password+"\r\n")
	r.write(site.ConfigFile, fmt.Sprintf(config, `{"vcpus": 1, "ram_gb": 1, "storage_gb": 1}`, drivertest.Image(t).Dir,
		`{"user": "admin", "password": {"file": "password"}, "skip_verify": true}`, listener.Addr()))
	return r
}

func (r *rack) write(name, text string) {
	require.NoError(r.t, os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600))
}

// reset plays the node: switched on in Quarantine, it reports a wipe.
func (r *rack) reset(n int, resetType string) {
	r.record("power%d %s", n, resetType)
	if resetType == "On" && r.leaf.Port(portOf(n)) == (gnmi.Port{VLAN: quarantineVLAN, Enabled: true}) {
		machine := drivertest.Node{Address: fmt.Sprint("10.20.0.", 15+n), Server: "10.20.0.1:8069"}
		machine.Report(machine.Token(), drivertest.Report)
	}
}

func (r *rack) record(format string, args ...any) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.events = append(r.events, fmt.Sprintf(format, args...))
}

// take returns the events since it was last called, less repeats.
func (r *rack) take() (events []string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	events, r.events = slices.Compact(r.events), nil
	return events
}

// Write collects the server's log.
func (r *rack) Write(line []byte) (int, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.log.Write(line)
}

func (r *rack) logged() string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.log.String()
}

// hooks returns what the site's hooks have been called for.
func (r *rack) hooks() string {
	return drivertest.Shell(r.t, "cd %s; touch hooks; sort hooks; rm hooks", r.dir)
}

func (r *rack) open() (driver.Hardware, error) {
	loaded, faults := site.Load(r.dir)
	require.NoError(r.t, faults.Err())
	return metal.New(loaded, slog.New(slog.NewTextHandler(r, nil)))
}

// run returns the hardware, with its services running.
func (r *rack) run() driver.Hardware {
	hardware, err := r.open()
	require.NoError(r.t, err)
	drivertest.Background(r.t, func(ctx context.Context) error { return hardware.(driver.Service).Run(ctx, http.NotFoundHandler()) })
	return hardware
}

func tenancy(uid string, nodes ...int) driver.Tenancy {
	made := driver.Tenancy{UID: uid, Name: uid, Network: 1, User: "ada", PubKey: drivertest.Key, Seed: []byte(uid)}
	for _, role := range site.Roles() {
		made.VMs = append(made.VMs, driver.VM{Role: role, Hypervisor: "hv", Capacity: driver.Capacity{VCPUs: 1, RAMGB: 1, StorageGB: 1}})
	}
	for _, n := range nodes {
		made.Nodes = append(made.Nodes, node(n))
	}
	return made
}
