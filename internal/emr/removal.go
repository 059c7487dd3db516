package emr

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/engine"
)

// This file deletes roles and security groups, for destroy and for a spec that no longer makes them.

const (
	// interfaceLinger is how long network interfaces may outlast their cluster.
	interfaceLinger = 15 * time.Minute
	// listingLag is how long a new security group or DNS record may be missing from listings.
	listingLag = 5 * time.Second
)

func (p *planner) planRoleRemoval(r *role, after ...*engine.Step) {
	ours := r.live != nil && p.owns(r.tags)
	profileIsOurs := r.forNodes && p.profile != nil && p.owns(p.profile.tags)
	if profileIsOurs {
		p.deletes(profilePart(r.name))
	}
	if ours {
		p.deletes(r.String())
		others := slices.DeleteFunc(slices.Clone(r.attached), func(arn string) bool {
			return arn == p.account.PolicyARN(r.policy) || arn == p.account.PolicyARN(ssmPolicy) && p.stored.Has(ssmAccess)
		})
		if len(others) > 0 {
			p.Note("%s has policies that others attached, which will be detached: %s", r, strings.Join(others, ", "))
		}
		if len(r.inline) > 0 {
			p.Losses = append(p.Losses, fmt.Sprintf("the inline policies that others put on %s: %s", r, strings.Join(r.inline, ", ")))
		}
	}
	// One that the record lists may be too new to have been seen.
	if r.doomed = ours || profileIsOurs || r.live == nil && p.stored.Has(r.flag); r.doomed {
		p.step("delete "+r.String(), catchingUp(func(ctx context.Context) error { return p.deleteRole(ctx, r) }, func(err error) bool {
			return cloud.Is(err, "DeleteConflict")
		}), after...)
	}
}

// deleteRole deletes the role if it is ours, with all that would keep IAM from doing so.
func (p *planner) deleteRole(ctx context.Context, planned *role) error {
	if planned.forNodes {
		if err := p.deleteProfile(ctx, planned.name); err != nil {
			return err
		}
	}
	r := &role{name: planned.name}
	if err := p.aws.readRole(ctx, r, true); err != nil {
		return err
	}
	if r.live == nil {
		r.tags = planned.tags // A stale read must not leave it behind.
	}
	if !p.owns(r.tags) {
		return nil
	}
	for _, policy := range r.attached {
		if err := p.detach(ctx, r.name, policy); err != nil {
			return err
		}
	}
	for _, policy := range r.inline {
		if _, err := p.aws.IAM.DeleteRolePolicy(ctx, &iam.DeleteRolePolicyInput{RoleName: &r.name, PolicyName: &policy}); cloud.Ignore(err, "NoSuchEntity") != nil {
			return err
		}
	}
	return cloud.Ignore(errOf(p.aws.IAM.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: &r.name})), "NoSuchEntity")
}

func (p *planner) planObsoleteGroups(after *engine.Step) {
	obsolete := slices.DeleteFunc(p.ownGroups(), func(own types.SecurityGroup) bool {
		return slices.ContainsFunc(p.groups, func(g *group) bool {
			return slices.Contains(g.ids, *own.GroupId) || slices.Contains(g.peers, *own.GroupId)
		})
	})
	if len(obsolete) > 0 {
		p.planGroupRemoval(obsolete, after)
	}
}

// planGroupRemoval deletes the doomed groups and, when destroying, any of ours that was too new to be seen.
func (p *planner) planGroupRemoval(doomed []types.SecurityGroup, after ...*engine.Step) {
	left := map[string]string{}
	for _, g := range doomed {
		left[*g.GroupId] = aws.ToString(g.GroupName)
		p.deletes(groupLabel(aws.ToString(g.GroupName)))
	}
	var listed time.Time
	if p.deleting && p.stored != nil && gone(p.cluster) && len(doomed) < len(p.groupNames()) {
		listed = time.Now().Add(listingLag)
	}
	p.step("delete the security groups", patiently(interfaceLinger, func(ctx context.Context) error {
		if time.Now().Before(listed) {
			return engine.NotYet("an interrupted apply may have made one that is not listed yet")
		}
		byName, err := p.aws.groupsByName(ctx, p.groupNames())
		own := p.ownAmong(byName)
		for _, g := range own {
			if p.deleting {
				left[*g.GroupId] = aws.ToString(g.GroupName)
			}
		}
		if err != nil {
			return err
		}
		return p.deleteGroups(ctx, own, left)
	}, quoting(errInUse)), after...)
}

var errInUse = errors.New("is still in use")

// deleteGroups deletes the groups in left, a map from id to name, and takes out each that has gone.
func (p *planner) deleteGroups(ctx context.Context, own []types.SecurityGroup, left map[string]string) error {
	// EMR's rules make the groups refer to each other, which would keep all of them.
	for _, g := range own {
		rules := slices.DeleteFunc(slices.Collect(maps.Keys(rulesOf(&g))), func(r rule) bool { return left[r.peer] == "" })
		// If the rules have changed meanwhile, the group stays in use and the next attempt reads them again.
		if err := cloud.Ignore(p.revoke(ctx, g.GroupId, rules), "InvalidGroup.NotFound"); err != nil && !ruleRace(err) {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(left)) {
		_, err := p.aws.EC2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &id})
		if cloud.Is(err, "DependencyViolation", "InvalidGroup.InUse") {
			continue
		}
		if err = cloud.Ignore(err, "InvalidGroup.NotFound"); err != nil {
			return err
		}
		delete(left, id)
	}
	if len(left) == 0 {
		return nil
	}
	id := slices.Min(slices.Collect(maps.Keys(left)))
	return fmt.Errorf("%s (%s) %w by %s", groupLabel(left[id]), id, errInUse, p.userOf(ctx, id))
}

// userOf names what keeps a group from being deleted, as far as can be told.
func (p *planner) userOf(ctx context.Context, id string) string {
	for _, name := range []string{"ip-permission.group-id", "egress.ip-permission.group-id"} {
		groups, _ := p.aws.describeGroups(ctx, filter(name, id)) // This only improves a message.
		for _, g := range groups {
			if !p.owns(ec2TagMap(g.Tags)) {
				return fmt.Sprintf("a rule in %s (%s), which is not ours; remove that rule", groupLabel(aws.ToString(g.GroupName)), *g.GroupId)
			}
		}
	}
	return "a network interface"
}
