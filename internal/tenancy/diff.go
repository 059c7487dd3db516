package tenancy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/tenancy/spec"
	"github.com/billet/billet/internal/tenancy/wire"
)

// diff compares a tenancy with its spec.
func diff(current, want *v1.TenancySpec) (changes []engine.Change) {
	compare := func(path string, from, to any, effect engine.Effect, note string) {
		if from != to {
			changes = append(changes, engine.Change{Path: path, From: from, To: to, Effect: effect, Note: note})
		}
	}
	compare("tenant", current.Tenant, want.Tenant, engine.Refused, "the name is taken by a tenancy of "+current.Tenant)
	compare("user", current.User, want.User, engine.Replaces, "")
	compare("pub_key", spec.BareKey(current.PubKey), spec.BareKey(want.PubKey), engine.Replaces, "")
	if want.Description.Given {
		compare("description", current.Description.Value, want.Description.Value, engine.InPlace, "")
	}
	if want.Protected.Given {
		compare("protected", current.Protected.Value, want.Protected.Value, engine.InPlace, "")
	}
	from, to := current.Counts(), want.Counts()
	shapes := maps.Clone(from)
	maps.Copy(shapes, to)
	for _, shape := range slices.Sorted(maps.Keys(shapes)) {
		effect := engine.InPlace
		if to[shape] < from[shape] {
			effect = engine.Disruptive
		}
		compare(fmt.Sprintf("nodes[%s].count", shape), from[shape], to[shape], effect, "")
	}
	return changes
}

// sameVMs reports whether the VMs that a spec lists, if any, are the tenancy's.
func sameVMs(live *wire.Tenancy, want *v1.TenancySpec) bool {
	return !slices.ContainsFunc(want.VMs, func(vm v1.TenancyVM) bool { return !slices.Contains(live.VMs, wire.VM(vm)) })
}

func macs(nodes []wire.Member) []string {
	all := make([]string, len(nodes))
	for i, node := range nodes {
		all[i] = node.MAC
	}
	return all
}

func wiped(nodes []wire.Member) string {
	counts := map[string]int{}
	for _, node := range nodes {
		counts[node.Shape]++
	}
	return fmt.Sprintf("the nodes that will be wiped (%s): %s", spec.DescribeCounts(counts), strings.Join(macs(nodes), ", "))
}

// losses says what goes with a tenancy.
func losses(live *wire.Tenancy) []string {
	return []string{"its five VMs with their disks, and so all home directories and Slurm's queue", wiped(live.Nodes)}
}
