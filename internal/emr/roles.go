package emr

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/emr"
	emrtypes "github.com/aws/aws-sdk-go-v2/service/emr/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/emr/mapping"
	"github.com/billet/billet/internal/engine"
)

// rolePart declares one of the three roles, and points at its parameters.
type rolePart struct {
	suffix []string
	// services may assume it, and policy is the AWS policy that it carries.
	services []string
	policy   string
	// forNodes is set on the role that goes in an instance profile of the same name.
	forNodes bool

	flag, existingPath, boundaryPath     string
	enabled                              *bool
	existingParameter, boundaryParameter *string

	sent   func(*emr.RunJobFlowInput) **string
	usedBy func(*emrtypes.Cluster) *string
}

func roleParts(s *spec) []rolePart {
	forEMR := []string{"application-autoscaling", "elasticmapreduce"}
	return []rolePart{{
		suffix: []string{"emr"}, services: forEMR, policy: "service-role/AmazonElasticMapReduceRole",
		flag: "service_role_enabled", existingPath: "existing_service_role_arn", boundaryPath: "emr_role_permissions_boundary",
		enabled: &s.ServiceRoleEnabled, existingParameter: &s.ExistingServiceRole, boundaryParameter: &s.ServiceRoleBoundary,
		sent:   func(r *emr.RunJobFlowInput) **string { return &r.ServiceRole },
		usedBy: func(c *emrtypes.Cluster) *string { return c.ServiceRole },
	}, {
		suffix: []string{"ec2"}, services: []string{"ec2"}, policy: "service-role/AmazonElasticMapReduceforEC2Role", forNodes: true,
		flag: "ec2_role_enabled", existingPath: "existing_ec2_instance_profile_arn", boundaryPath: "ec2_role_permissions_boundary",
		enabled: &s.EC2RoleEnabled, existingParameter: &s.ExistingInstanceProfile, boundaryParameter: &s.EC2RoleBoundary,
		sent:   func(r *emr.RunJobFlowInput) **string { return &r.JobFlowRole },
		usedBy: func(c *emrtypes.Cluster) *string { return c.Ec2InstanceAttributes.IamInstanceProfile },
	}, {
		suffix: []string{"ec2", "autoscaling"}, services: forEMR, policy: "service-role/AmazonElasticMapReduceforAutoScalingRole",
		flag: "ec2_autoscaling_role_enabled", existingPath: "existing_ec2_autoscaling_role_arn", boundaryPath: "ec2_autoscaling_role_permissions_boundary",
		enabled: &s.AutoscalingRoleEnabled, existingParameter: &s.ExistingAutoscalingRole, boundaryParameter: &s.AutoscalingRoleBoundary,
		sent:   func(r *emr.RunJobFlowInput) **string { return &r.AutoScalingRole },
		usedBy: func(c *emrtypes.Cluster) *string { return c.AutoScalingRole },
	}}
}

// role is one role of one cluster: as wanted, and as seen.
type role struct {
	rolePart
	name, existing, boundary string
	wanted, doomed           bool

	live *types.Role
	tags map[string]string
	// attached are policy ARNs, and inline policy names. Other people's are sure to be read only if the role is to go.
	attached, inline []string
}

func (r *role) String() string { return "role " + r.name }

func (p *planner) declareRoles() (roles []*role) {
	for _, part := range roleParts(p.spec) {
		roles = append(roles, &role{
			rolePart: part, name: p.names.ID(part.suffix...), wanted: *part.enabled, existing: *part.existingParameter, boundary: *part.boundaryParameter,
		})
	}
	return roles
}

func (p *planner) readRoles(ctx context.Context, chosen func(*role) bool) error {
	var reads []func(context.Context) error
	for _, r := range p.roles {
		if !chosen(r) || len(r.name) > maxRoleName {
			continue
		}
		reads = append(reads, func(ctx context.Context) error {
			err := together(ctx,
				func(ctx context.Context) (err error) {
					r.live, r.tags, err = p.aws.getRole(ctx, r.name)
					return err
				},
				func(ctx context.Context) error { return p.readPolicies(ctx, r) },
				func(ctx context.Context) (err error) {
					if r.forNodes {
						p.profile, err = p.aws.readProfile(ctx, r.name)
					}
					return err
				})
			// Those who bring their own roles need no IAM permissions.
			if cloud.Denied(err) && p.deleting && !p.stored.Has(r.flag) && (p.stored != nil || !r.wanted) {
				return nil
			}
			return err
		})
	}
	return together(ctx, reads...)
}

func (r *region) readRole(ctx context.Context, into *role, withInline bool) error {
	return together(ctx,
		func(ctx context.Context) (err error) {
			into.live, into.tags, err = r.getRole(ctx, into.name)
			return err
		},
		func(ctx context.Context) error { return r.listPolicies(ctx, into, withInline) })
}

// getRole returns nil if there is no such role.
func (r *region) getRole(ctx context.Context, name string) (*types.Role, map[string]string, error) {
	reply, err := r.IAM.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
	if err != nil {
		return nil, nil, cloud.Ignore(err, "NoSuchEntity")
	}
	return reply.Role, iamTagMap(reply.Role.Tags), nil
}

// planRoles returns the steps that a launch must come after.
func (p *planner) planRoles() []*engine.Step {
	before := len(p.Steps)
	for _, r := range p.roles {
		if !r.wanted {
			continue
		}
		var made *engine.Step
		switch {
		case r.live == nil:
			p.creates(r.String())
			made = p.eager("create "+r.String(), func(ctx context.Context) error { return p.createRole(ctx, r) })
		case p.take(r.String(), r.tags):
			p.planRoleRepair(r)
		default:
			continue
		}
		p.planPolicy(r, r.policy, r.String()+" policy", true, made)
		if r.forNodes {
			p.planPolicy(r, ssmPolicy, ssmAccess, p.spec.EnableSSMAccess, made)
			p.planProfile(r, made)
		}
	}
	return slices.Clone(p.Steps[before:])
}

func (p *planner) createRole(ctx context.Context, r *role) error {
	_, err := p.aws.IAM.CreateRole(ctx, &iam.CreateRoleInput{
		RoleName: &r.name, AssumeRolePolicyDocument: aws.String(trusting("", p.account.Partition, r.services)),
		PermissionsBoundary: mapping.Optional(r.boundary), Tags: iamTags(p.tags(p.spec)),
	})
	if !cloud.Is(err, "EntityAlreadyExists") {
		return err
	}
	live, tags, err := p.aws.getRole(ctx, r.name)
	return p.madeByTwin(r.String(), live != nil, tags, err)
}

// madeByTwin judges a part that turned out to exist when we tried to create it.
func (p *planner) madeByTwin(part string, found bool, tags map[string]string, err error) error {
	switch {
	case err != nil:
		return err
	case !found:
		return fmt.Errorf("%s exists, but %w", part, errUnseen)
	case !p.owns(tags):
		return fmt.Errorf("%s has appeared since the plan, and is not ours", part)
	}
	p.inherited.Store(true)
	return nil
}

func (p *planner) planRoleRepair(r *role) {
	p.retag(r.String(), r.tags, p.tags(p.spec), tagger{
		set: func(ctx context.Context, tags map[string]string) error {
			return errOf(p.aws.IAM.TagRole(ctx, &iam.TagRoleInput{RoleName: &r.name, Tags: iamTags(tags)}))
		},
		remove: func(ctx context.Context, keys []string) error {
			return errOf(p.aws.IAM.UntagRole(ctx, &iam.UntagRoleInput{RoleName: &r.name, TagKeys: keys}))
		},
	})
	policy := aws.ToString(r.live.AssumeRolePolicyDocument)
	if missing := untrusted(policy, r.services); missing != nil {
		p.change(r.String()+" trust", nil, missing)
		p.step("restore the trust of "+r.String(), func(ctx context.Context) error {
			return errOf(p.aws.IAM.UpdateAssumeRolePolicy(ctx, &iam.UpdateAssumeRolePolicyInput{
				RoleName: &r.name, PolicyDocument: aws.String(trusting(policy, p.account.Partition, missing)),
			}))
		})
	}
	switch boundary := r.liveBoundary(); {
	case boundary == r.boundary:
	case r.boundary != "":
		p.change(r.boundaryPath, orNil(boundary), r.boundary)
		p.step("set the boundary of "+r.String(), func(ctx context.Context) error {
			return errOf(p.aws.IAM.PutRolePermissionsBoundary(ctx, &iam.PutRolePermissionsBoundaryInput{RoleName: &r.name, PermissionsBoundary: &r.boundary}))
		})
	case p.stored.Has(r.boundaryPath):
		p.change(r.boundaryPath, boundary, nil)
		p.step("remove the boundary of "+r.String(), func(ctx context.Context) error {
			return cloud.Ignore(errOf(p.aws.IAM.DeleteRolePermissionsBoundary(ctx, &iam.DeleteRolePermissionsBoundaryInput{RoleName: &r.name})), "NoSuchEntity")
		})
	default:
		p.Note("%s has a permissions boundary that billet did not set; it is left alone", r)
	}
}

func (r *role) liveBoundary() string {
	if r.live.PermissionsBoundary == nil {
		return ""
	}
	return aws.ToString(r.live.PermissionsBoundary.PermissionsBoundaryArn)
}

// reference is what the launch call is given for the role.
func (p *planner) reference(r *role) string {
	switch {
	case !r.wanted:
		return r.existing
	case r.forNodes && p.profile != nil:
		return aws.ToString(p.profile.Arn)
	case r.forNodes:
		return p.account.IAMARN("instance-profile/" + r.name)
	case r.live != nil:
		return aws.ToString(r.live.Arn)
	}
	return p.account.IAMARN("role/" + r.name)
}

// compareRoles finds the roles in which a running cluster differs. EMR may return a name for an ARN.
func (p *planner) compareRoles() (changes []engine.Change) {
	for _, r := range p.roles {
		if used, wanted := aws.ToString(r.usedBy(p.cluster)), p.reference(r); lastSegment(used) != lastSegment(wanted) {
			path := r.existingPath
			if r.wanted || lastSegment(used) == r.name {
				path = r.flag
			}
			changes = append(changes, engine.Change{Path: path, From: orNil(used), To: orNil(wanted), Effect: engine.Replaces})
		}
	}
	return changes
}

func lastSegment(arn string) string { return arn[strings.LastIndex(arn, "/")+1:] }

func orNil(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// errOf drops the reply of a call.
func errOf[T any](_ T, err error) error { return err }

func iamTags(tags map[string]string) []types.Tag {
	return cloud.TagList(tags, func(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} })
}

func iamTagMap(tags []types.Tag) map[string]string {
	return cloud.TagMap(tags, func(t types.Tag) (*string, *string) { return t.Key, t.Value })
}
