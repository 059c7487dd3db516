package awssim

import (
	"path"
	"slices"
	"strings"

	"github.com/billet/billet/internal/sandbox/standin"
)

const maxFilterValues = 200

func ec2Operations() operations {
	return operations{
		"CreateSecurityGroup": createGroup, "DeleteSecurityGroup": deleteGroup,
		"DescribeSecurityGroups":        describeGroups,
		"AuthorizeSecurityGroupIngress": changeRules(authorize, false), "AuthorizeSecurityGroupEgress": changeRules(authorize, true),
		"RevokeSecurityGroupIngress": changeRules(revoke, false), "RevokeSecurityGroupEgress": changeRules(revoke, true),
		"CreateVpcEndpoint": createEndpoint, "DescribeVpcEndpoints": describeEndpoints, "DeleteVpcEndpoints": deleteEndpoints,
		"ModifyVpcEndpoint": modifyEndpoint, "DescribeTags": describeTags,
		"CreateTags": changeTags(func(c *call, t *tags) *Error { return t.add(c.tags("Tag"), "InvalidParameterValue") }),
		"DeleteTags": changeTags(deleteTags),
	}
}

// term is the index entry of something that a filter with this name and value finds.
func term(name, value string) string { return name + "\x00" + value }

func wellFormed(id, prefix string) bool {
	digits, found := strings.CutPrefix(id, prefix+"-")
	return found && digits != "" && strings.Trim(digits, "0123456789abcdef") == ""
}

// filter holds terms, of which a thing must have one.
type filter []string

func (f filter) hasWildcard() bool {
	return slices.ContainsFunc(f, func(term string) bool { return strings.ContainsAny(term, "*?") })
}

func (f filter) passes(terms []string) bool {
	if !f.hasWildcard() {
		return slices.ContainsFunc(terms, func(term string) bool { return slices.Contains(f, term) })
	}
	// To EC2, slashes and brackets are ordinary characters.
	plain := strings.NewReplacer("/", "\x01", "[", "\x02")
	return slices.ContainsFunc(terms, func(term string) bool {
		return slices.ContainsFunc(f, func(pattern string) bool {
			matched, _ := path.Match(plain.Replace(pattern), plain.Replace(term))
			return matched
		})
	})
}

// filters reads a request's filters, which must be among those known or else about tags.
func (c *call) filters(known ...string) ([]filter, *Error) {
	var filters []filter
	values := 0
	for _, member := range c.members("Filter", ".Name") {
		name := c.get(member + ".Name")
		if !slices.Contains(known, name) && name != "tag-key" && !strings.HasPrefix(name, "tag:") {
			return nil, fail("InvalidParameterValue", "The filter '%s' is invalid", name)
		}
		terms := each(c.list(member+".Value"), func(value string) string { return term(name, value) })
		if values += len(terms); values > maxFilterValues {
			return nil, fail("FilterLimitExceeded", "The maximum number of filter values specified on a single call is %d", maxFilterValues)
		}
		filters = append(filters, terms)
	}
	return filters, nil
}

// search returns the region's rows that pass every filter. It starts from the narrowest that the index can serve.
func search[T any](c *call, table *standin.Table[T], terms func(*T) []string, filters ...filter) []*T {
	filters = append(slices.Clip(filters), filter{term("region", c.region)})
	narrowest := filters[len(filters)-1]
	for _, f := range filters {
		if !f.hasWildcard() && table.Count(f...) < table.Count(narrowest...) {
			narrowest = f
		}
	}
	return slices.DeleteFunc(table.Find(narrowest...), func(row *T) bool { return !passesAll(filters, terms(row)) })
}

func passesAll(filters []filter, terms []string) bool {
	return !slices.ContainsFunc(filters, func(f filter) bool { return !f.passes(terms) })
}

// ec2Page is page with EC2's parameters. With no size given, everything is returned.
func ec2Page[T any](c *call, set string, items []T, id func(T) string, describe func(T) object) (object, *Error) {
	size := c.number("MaxResults")
	if c.form.Has("MaxResults") && (size < 5 || size > 1000) {
		return nil, fail("InvalidParameterValue", "Value ( %d ) for parameter maxResults is invalid. Expecting a value from 5 to 1000.", size)
	}
	items, next := page(items, id, c.get("NextToken"), size)
	return object{set: each(items, describe), "nextToken": next}, nil
}

func (c *call) tagsAtCreation() (made tags, failure *Error) {
	failure = made.add(c.tags("TagSpecification.1.Tag"), "InvalidParameterValue")
	return made, failure
}

func changeTags(change func(*call, *tags) *Error) func(*call) (object, *Error) {
	return func(c *call) (object, *Error) {
		for _, id := range c.list("ResourceId") {
			if failure := c.changeTagsOf(id, change); failure != nil {
				return nil, failure
			}
		}
		return object{"return": true}, nil
	}
}

func (c *call) changeTagsOf(id string, change func(*call, *tags) *Error) *Error {
	if strings.HasPrefix(id, "vpce-") {
		e, failure := c.endpoint(id)
		if failure != nil {
			return failure
		}
		defer c.endpoints.Put(id, e)
		return change(c, &e.Tags)
	}
	g, failure := c.group(id)
	if failure != nil {
		return failure
	}
	defer c.groups.Put(id, g)
	return change(c, &g.Tags)
}

// deleteTags removes a tag whatever its value, unless a value is given. With no tags given, it removes all.
func deleteTags(c *call, t *tags) *Error {
	members := c.members("Tag", ".Key")
	if members == nil {
		clear(*t)
	}
	for _, member := range members {
		if key := c.get(member + ".Key"); !c.form.Has(member+".Value") || c.get(member+".Value") == (*t)[key] {
			delete(*t, key)
		}
	}
	return nil
}
