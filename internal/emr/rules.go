package emr

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/emr/mapping"
	"github.com/billet/billet/internal/engine"
)

const (
	anyProtocol = "-1"
	anyIPv4     = "0.0.0.0/0"
	anyIPv6     = "::/0"
	lastPort    = 65535
	// servicePort is where the master reports to EMR from a private subnet.
	servicePort = 9443
	// ruleMark describes each rule that we add, so that ours can be told even if the record is lost.
	ruleMark = "Managed by billet"
)

// rule is one permission for one peer: a CIDR block, a security group or a prefix list.
type rule struct {
	egress   bool
	protocol string
	from, to int32
	peer     string
}

func (r rule) String() string {
	ports := "all traffic"
	if r.protocol != anyProtocol {
		ports = fmt.Sprintf("%s %d-%d", r.protocol, r.from, r.to)
	}
	if r.egress {
		return ports + " to " + r.peer
	}
	return ports + " from " + r.peer
}

// rulesOf gives each rule of a group with its description.
func rulesOf(g *types.SecurityGroup) map[rule]string {
	rules := map[rule]string{}
	for i, permissions := range [][]types.IpPermission{g.IpPermissions, g.IpPermissionsEgress} {
		for _, permission := range permissions {
			r := rule{egress: i == 1, protocol: aws.ToString(permission.IpProtocol)}
			if r.protocol != anyProtocol {
				r.from, r.to = aws.ToInt32(permission.FromPort), aws.ToInt32(permission.ToPort)
			}
			add := func(peer, description *string) {
				r.peer = aws.ToString(peer)
				rules[r] = max(rules[r], aws.ToString(description))
			}
			for _, peer := range permission.IpRanges {
				add(peer.CidrIp, peer.Description)
			}
			for _, peer := range permission.Ipv6Ranges {
				add(peer.CidrIpv6, peer.Description)
			}
			for _, peer := range permission.UserIdGroupPairs {
				add(peer.GroupId, peer.Description)
			}
		}
	}
	return rules
}

// permissions gives the rules of one direction as EC2 takes them.
func permissions(rules []rule, egress bool, description string) (list []types.IpPermission) {
	for _, r := range rules {
		if r.egress != egress {
			continue
		}
		permission, text := types.IpPermission{IpProtocol: &r.protocol}, mapping.Optional(description)
		if r.protocol != anyProtocol {
			permission.FromPort, permission.ToPort = &r.from, &r.to
		}
		switch {
		case isGroupID(r.peer):
			permission.UserIdGroupPairs = []types.UserIdGroupPair{{GroupId: &r.peer, Description: text}}
		case strings.Contains(r.peer, ":"):
			permission.Ipv6Ranges = []types.Ipv6Range{{CidrIpv6: &r.peer, Description: text}}
		default:
			permission.IpRanges = []types.IpRange{{CidrIp: &r.peer, Description: text}}
		}
		list = append(list, permission)
	}
	return list
}

// canonicalCIDRs clears the host bits, as EC2 does.
func canonicalCIDRs(blocks []string) (canonical []string) {
	for _, block := range blocks {
		if prefix, err := netip.ParsePrefix(block); err == nil {
			canonical = append(canonical, prefix.Masked().String())
		}
	}
	return canonical
}

// admitting is the rule by which the group admits a peer.
func (g groupPart) admitting(peer string) rule {
	if g.isServiceAccess() {
		return rule{protocol: "tcp", from: servicePort, to: servicePort, peer: peer}
	}
	return rule{protocol: "tcp", to: lastPort, peer: peer}
}

// allowedPath is the parameter that lists such a peer.
func (g groupPart) allowedPath(peer string) string {
	if isGroupID(peer) {
		return g.key() + "_allowed_security_groups"
	}
	return g.key() + "_allowed_cidr_blocks"
}

func defaultEgress() []rule {
	return []rule{{egress: true, protocol: anyProtocol, peer: anyIPv4}, {egress: true, protocol: anyProtocol, peer: anyIPv6}}
}

func (p *planner) wantedRules(g *group) []rule {
	rules, peers := defaultEgress(), g.peers
	if g.admitsClients() {
		rules = []rule{{egress: true, protocol: "tcp", to: lastPort, peer: anyIPv4}}
	}
	if g.isServiceAccess() {
		peers = p.groups[managedMaster].ids
	}
	for _, peer := range peers {
		rules = append(rules, g.admitting(peer))
	}
	return rules
}

// diffRules leaves alone whatever EMR or other people added.
func (p *planner) diffRules(g *group, live *types.SecurityGroup, launching bool) (add, remove []rule) {
	have, want := rulesOf(live), p.wantedRules(g)
	// The default egress goes before ours comes, so a group with none of ours has not been set up.
	setUp := slices.ContainsFunc(want, func(r rule) bool { return r.egress && have[r] != "" })
	for r, description := range have {
		isDefault := launching && !setUp && description == "" && slices.Contains(defaultEgress(), r)
		wasOurs := r == g.admitting(r.peer) && (description == ruleMark || p.stored != nil && slices.Contains(p.stored.Rules[g.key()], r.peer))
		if isDefault || wasOurs && !slices.Contains(want, r) {
			remove = append(remove, r)
		}
	}
	slices.SortFunc(remove, func(a, b rule) int { return strings.Compare(a.String(), b.String()) })
	for _, r := range want {
		if _, has := have[r]; !has || slices.Contains(remove, r) {
			add = append(add, r)
		}
	}
	return add, remove
}

func (p *planner) planRules(g *group, launching bool, made, masterMade *engine.Step) {
	if !g.isServiceAccess() {
		masterMade = nil
	}
	if g.live != nil {
		add, remove := p.diffRules(g, g.live, launching)
		if add == nil && remove == nil && masterMade == nil {
			return
		}
		for _, r := range remove {
			path, value := g.showRule(r)
			p.change(path, value, nil)
		}
		for _, r := range add {
			path, value := g.showRule(r)
			p.change(path, nil, value)
		}
	}
	p.eager("set the rules of "+g.String(), func(ctx context.Context) error {
		live, err := p.readGroup(ctx, g.name)
		if live == nil {
			return p.madeByTwin(g.String(), false, nil, err)
		}
		add, remove := p.diffRules(g, live, launching)
		if err = p.revoke(ctx, live.GroupId, remove); err == nil {
			err = p.authorize(ctx, live.GroupId, add)
		}
		if ruleRace(err) {
			return fmt.Errorf("a rule has just changed, and %w: %w", errUnseen, err)
		}
		return err
	}, made, masterMade)
}

func (g *group) showRule(r rule) (path, value string) {
	if g.admitsClients() && !r.egress {
		return g.allowedPath(r.peer), r.peer
	}
	return g.String() + " rule", r.String()
}

// ruleRace reports that the rules were not as read. The whole call then had no effect.
func ruleRace(err error) bool {
	return cloud.Is(err, "InvalidPermission.Duplicate", "InvalidPermission.NotFound")
}

func (p *planner) authorize(ctx context.Context, id *string, rules []rule) (err error) {
	if list := permissions(rules, true, ruleMark); list != nil {
		_, err = p.aws.EC2.AuthorizeSecurityGroupEgress(ctx, &ec2.AuthorizeSecurityGroupEgressInput{GroupId: id, IpPermissions: list})
	}
	if list := permissions(rules, false, ruleMark); list != nil && err == nil {
		_, err = p.aws.EC2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: id, IpPermissions: list})
	}
	return err
}

func (p *planner) revoke(ctx context.Context, id *string, rules []rule) (err error) {
	if list := permissions(rules, true, ""); list != nil {
		_, err = p.aws.EC2.RevokeSecurityGroupEgress(ctx, &ec2.RevokeSecurityGroupEgressInput{GroupId: id, IpPermissions: list})
	}
	if list := permissions(rules, false, ""); list != nil && err == nil {
		_, err = p.aws.EC2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: id, IpPermissions: list})
	}
	return err
}
