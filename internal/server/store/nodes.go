package store

import (
	"database/sql"

	"github.com/billet/billet/internal/tenancy/wire"
)

// Node is a bare-metal machine.
type Node struct {
	MAC, UID, Shape string
	State, Reason   string
	// Enrolled is an administrator's consent to its being wiped.
	Enrolled bool
	// TenancyUID and Index are set while it is leased or leaving.
	TenancyUID string
	Index      int
	// Job is the one job that may wipe it, if there is any.
	Job string
	// Last is the lease whose data may still be on it.
	Last Lease
}

// Lease names who had a node. It outlives them both.
type Lease struct{ TenantUID, Tenant, Tenancy string }

func (tx *Tx) nodes(rest string, args ...any) []Node {
	return all(tx, func(n *Node) []any {
		return []any{&n.MAC, &n.UID, &n.Shape, &n.State, &n.Reason, &n.Enrolled, &n.TenancyUID, &n.Index, &n.Job,
			&n.Last.TenantUID, &n.Last.Tenant, &n.Last.Tenancy}
	}, `SELECT mac, uid, shape, state, reason, enrolled, COALESCE(tenancy, ''), place, job,
		last_tenant_uid, last_tenant, last_tenancy FROM nodes `+rest, args...)
}

// Nodes returns every node.
func (tx *Tx) Nodes() []Node { return tx.nodes("") }

// Node returns the node with this MAC or UID, or nil.
func (tx *Tx) Node(ident string) *Node { return first(tx.nodes("WHERE mac = $1 OR uid = $1", ident)) }

// NodesIn returns the nodes that are in a state.
func (tx *Tx) NodesIn(state string) []Node {
	return tx.nodes("WHERE state = $1 ORDER BY shape, mac", state)
}

// FreeNodes returns at most count of the Available nodes of a shape.
func (tx *Tx) FreeNodes(shape string, count int) []Node {
	return tx.nodes("WHERE state = 'available' AND shape = $1 ORDER BY mac LIMIT $2", shape, count)
}

// Members returns a tenancy's nodes in order of index.
func (tx *Tx) Members(tenancy string) []Node {
	return tx.nodes("WHERE tenancy = $1 ORDER BY place", tenancy)
}

// AllMembers is Members, by UID, for the tenancies of one tenant, or of all if that is empty.
// It reads only what is shown of a node.
func (tx *Tx) AllMembers(tenant string) map[string][]Node {
	rest, args := "IS NOT NULL", []any{}
	if tenant != "" {
		rest, args = "IN (SELECT uid FROM tenancies WHERE tenant = $1)", []any{tenant}
	}
	members := map[string][]Node{}
	tx.each(func(rows *sql.Rows) error {
		var n Node
		err := rows.Scan(&n.MAC, &n.Shape, &n.State, &n.TenancyUID, &n.Index)
		members[n.TenancyUID] = append(members[n.TenancyUID], n)
		return err
	}, "SELECT mac, shape, state, tenancy, place FROM nodes WHERE tenancy "+rest+" ORDER BY tenancy, place", args...)
	return members
}

// AddNode stores a machine that has just been listed.
func (tx *Tx) AddNode(n *Node) {
	tx.exec("INSERT INTO nodes VALUES ($1, $2, $3, $4, $5, 0, NULL, 0, '', '', '', '')", n.MAC, n.UID, n.Shape, n.State, n.Reason)
}

// SaveNode stores the fields that can change.
func (tx *Tx) SaveNode(n *Node) {
	tx.exec(`UPDATE nodes SET shape = $2, state = $3, reason = $4, enrolled = $5, tenancy = NULLIF($6, ''), place = $7,
		job = $8, last_tenant_uid = $9, last_tenant = $10, last_tenancy = $11 WHERE mac = $1`,
		n.MAC, n.Shape, n.State, n.Reason, n.Enrolled, n.TenancyUID, n.Index, n.Job, n.Last.TenantUID, n.Last.Tenant, n.Last.Tenancy)
}

// DeleteNode forgets a machine.
func (tx *Tx) DeleteNode(mac string) { tx.exec("DELETE FROM nodes WHERE mac = $1", mac) }

// CountNodes counts the nodes by shape and then state.
func (tx *Tx) CountNodes() map[string]map[string]int {
	counts := map[string]map[string]int{}
	tx.each(func(rows *sql.Rows) error {
		var shape, state string
		var count int
		err := rows.Scan(&shape, &state, &count)
		if counts[shape] == nil {
			counts[shape] = map[string]int{}
		}
		counts[shape][state] = count
		return err
	}, "SELECT shape, state, COUNT(*) FROM nodes GROUP BY state, shape")
	return counts
}

// CountWiping counts the nodes of a shape that are being wiped.
func (tx *Tx) CountWiping(shape string) int {
	return value[int](tx, "SELECT COUNT(*) FROM nodes WHERE state = 'wiping' AND shape = $1", shape)
}

func (tx *Tx) placed(rest string, args ...any) []wire.Node {
	return all(tx, func(n *wire.Node) []any { return []any{&n.UID, &n.MAC, &n.Shape, &n.State, &n.Reason, &n.Tenancy} },
		`SELECT n.uid, mac, shape, state, n.reason,
		COALESCE(t.name, CASE state WHEN 'available' THEN '`+wire.Available+`' ELSE '`+wire.Quarantine+`' END)
		FROM nodes n LEFT JOIN tenancies t ON t.uid = tenancy `+rest, args...)
}

// PlacedNodes returns every node with the name of its tenancy, in order of MAC.
func (tx *Tx) PlacedNodes() []wire.Node { return tx.placed("ORDER BY mac") }

// PlacedNode is PlacedNodes for the node with this MAC or UID. It is nil if there is none.
func (tx *Tx) PlacedNode(ident string) *wire.Node {
	return first(tx.placed("WHERE mac = $1 OR n.uid = $1", ident))
}
