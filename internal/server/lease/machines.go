package lease

import (
	"context"
	"net/http"
	"time"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/wire"
)

// machineTimeout bounds a caller's wait for a BMC or a tenancy's monitoring.
const machineTimeout = 30 * time.Second

// Members returns the nodes of the caller's tenancy.
func (m *Manager) Members(ctx context.Context, caller Caller) ([]wire.Member, error) {
	return store.Get(ctx, m.DB, func(tx *store.Tx) ([]wire.Member, error) {
		return convert(tx.Members(caller.Owner), showMember), nil
	})
}

// ownNode answers a tenancy alike for a node that does not exist and for one that is not its to switch.
func ownNode(tx *store.Tx, caller Caller, ident string) (driver.Node, error) {
	node := tx.Node(nodeIdent(ident))
	switch {
	case node == nil || !caller.sees(node.TenancyUID):
		return driver.Node{}, notFound("node", ident)
	case node.State != wire.NodeLeased:
		return driver.Node{}, conflict("only a leased node can be switched, and the state of %s is %s", node.MAC, node.State)
	}
	return driverNode(*node), nil
}

// Power asks a node's BMC whether it is on.
func (m *Manager) Power(ctx context.Context, caller Caller, ident string) (wire.Power, error) {
	node, err := store.Get(ctx, m.DB, func(tx *store.Tx) (driver.Node, error) { return ownNode(tx, caller, ident) })
	if err != nil {
		return wire.Power{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, machineTimeout)
	defer cancel()
	on, err := m.Hardware.Power(ctx, node)
	return showPower(on), m.bmcFailure(node, err)
}

// SetPower switches a node on, off, or off and then on.
func (m *Manager) SetPower(ctx context.Context, caller Caller, ident string, request wire.Power) (wire.Power, error) {
	states := map[string][]bool{"on": {true}, "off": {false}, "cycle": {false, true}}[request.Power]
	if states == nil {
		return wire.Power{}, invalid(`power must be "on", "off" or "cycle"`)
	}
	// A node may be cycling itself, and so drop the connection half way.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), machineTimeout)
	defer cancel()
	for _, on := range states {
		var node driver.Node
		err := m.DB.Write(ctx, func(tx *store.Tx) (err error) {
			if node, err = ownNode(tx, caller, ident); err == nil {
				tx.Audit(caller.String(), "node.power", node.MAC, showPower(on).Power)
			}
			return err
		})
		if err == nil {
			err = m.bmcFailure(node, m.Hardware.SetPower(ctx, node, on))
		}
		if err != nil {
			return wire.Power{}, err
		}
	}
	return showPower(states[len(states)-1]), nil
}

func showPower(on bool) wire.Power {
	if on {
		return wire.Power{Power: "on"}
	}
	return wire.Power{Power: "off"}
}

// bmcFailure keeps what the driver said, such as the BMC's address, from the tenancy.
func (m *Manager) bmcFailure(node driver.Node, err error) error {
	if err == nil {
		return nil
	}
	m.Log.Error("a BMC failed", "node", node.MAC, "error", err)
	return wire.Refuse(http.StatusBadGateway, "the BMC of the node %s did not answer or obey; the server's log has the cause", node.MAC)
}

// Health returns what a tenancy's own monitoring says.
func (m *Manager) Health(ctx context.Context, caller Caller, ident string) ([]wire.Check, error) {
	tenancy, err := store.Get(ctx, m.DB, func(tx *store.Tx) (driver.Tenancy, error) {
		t, err := findTenancy(tx, caller, ident)
		if err != nil {
			return driver.Tenancy{}, err
		}
		if t.Login == nil || t.Status == wire.Deleting {
			return driver.Tenancy{}, conflict("the tenancy %s has no monitoring while its status is %s", t.Name, t.Status)
		}
		staying, _ := part(tx.Members(t.UID))
		return m.forDriver(t, staying), nil
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, machineTimeout)
	defer cancel()
	checks, err := m.Hardware.Health(ctx, tenancy)
	if err != nil {
		return nil, wire.Refuse(http.StatusBadGateway, "the tenancy's monitoring did not answer: %s", reasonFor(err.Error()))
	}
	return neverNull(checks), nil
}
