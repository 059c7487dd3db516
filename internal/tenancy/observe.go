package tenancy

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sync/singleflight"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
	"github.com/billet/billet/internal/tenancy/client"
	"github.com/billet/billet/internal/tenancy/spec"
	"github.com/billet/billet/internal/tenancy/wire"
)

// listFrom is the number of tenancies in a run from which one listing is cheaper than a read of each.
const listFrom = 8

// connection serves one run.
type connection struct {
	api   *client.Client
	files *files

	many   bool
	once   sync.Once
	listed map[string]*wire.Tenancy
	err    error

	// tenants has the names of those that the run has created.
	tenants  sync.Map
	creating singleflight.Group
}

// Expect writes nothing for a single resource, as the operator plans several of those at once on one connection.
func (c *connection) Expect(all []resource) {
	if len(all) >= listFrom {
		c.many = true
	}
}

// Leftovers has none: a server's other tenancies are other people's business.
func (*connection) Leftovers(context.Context, []resource) ([]string, error) { return nil, nil }

// get returns nil if there is no such tenancy.
func (c *connection) get(ctx context.Context, ident string) (*wire.Tenancy, error) {
	live, err := client.Call[*wire.Tenancy](ctx, c.api, client.To(wire.GetTenancy, ident))
	if client.IsGone(err) {
		return nil, nil
	}
	return live, err
}

func (c *connection) list(ctx context.Context) (map[string]*wire.Tenancy, error) {
	byUID, err := client.Call[map[string]*wire.Tenancy](ctx, c.api, client.Request{Route: wire.ListTenancies, Query: url.Values{"show_details": {"true"}}})
	byName := make(map[string]*wire.Tenancy, len(byUID))
	for _, live := range byUID {
		byName[live.Name] = live
	}
	return byName, err
}

// look is get for planning, which may answer from a listing made at the start of the run.
func (c *connection) look(ctx context.Context, name string) (*wire.Tenancy, error) {
	if !c.many {
		return c.get(ctx, name)
	}
	c.once.Do(func() { c.listed, c.err = c.list(ctx) })
	return c.listed[name], c.err
}

func (c *connection) Find(ctx context.Context, name string) (found []engine.Found[v1.TenancySpec], err error) {
	all := map[string]*wire.Tenancy{}
	switch {
	case name == "":
		all, err = c.list(ctx)
	case !slices.Contains(wire.ReservedNames(), name):
		all[name], err = c.get(ctx, name)
	}
	for _, live := range all {
		if live != nil {
			identity := param.Defaults[v1.TenancySpec]()
			identity.Name, identity.Tenant = live.Name, live.Tenant
			found = append(found, engine.Found[v1.TenancySpec]{Resource: resource{Meta: engine.Meta{Name: live.Name}, Spec: identity}, State: stateOf(live)})
		}
	}
	return found, err
}

func (c *connection) Export(ctx context.Context, name string) (exported engine.Exported[v1.TenancySpec], err error) {
	live, err := c.get(ctx, name)
	if err == nil && live == nil {
		err = fmt.Errorf("%s: %w", engine.Ref{Kind: kindName, Name: name}, engine.ErrNotFound)
	}
	if err == nil {
		exported.Name = live.Name
		exported.Spec, err = specOf(live)
	}
	return exported, err
}

// specOf passes over faults in what the server returns: a later release may have more parameters.
func specOf(live *wire.Tenancy) (*v1.TenancySpec, error) {
	node, faults := document.ParseJSON("", live.Spec)
	if node == nil {
		return nil, fmt.Errorf("the server gave no spec for %s: %w", live.Name, faults.Err())
	}
	current := new(v1.TenancySpec)
	param.Decode(node, current, param.Options{})
	return current, nil
}

func outputs() []engine.Output {
	return []engine.Output{
		{Name: "uid", Doc: "The tenancy's UID on its server."},
		{Name: "tenant", Doc: "The customer that owns it."},
		{Name: "nodes", Doc: "How many compute nodes it has of each shape, such as \"4 BareMetal, 2 GPU\"."},
		{Name: "ssh", Doc: "The command that logs in to it."},
		{Name: "host", Doc: "The address of its SSH service."},
		{Name: "port", Doc: "The port of its SSH service."},
		{Name: "host_key", Doc: "The public key with which that service answers."},
	}
}

func stateOf(live *wire.Tenancy) engine.State {
	if live == nil {
		return engine.State{Phase: engine.Absent}
	}
	state := engine.State{
		Phase:  cmp.Or(map[string]engine.Phase{wire.Ready: engine.Ready, wire.Failed: engine.Failed}[live.Status], engine.Working),
		Status: live.Status, Reason: cmp.Or(live.Reason, live.Step),
		Outputs: map[string]string{"uid": live.UID, "tenant": live.Tenant, "nodes": spec.DescribeCounts(live.Counts)},
	}
	if login := live.Login; login != nil {
		command := "ssh " + login.User + "@" + login.Host
		if login.Port != 22 {
			command = fmt.Sprintf("ssh -p %d %s@%s", login.Port, login.User, login.Host)
		}
		maps.Copy(state.Outputs, map[string]string{"ssh": command, "host": login.Host, "port": strconv.Itoa(login.Port), "host_key": login.HostKey})
	}
	// It was decoded from JSON, so it encodes.
	encoded, _ := json.Marshal(live)
	_ = json.Unmarshal(encoded, &state.Document)
	return state
}
