package lease

import (
	"context"

	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/wire"
)

// findNodes returns each of the named nodes once.
func findNodes(tx *store.Tx, idents []string) (nodes []store.Node, err error) {
	seen := map[string]bool{}
	for _, ident := range idents {
		node := tx.Node(nodeIdent(ident))
		if node == nil {
			return nil, notFound("node", ident)
		}
		if !seen[node.MAC] {
			seen[node.MAC], nodes = true, append(nodes, *node)
		}
	}
	return nodes, nil
}

// Enrol consents to the wiping of new nodes, now and after each lease, and returns their MACs.
func (m *Manager) Enrol(ctx context.Context, caller Caller, choice wire.Nodes) ([]string, error) {
	return m.startWipes(ctx, caller, choice, wire.NodeNew, "node.enrol")
}

// RetryNodes wipes again the nodes that failed in Quarantine, and returns their MACs.
func (m *Manager) RetryNodes(ctx context.Context, caller Caller, choice wire.Nodes) ([]string, error) {
	return m.startWipes(ctx, caller, choice, wire.NodeFailed, "node.retry")
}

func (m *Manager) startWipes(ctx context.Context, caller Caller, choice wire.Nodes, from, action string) (started []string, err error) {
	if choice.All == (len(choice.Nodes) > 0) {
		return nil, invalid(`give either {"nodes": [MAC, ...]} or {"all": true}`)
	}
	err = m.DB.Write(ctx, func(tx *store.Tx) error {
		named, err := findNodes(tx, choice.Nodes)
		if err != nil {
			return err
		}
		var nodes []store.Node
		if choice.All {
			nodes = tx.NodesIn(from)
		}
		for _, node := range named {
			switch node.State {
			case from:
				nodes = append(nodes, node)
			case wire.NodeWiping, wire.NodeAvailable: // as after a reply that was lost
			default:
				return conflict("the state of the node %s is %s, not %s", node.MAC, node.State, from)
			}
		}
		m.enrol(tx, nodes)
		started = macs(nodes)
		for _, mac := range started {
			tx.Audit(caller.String(), action, mac, "")
		}
		return nil
	})
	return started, err
}

// Node returns one node.
func (m *Manager) Node(ctx context.Context, ident string) (*wire.Node, error) {
	return store.Get(ctx, m.DB, func(tx *store.Tx) (*wire.Node, error) {
		if node := tx.PlacedNode(nodeIdent(ident)); node != nil {
			return node, nil
		}
		return nil, notFound("node", ident)
	})
}

// Nodes returns every node, by UID.
func (m *Manager) Nodes(ctx context.Context) (map[string]*wire.Node, error) {
	nodes, err := store.Get(ctx, m.DB, func(tx *store.Tx) ([]wire.Node, error) { return tx.PlacedNodes(), nil })
	keyed := make(map[string]*wire.Node, len(nodes))
	for i := range nodes {
		keyed[nodes[i].UID] = &nodes[i]
	}
	return keyed, err
}

// Pool returns every node, in groups that are in order of their first MACs.
func (m *Manager) Pool(ctx context.Context) ([]wire.Group, error) {
	return store.Get(ctx, m.DB, func(tx *store.Tx) ([]wire.Group, error) { return tx.Groups(), nil })
}

// Wipes returns the records that the caller may see, of one node and one tenancy unless those are empty.
func (m *Manager) Wipes(ctx context.Context, caller Caller, page store.Page, node, tenancy string) ([]wire.Wipe, error) {
	return store.Get(ctx, m.DB, func(tx *store.Tx) ([]wire.Wipe, error) {
		// Records outlive nodes, so a MAC need not be one that is still listed.
		mac := nodeIdent(node)
		if found := tx.Node(mac); found != nil {
			mac = found.MAC
		}
		return tx.Wipes(page, mac, caller.tenantUID(), tenancy), nil
	})
}
