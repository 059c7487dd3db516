package store

import (
	"database/sql"
	"slices"
	"strings"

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

// leasedTo selects the nodes of the tenant with this UID, or of all if that is empty.
func leasedTo(tenant string) (rest string, args []any) {
	if tenant == "" {
		return "WHERE tenancy IS NOT NULL", nil
	}
	return "WHERE tenancy IN (SELECT uid FROM tenancies WHERE tenant = $1)", []any{tenant}
}

// AllMembers is Members, by UID, for the tenancies of one tenant, or of all if that is empty.
// It reads only what is shown of a node.
func (tx *Tx) AllMembers(tenant string) map[string][]Node {
	rest, args := leasedTo(tenant)
	members := map[string][]Node{}
	tx.each(func(rows *sql.Rows) error {
		var n Node
		err := rows.Scan(&n.MAC, &n.Shape, &n.State, &n.TenancyUID, &n.Index)
		members[n.TenancyUID] = append(members[n.TenancyUID], n)
		return err
	}, "SELECT mac, shape, state, tenancy, place FROM nodes "+rest+" ORDER BY tenancy, place", args...)
	return members
}

// CountMembers counts those of AllMembers that stay, by tenancy and then shape.
func (tx *Tx) CountMembers(tenant string) map[string]map[string]int {
	rest, args := leasedTo(tenant)
	return tx.tally("SELECT tenancy, shape, COUNT(*) FROM nodes "+rest+" AND state <> 'leaving' GROUP BY tenancy, shape", args...)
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
	return tx.tally("SELECT shape, state, COUNT(*) FROM nodes GROUP BY state, shape")
}

// tally reads rows of two keys and a count.
func (tx *Tx) tally(query string, args ...any) map[string]map[string]int {
	counts := map[string]map[string]int{}
	tx.each(func(rows *sql.Rows) error {
		var outer, inner string
		var count int
		err := rows.Scan(&outer, &inner, &count)
		if counts[outer] == nil {
			counts[outer] = map[string]int{}
		}
		counts[outer][inner] = count
		return err
	}, query, args...)
	return counts
}

// CountWiping counts the nodes of a shape that are being wiped.
func (tx *Tx) CountWiping(shape string) int {
	return value[int](tx, "SELECT COUNT(*) FROM nodes WHERE state = 'wiping' AND shape = $1", shape)
}

// place is where a node is said to be, given its tenancy t.
const place = `COALESCE(t.name, CASE state WHEN 'available' THEN '` + wire.Available + `' ELSE '` + wire.Quarantine + `' END)`

// Groups returns every node, in order of MAC within its group, and the groups in order of their first MACs.
func (tx *Tx) Groups() []wire.Group {
	groups := []wire.Group{}
	tx.each(func(rows *sql.Rows) error {
		var group wire.Group
		var macs string
		err := rows.Scan(&group.Tenancy, &group.State, &group.Shape, &group.Reason, &macs)
		group.MACs = slices.Sorted(strings.SplitSeq(macs, " "))
		groups = append(groups, group)
		return err
	}, `SELECT `+place+`, state, shape, n.reason, macs FROM (
		SELECT tenancy, state, shape, reason, string_agg(mac, ' ') AS macs FROM nodes GROUP BY tenancy, state, shape, reason
		) n LEFT JOIN tenancies t ON t.uid = tenancy`)
	slices.SortFunc(groups, func(a, b wire.Group) int { return strings.Compare(a.MACs[0], b.MACs[0]) })
	return groups
}

func (tx *Tx) placed(rest string, args ...any) []wire.Node {
	return all(tx, func(n *wire.Node) []any { return []any{&n.UID, &n.MAC, &n.Shape, &n.State, &n.Reason, &n.Tenancy} },
		"SELECT n.uid, mac, shape, state, n.reason, "+place+" FROM nodes n LEFT JOIN tenancies t ON t.uid = tenancy "+rest, args...)
}

// PlacedNodes returns every node with the name of its tenancy.
func (tx *Tx) PlacedNodes() []wire.Node { return tx.placed("") }

// PlacedNode is PlacedNodes for the node with this MAC or UID. It is nil if there is none.
func (tx *Tx) PlacedNode(ident string) *wire.Node {
	return first(tx.placed("WHERE mac = $1 OR n.uid = $1", ident))
}
