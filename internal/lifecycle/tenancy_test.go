package lifecycle

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/tenancy/client"
	"github.com/billet/billet/internal/tenancy/wire"
)

func tenancy(name, tenant string) resource {
	return newResource("Tenancy", name, object{
		"tenant": tenant, "user": "root", "nodes": []object{{"shape": "BareMetal", "count": 2}},
		"pub_key": "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBcKGyh3WLyChULQZjboPiWxCYZJlGrlmYcNj9nP468H test",
	})
}

func tenancies(t *testing.T) *subject {
	nodes := oneOf("nodes",
		[]object{{"shape": "BareMetal", "count": 1}}, []object{{"shape": "BareMetal", "count": 3}},
		[]object{{"shape": "BareMetal", "count": 2}, {"shape": "GPU", "count": 1}}, []object{{"shape": "HighMem", "count": 4}})
	description := oneOf("description", "A lab", `<b>"Lab"</b>; --`)
	return &subject{
		kind: "Tenancy", folder: t.TempDir(), exists: tenancyExists, check: checkLeases, writes: [3]int{2, 1, 1},
		grow:       func(s *scenario) { s.resources[0].Spec["nodes"] = []object{{"shape": "BareMetal", "count": 5}} },
		neighbours: func(*scenario) []resource { return []resource{tenancy("lab2", "acme")} },
		inventory: func(s *scenario) []string {
			neighbour, _ := json.Marshal(ask[wire.Tenancy](s, client.To(wire.GetTenancy, "lab2")))
			return append(s.services.Tenancy.Inventory(), string(neighbour))
		},
		draw: func(s *scenario) []resource {
			r := tenancy("lab", pick(s, "acme", "newcomer"))
			vary(s, r.Spec, nodes, description)
			return []resource{r}
		},
		edit: func(s *scenario) {
			if vary(s, s.resources[0].Spec, nodes, nodes, description); s.oneIn(4) {
				s.resources[0].Spec["user"] = fmt.Sprint("user", s.versions)
				s.replaces()
			}
		},
	}
}

func ask[T any](s *scenario, request client.Request) T {
	data, err := client.Call[T](s.Context(), client.New(s.services.Access(), nil), request)
	require.NoError(s, err)
	return data
}

func tenancyExists(s *scenario) []string {
	spec := s.resources[0].Spec
	lines := []string{fmt.Sprint("tenancy lab of ", spec["tenant"])}
	for _, nodes := range spec["nodes"].([]object) {
		lines = append(lines, slices.Repeat([]string{fmt.Sprint("node ", nodes["shape"], " in lab")}, nodes["count"].(int))...)
	}
	return lines
}

// checkLeases holds that the tenancy was made and resized no more often than asked.
func checkLeases(s *scenario) {
	done := map[string]int{}
	for _, entry := range ask[[]wire.Entry](s, client.To(wire.ListAudit)) {
		done[entry.Action+" "+entry.Subject]++
	}
	s.launched(done["tenancy.create lab"])
	require.LessOrEqual(s, done["tenancy.resize lab"], s.versions-s.launches, "resizes")
}
