package lease

import (
	"fmt"
	"strings"

	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/site"
	"github.com/billet/billet/internal/tenancy/wire"
)

// convert maps a list. The result is never nil, so that it is never null in a reply.
func convert[From, To any](list []From, each func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = each(item)
	}
	return converted
}

func neverNull[T any](list []T) []T { return append([]T{}, list...) }

// set stores a value, if one was given, and reports whether that changed anything.
func set[T comparable](field, value *T) bool {
	if value == nil || *field == *value {
		return false
	}
	*field = *value
	return true
}

// brief lists names in a message, or the first of very many.
func brief(names []string) string {
	const most = 20
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func macs(nodes []store.Node) []string {
	return convert(nodes, func(n store.Node) string { return n.MAC })
}

// nodeIdent spells a MAC as the database does, and leaves a UID as it is.
func nodeIdent(text string) string {
	if mac, err := site.CanonicalMAC(text); err == nil {
		return mac
	}
	return text
}

// part separates a tenancy's nodes that stay from those that are leaving.
func part(members []store.Node) (staying, leaving []store.Node) {
	for _, node := range members {
		if node.State == wire.NodeLeaving {
			leaving = append(leaving, node)
		} else {
			staying = append(staying, node)
		}
	}
	return staying, leaving
}

// countShapes counts the nodes that stay.
func countShapes(members []store.Node) map[string]int {
	counts := map[string]int{}
	for _, node := range members {
		if node.State != wire.NodeLeaving {
			counts[node.Shape]++
		}
	}
	return counts
}
