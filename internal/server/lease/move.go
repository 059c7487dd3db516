package lease

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/wire"
)

// move is the nodes that must join and leave a tenancy to give it the counts it wants.
type move struct {
	members          []store.Node
	joining, leaving []store.Node
	shortages        []wire.Shortage
}

// planMove only reads.
func planMove(tx *store.Tx, members []store.Node, want map[string]int) *move {
	mv := &move{members: members, leaving: surplus(members, want)}
	have := countShapes(members)
	for _, shape := range slices.Sorted(maps.Keys(want)) {
		if needed := want[shape] - have[shape]; needed > 0 {
			free := tx.FreeNodes(shape, needed)
			if len(free) < needed {
				mv.shortages = append(mv.shortages, wire.Shortage{Shape: shape, Needed: needed, Free: len(free), Cleaning: tx.CountWiping(shape)})
			}
			mv.joining = append(mv.joining, free...)
		}
	}
	return mv
}

// surplus returns the nodes beyond the wanted counts, which are those with the highest indexes.
func surplus(members []store.Node, want map[string]int) (extra []store.Node) {
	staying, _ := part(members)
	seen := map[string]int{}
	for _, node := range staying {
		if seen[node.Shape]++; seen[node.Shape] > want[node.Shape] {
			extra = append(extra, node)
		}
	}
	return extra
}

func (mv *move) empty() bool { return len(mv.joining)+len(mv.leaving)+len(mv.shortages) == 0 }

// approve refuses a move that lacks nodes, or consent. The nodes that are named are those that leave.
func (mv *move) approve(approval wire.Approval) error {
	if len(mv.shortages) > 0 {
		failure := conflict("%s", strings.Join(convert(mv.shortages, wire.Shortage.String), "; "))
		failure.Shortages = mv.shortages
		return failure
	}
	if len(mv.leaving) == 0 {
		return nil
	}
	named := map[string]bool{}
	for _, mac := range approval.Wipe {
		named[nodeIdent(mac)] = true
	}
	staying, _ := part(mv.members)
	chosen := slices.DeleteFunc(staying, func(n store.Node) bool { return !named[n.MAC] })
	if len(chosen) != len(named) || !maps.Equal(countShapes(chosen), countShapes(mv.leaving)) {
		failure := conflict(`this shrinks the tenancy and wipes the nodes that leave, so "wipe" must name exactly those: %s, `+
			"or as many of its other nodes of the same shapes", brief(macs(mv.leaving)))
		failure.Wipe = macs(mv.leaving)
		return failure
	}
	mv.leaving = chosen
	return nil
}

// numbered returns the joining nodes, each with the lowest index that is free.
func (mv *move) numbered() []store.Node {
	taken := map[int]bool{}
	for _, node := range mv.members {
		taken[node.Index] = true
	}
	index := 0
	return convert(mv.joining, func(node store.Node) store.Node {
		for index++; taken[index]; {
			index++
		}
		node.Index = index
		return node
	})
}

// outcome returns the nodes that the tenancy will have.
func (mv *move) outcome() []store.Node {
	leaving := map[string]bool{}
	for _, node := range mv.leaving {
		leaving[node.MAC] = true
	}
	staying, _ := part(mv.members)
	return append(slices.DeleteFunc(staying, func(n store.Node) bool { return leaving[n.MAC] }), mv.numbered()...)
}

// carryOut reserves and marks the nodes, and has a job see to the rest. The caller saves t.
func (m *Manager) carryOut(tx *store.Tx, t *store.Tenancy, mv *move) {
	for _, node := range mv.numbered() {
		node.State, node.TenancyUID = wire.NodeLeased, t.UID
		tx.SaveNode(&node)
	}
	for _, node := range mv.leaving {
		node.State = wire.NodeLeaving
		tx.SaveNode(&node)
	}
	t.Unbuilt = t.Unbuilt || len(mv.joining) > 0
	m.setToWork(tx, t, wire.Provisioning)
}

// String is for the audit log, and so names every node.
func (mv *move) String() string {
	var parts []string
	if len(mv.joining) > 0 {
		parts = append(parts, fmt.Sprint("joining: ", strings.Join(macs(mv.joining), " ")))
	}
	if len(mv.leaving) > 0 {
		parts = append(parts, fmt.Sprint("leaving: ", strings.Join(macs(mv.leaving), " ")))
	}
	return strings.Join(parts, "; ")
}

// resize changes the nodes of a tenancy that exists. The caller saves t.
func (m *Manager) resize(tx *store.Tx, caller Caller, t *store.Tenancy, mv *move, approval wire.Approval) error {
	if mv.empty() {
		return nil
	}
	if err := mv.approve(approval); err != nil {
		return err
	}
	if err := m.admitGrowth(t, mv); err != nil {
		return err
	}
	t.Revision++
	m.carryOut(tx, t, mv)
	tx.Audit(caller.String(), "tenancy.resize", t.Name, mv.String())
	return nil
}
