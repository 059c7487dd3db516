package awssim

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// groupPunctuation is what a group's name and descriptions may hold beside letters and digits.
const groupPunctuation = " ._-:/()#,@[]+=&;{}!$*"

type securityGroup struct {
	ID, Region, VPC, Name, Description string
	Created                            time.Time
	Tags                               tags
	Rules                              []rule
}

func (g *securityGroup) terms() []string {
	terms := append(g.Tags.terms(), term("region", g.Region), term("vpc-id", g.VPC), term("group-id", g.ID), term("group-name", g.Name))
	for _, r := range g.Rules {
		if r.fromGroup() && r.Egress {
			terms = append(terms, term("egress.ip-permission.group-id", r.Peer))
		} else if r.fromGroup() {
			terms = append(terms, term("ip-permission.group-id", r.Peer))
		}
	}
	return terms
}

func noSuchGroup(id string) *Error {
	return fail("InvalidGroup.NotFound", "The security group '%s' does not exist", id)
}

func (c *call) unseen(g *securityGroup) bool { return c.now.Sub(g.Created) < c.Delays.Listing }

func (c *call) group(id string) (*securityGroup, *Error) {
	g := c.groups.Get(id)
	if g == nil || g.Region != c.region || c.unseen(g) {
		return nil, noSuchGroup(id)
	}
	return g, nil
}

// usersOwn reports whether id passes as a group that the user has in their real account.
func (c *call) usersOwn(id string) bool {
	return !c.Strict && wellFormed(id, "sg") && !strings.HasPrefix(id, "sg-"+minted)
}

func createGroup(c *call) (object, *Error) {
	made, failure := c.tagsAtCreation()
	g := &securityGroup{Region: c.region, VPC: c.get("VpcId"), Name: c.get("GroupName"), Description: c.get("GroupDescription"), Created: c.now, Tags: made}
	switch {
	case failure != nil:
		return nil, failure
	case !wellFormed(g.VPC, "vpc"):
		return nil, fail("InvalidVpcID.NotFound", "The vpc ID '%s' does not exist", g.VPC)
	case strings.HasPrefix(g.Name, "sg-"):
		return nil, fail("InvalidParameterValue", "Value (%s) for parameter GroupName is invalid. Group names may not be in the format sg-*.", g.Name)
	case g.Name == "" || g.Description == "" || max(len(g.Name), len(g.Description)) > 255 || !spelledWith(g.Name+g.Description, groupPunctuation):
		return nil, fail("InvalidParameterValue", "Valid names and descriptions are non-empty strings less than 256 characters from the following set: a-zA-Z0-9%s", groupPunctuation)
	case slices.ContainsFunc(c.groups.Find(term("group-name", g.Name)), func(other *securityGroup) bool { return other.VPC == g.VPC && other.Region == g.Region }):
		return nil, fail("InvalidGroup.Duplicate", "The security group '%s' already exists for VPC '%s'", g.Name, g.VPC)
	}
	g.ID = c.ec2ID("sg")
	c.ensureRule(g, permission{Egress: true, Protocol: allProtocols, From: -1, To: -1, Peer: "0.0.0.0/0"})
	return object{"return": true, "groupId": g.ID, "tagSet": g.Tags.describe("key", "value")}, nil
}

func deleteGroup(c *call) (object, *Error) {
	g, failure := c.group(c.get("GroupId"))
	if failure != nil {
		return nil, failure
	}
	referrers := c.groups.Find(term("ip-permission.group-id", g.ID), term("egress.ip-permission.group-id", g.ID))
	users := c.clusters.Find(term("group", g.ID))
	if slices.ContainsFunc(referrers, func(other *securityGroup) bool { return other != g }) ||
		slices.ContainsFunc(users, func(user *cluster) bool { return !user.over(c.now.Add(-c.Delays.Interfaces)) }) {
		return nil, fail("DependencyViolation", "resource %s has a dependent object", g.ID)
	}
	c.groups.Delete(g.ID)
	return object{"return": true, "groupId": g.ID}, nil
}

// findGroups returns the groups that pass the request's filters and, if any ids are given, are among them.
func (c *call) findGroups(ids []string) ([]*securityGroup, *Error) {
	filters, failure := c.filters("vpc-id", "group-id", "group-name", "ip-permission.group-id", "egress.ip-permission.group-id")
	var outside []*securityGroup
	for _, id := range ids {
		if _, missing := c.group(id); c.usersOwn(id) {
			outside = append(outside, &securityGroup{ID: id, Name: "existing-" + id, Description: "taken to exist by the sandbox"})
		} else {
			failure = cmp.Or(failure, missing)
		}
	}
	if len(ids) > 0 {
		filters = append(filters, each(ids, func(id string) string { return term("group-id", id) }))
	}
	if failure != nil {
		return nil, failure
	}
	return append(slices.DeleteFunc(search(c, c.groups, (*securityGroup).terms, filters...), c.unseen), outside...), nil
}

func describeGroups(c *call) (object, *Error) {
	ids := c.list("GroupId")
	if len(ids) > 0 && c.form.Has("MaxResults") {
		return nil, fail("InvalidParameterCombination", "The parameter securityGroupIdSet cannot be used with the parameter maxResults")
	}
	found, failure := c.findGroups(ids)
	if failure != nil {
		return nil, failure
	}
	return ec2Page(c, "securityGroupInfo", found, func(g *securityGroup) string { return g.ID }, (*securityGroup).describe)
}

func (g *securityGroup) describe() object {
	return object{
		"groupId": g.ID, "groupName": g.Name, "groupDescription": g.Description, "vpcId": optional(g.VPC), "ownerId": Account,
		"tagSet": g.Tags.describe("key", "value"), "ipPermissions": g.permissions(false), "ipPermissionsEgress": g.permissions(true),
	}
}

// permissions lists the rules as EC2 does, with those for the same ports merged.
func (g *securityGroup) permissions(egress bool) (merged []object) {
	byPorts := map[permission]object{}
	for _, r := range g.Rules {
		if r.Egress != egress {
			continue
		}
		ports := permission{Protocol: r.Protocol, From: r.From, To: r.To}
		if byPorts[ports] == nil {
			byPorts[ports] = object{"ipProtocol": r.Protocol}
			if r.Protocol != allProtocols {
				byPorts[ports]["fromPort"], byPorts[ports]["toPort"] = r.From, r.To
			}
			merged = append(merged, byPorts[ports])
		}
		list, peer := "ipRanges", object{"cidrIp": r.Peer}
		if r.fromGroup() {
			list, peer = "groups", object{"groupId": r.Peer, "userId": Account}
		} else if strings.Contains(r.Peer, ":") {
			list, peer = "ipv6Ranges", object{"cidrIpv6": r.Peer}
		}
		peer["description"] = optional(r.Description)
		peers, _ := byPorts[ports][list].([]object)
		byPorts[ports][list] = append(peers, peer)
	}
	return merged
}
