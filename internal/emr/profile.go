package emr

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/engine"
)

// profile is the instance profile that hands the nodes their role.
type profile struct {
	*types.InstanceProfile
	tags map[string]string
}

func profilePart(name string) string { return "instance profile " + name }

func (p *profile) holds(role string) bool {
	return p != nil && slices.ContainsFunc(p.Roles, func(r types.Role) bool { return aws.ToString(r.RoleName) == role })
}

// readProfile returns nil if there is no such profile.
func (r *region) readProfile(ctx context.Context, name string) (*profile, error) {
	reply, err := r.IAM.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
	if err != nil {
		return nil, cloud.Ignore(err, "NoSuchEntity")
	}
	return &profile{reply.InstanceProfile, iamTagMap(reply.InstanceProfile.Tags)}, nil
}

func (p *planner) planProfile(r *role, roleMade *engine.Step) {
	part := profilePart(r.name)
	var made *engine.Step
	switch {
	case p.profile == nil:
		p.creates(part)
		made = p.eager("create "+part, func(ctx context.Context) error { return p.createProfile(ctx, r.name) })
	case !p.take(part, p.profile.tags):
		return
	default:
		p.retag(part, p.profile.tags, p.tags(p.spec), tagger{
			set: func(ctx context.Context, tags map[string]string) error {
				return errOf(p.aws.IAM.TagInstanceProfile(ctx, &iam.TagInstanceProfileInput{InstanceProfileName: &r.name, Tags: iamTags(tags)}))
			},
			remove: func(ctx context.Context, keys []string) error {
				return errOf(p.aws.IAM.UntagInstanceProfile(ctx, &iam.UntagInstanceProfileInput{InstanceProfileName: &r.name, TagKeys: keys}))
			},
		})
		if p.profile.holds(r.name) {
			return
		}
		if len(p.profile.Roles) > 0 {
			p.Refuse("%s holds the role %s in place of %s; take that role out", part, aws.ToString(p.profile.Roles[0].RoleName), r.name)
			return
		}
		p.change(part+" role", nil, r.name)
	}
	p.eager("put "+r.String()+" in its instance profile", func(ctx context.Context) error {
		_, err := p.aws.IAM.AddRoleToInstanceProfile(ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: &r.name, RoleName: &r.name})
		if !cloud.Is(err, "LimitExceeded", "EntityAlreadyExists") {
			return err
		}
		live, err := p.aws.readProfile(ctx, r.name)
		return p.madeByTwin("a role in "+part, live.holds(r.name), p.ownershipTags(), err)
	}, roleMade, made)
}

func (p *planner) createProfile(ctx context.Context, name string) error {
	_, err := p.aws.IAM.CreateInstanceProfile(ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: &name, Tags: iamTags(p.tags(p.spec))})
	if !cloud.Is(err, "EntityAlreadyExists") {
		return err
	}
	live, err := p.aws.readProfile(ctx, name)
	if live == nil {
		return p.madeByTwin(profilePart(name), false, nil, err)
	}
	return p.madeByTwin(profilePart(name), true, live.tags, nil)
}

// deleteProfile deletes the profile if it is ours.
func (p *planner) deleteProfile(ctx context.Context, name string) error {
	live, err := p.aws.readProfile(ctx, name)
	if live == nil && err == nil {
		live = p.profile // A stale read must not leave it behind.
	}
	if err != nil || live == nil || !p.owns(live.tags) {
		return err
	}
	for _, r := range live.Roles {
		_, err := p.aws.IAM.RemoveRoleFromInstanceProfile(ctx, &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: &name, RoleName: r.RoleName})
		if err = cloud.Ignore(err, "NoSuchEntity"); err != nil {
			return err
		}
	}
	return cloud.Ignore(errOf(p.aws.IAM.DeleteInstanceProfile(ctx, &iam.DeleteInstanceProfileInput{InstanceProfileName: &name})), "NoSuchEntity")
}
