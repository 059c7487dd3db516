package awssim

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
)

const (
	allProtocols = "-1"
	// maxRules is the default quota for each direction of a group.
	maxRules = 60
)

// permission is what tells one rule of a group from another.
type permission struct {
	Egress   bool `json:",omitempty"`
	Protocol string
	From, To int
	// Peer is a CIDR block or a group's id.
	Peer string
}

type rule struct {
	permission
	Description string `json:",omitempty"`
}

func (p permission) fromGroup() bool { return strings.HasPrefix(p.Peer, "sg-") }

func (g *securityGroup) has(p permission) bool {
	return slices.ContainsFunc(g.Rules, func(r rule) bool { return r.permission == p })
}

func (c *call) ensureRule(g *securityGroup, p permission) {
	if !g.has(p) {
		g.Rules = append(g.Rules, rule{permission: p})
		c.groups.Put(g.ID, g)
	}
}

func changeRules(change func(c *call, g *securityGroup, given []rule) (object, *Error), egress bool) func(*call) (object, *Error) {
	return func(c *call) (object, *Error) {
		g, missing := c.group(c.get("GroupId"))
		given, malformed := c.givenRules(egress)
		if failure := cmp.Or(missing, malformed); failure != nil {
			return nil, failure
		}
		if len(given) == 0 {
			return nil, fail("MissingParameter", "The request must contain the parameter ipPermissions")
		}
		defer c.groups.Put(g.ID, g)
		return change(c, g, given)
	}
}

func (c *call) givenRules(egress bool) ([]rule, *Error) {
	var given []rule
	for _, member := range c.members("IpPermissions", ".IpProtocol") {
		p := permission{Egress: egress, Protocol: c.get(member + ".IpProtocol"), From: -1, To: -1}
		if p.Protocol != allProtocols {
			p.From, p.To = c.number(member+".FromPort"), c.number(member+".ToPort")
		}
		for _, peers := range [][2]string{{".IpRanges", ".CidrIp"}, {".Ipv6Ranges", ".CidrIpv6"}, {".Groups", ".GroupId"}} {
			for _, peer := range c.members(member+peers[0], peers[1]) {
				if p.Peer = c.get(peer + peers[1]); peers[0] != ".Groups" {
					block, err := netip.ParsePrefix(p.Peer)
					if err != nil || block.Addr().Is4() != (peers[0] == ".IpRanges") {
						return nil, fail("InvalidParameterValue", "CIDR block %s is malformed", p.Peer)
					}
					p.Peer = block.Masked().String()
				} else if !wellFormed(p.Peer, "sg") {
					return nil, fail("InvalidGroupId.Malformed", `Invalid id: %q (expecting "sg-...")`, p.Peer)
				}
				given = append(given, rule{permission: p, Description: c.get(peer + ".Description")})
			}
		}
	}
	return given, nil
}

// authorize adds all of the rules or none.
func authorize(c *call, g *securityGroup, given []rule) (object, *Error) {
	next := securityGroup{Rules: slices.Clone(g.Rules)}
	for _, r := range given {
		_, missing := c.group(r.Peer)
		switch {
		case r.fromGroup() && missing != nil && !c.usersOwn(r.Peer):
			return nil, missing
		case !spelledWith(r.Description, groupPunctuation):
			return nil, fail("InvalidParameterValue", "Invalid rule description. Valid descriptions are from the following set: a-zA-Z0-9%s", groupPunctuation)
		case g.has(r.permission):
			return nil, fail("InvalidPermission.Duplicate", `the specified rule "peer: %s, %s, from port: %d, to port: %d, ALLOW" already exists`, r.Peer, r.Protocol, r.From, r.To)
		case next.has(r.permission):
			return nil, fail("InvalidParameterValue", "The same permission must not appear multiple times")
		}
		next.Rules = append(next.Rules, r)
	}
	if len(slices.DeleteFunc(slices.Clone(next.Rules), func(r rule) bool { return r.Egress != given[0].Egress })) > maxRules {
		return nil, fail("RulesPerSecurityGroupLimitExceeded", "The maximum number of rules per security group has been reached.")
	}
	g.Rules = next.Rules
	return object{"return": true}, nil
}

// revoke removes all of the rules or none.
func revoke(_ *call, g *securityGroup, given []rule) (object, *Error) {
	left := slices.Clone(g.Rules)
	for _, unwanted := range given {
		if !g.has(unwanted.permission) {
			return nil, fail("InvalidPermission.NotFound", "The specified rule does not exist in this security group.")
		}
		left = slices.DeleteFunc(left, func(r rule) bool { return r.permission == unwanted.permission })
	}
	g.Rules = left
	return object{"return": true}, nil
}
