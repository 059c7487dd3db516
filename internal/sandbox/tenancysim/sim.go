// Package tenancysim stands in for a billet-server. It is the server's own API, store and life
// cycle, on simulated hardware and inside the calling process.
package tenancysim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/sandbox/standin"
	"github.com/billet/billet/internal/server"
	"github.com/billet/billet/internal/tenancy/client"
	"github.com/billet/billet/internal/tenancy/site"
	"github.com/billet/billet/internal/tenancy/wire"
)

const token = "the-sandbox-superadministrator"

// Vars point a client at the stand-in.
func Vars(endpoint string) map[string]string {
	return map[string]string{client.ServerVariable: endpoint, client.TokenVariable: token}
}

// Sim is a server that starts at its first request.
type Sim struct {
	// Site, if set before then, takes the place of the folder's and the built-in one.
	Site *site.Site

	dir       string
	temporary bool
	once      sync.Once
	server    *server.Sandbox
	err       error
}

// New keeps its database in dir or, if that is empty, in a folder that Close removes.
// It takes its site from dir/site if there is one.
func New(dir string) *Sim { return &Sim{dir: dir, temporary: dir == ""} }

func (s *Sim) open(ctx context.Context) (err error) {
	if s.temporary {
		if s.dir, err = os.MkdirTemp("", "billet-sandbox"); err != nil {
			return err
		}
	}
	if s.Site == nil {
		if s.Site, err = loadSite(filepath.Join(s.dir, "site")); err != nil {
			return err
		}
	}
	s.server, err = server.OpenSandbox(ctx, filepath.Join(s.dir, "tenancies.db"), s.Site, token)
	return err
}

func loadSite(dir string) (*site.Site, error) {
	if _, err := os.Stat(dir); err != nil {
		return NewSite(Rack{"BareMetal", 32}, Rack{"GPU", 12}, Rack{"HighMem", 4}), nil //nolint:nilerr // The folder is optional.
	}
	loaded, faults := site.Load(dir)
	return loaded, faults.Err()
}

// Rack is some nodes of one shape.
type Rack struct {
	Shape string
	Nodes int
}

// NewSite makes up a site that has the VM sizes of the examples.
func NewSite(racks ...Rack) *site.Site {
	made := &site.Site{Config: site.Config{VMs: map[string]site.Size{
		"head": {VCPUs: 4, RAMGB: 8, StorageGB: 128}, "login": {VCPUs: 4, RAMGB: 8, StorageGB: 128}, "slurm": {VCPUs: 4, RAMGB: 8, StorageGB: 64},
		"gateway": {VCPUs: 2, RAMGB: 4, StorageGB: 32}, "sensu": {VCPUs: 2, RAMGB: 4, StorageGB: 64},
	}}}
	for i, rack := range racks {
		for n := 1; n <= rack.Nodes; n++ {
			made.Nodes = append(made.Nodes, site.Node{MAC: fmt.Sprintf("02:b1:11:%02x:%02x:%02x", (0xe7+n>>8)&0xff, i+1, n&0xff), Shape: rack.Shape})
		}
	}
	return made
}

func (s *Sim) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.once.Do(func() { s.err = s.open(context.WithoutCancel(r.Context())) })
	if s.err == nil {
		s.server.ServeHTTP(w, r)
		return
	}
	// Not a 5xx, which the client would wait out.
	w.WriteHeader(http.StatusFailedDependency)
	_ = json.NewEncoder(w).Encode(wire.Failure{Reason: "the sandbox cannot start: " + s.err.Error()})
}

// Inventory has a line for each tenancy, and for each node that is not Available, sorted.
// Tenants are left out, since they outlive their tenancies.
func (s *Sim) Inventory() (lines []string) {
	api := client.New(engine.Access{Isolated: true, Vars: Vars("http://inventory.invalid")}, standin.Transport{Handler: s})
	tenancies, listErr := client.Call[map[string]wire.Tenancy](context.Background(), api, client.To(wire.ListTenancies))
	nodes, nodesErr := client.Call[map[string]wire.Node](context.Background(), api, client.To(wire.ListNodes))
	if err := errors.Join(listErr, nodesErr); err != nil {
		return []string{"error: " + err.Error()}
	}
	for _, tenancy := range tenancies {
		lines = append(lines, fmt.Sprintf("tenancy %s of %s", tenancy.Name, tenancy.Tenant))
	}
	for _, node := range nodes {
		if node.Tenancy != wire.Available {
			lines = append(lines, fmt.Sprintf("node %s in %s", node.Shape, node.Tenancy))
		}
	}
	slices.Sort(lines)
	return lines
}

// Close releases the database.
func (s *Sim) Close() (err error) {
	if s.server != nil {
		err = s.server.Close()
	}
	if s.temporary {
		err = errors.Join(err, os.RemoveAll(s.dir))
	}
	return err
}
