package awssim

import (
	"maps"
	"slices"
	"strings"
)

// describeTags lists the tags of security groups, by key.
func describeTags(c *call) (object, *Error) {
	filters, failure := c.filters("resource-type", "key")
	if failure != nil {
		return nil, failure
	}
	type row struct{ id, key, value string }
	var rows []row
	size, token := c.number("MaxResults"), c.get("NextToken")
	order := func(r row) string { return r.id + " " + r.key }
	for _, g := range c.groups.Find(term("region", c.region)) {
		if size > 0 && len(rows) > size {
			break
		}
		if c.unseen(g) || token > g.ID && !strings.HasPrefix(token, g.ID) {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(g.Tags)) {
			if r := (row{g.ID, key, g.Tags[key]}); order(r) > token && passesAll(filters, []string{term("resource-type", "security-group"), term("key", key)}) {
				rows = append(rows, r)
			}
		}
	}
	return ec2Page(c, "tagSet", rows, order, func(r row) object {
		return object{"resourceId": r.id, "resourceType": "security-group", "key": r.key, "value": r.value}
	})
}
