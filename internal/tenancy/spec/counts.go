package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// DescribeCounts gives the number of nodes of each shape, as "4 BareMetal, 2 GPU".
func DescribeCounts(counts map[string]int) string {
	var parts []string
	for _, shape := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[shape], " ", shape))
	}
	return strings.Join(parts, ", ")
}
