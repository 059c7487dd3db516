package emr

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/engine"
)

const (
	ssmAccess = "enable_ssm_access"
	ssmPolicy = "AmazonSSMManagedInstanceCore"
	// sharePoliciesFrom is the number of clusters from which it pays to ask who holds each policy, and not what each role holds.
	sharePoliciesFrom = 4
)

func (p *planner) readPolicies(ctx context.Context, r *role) (err error) {
	leaving := p.deleting || !r.wanted
	if !leaving && p.client.expected >= sharePoliciesFrom {
		// A permission that a small run can do without must not stop a large one.
		if r.attached, err = p.aws.ourPoliciesOn(ctx, r); !cloud.Denied(err) {
			return err
		}
	}
	return p.aws.listPolicies(ctx, r, leaving)
}

// ourPoliciesOn returns the attached policies that billet manages, from listings that all roles share.
func (r *region) ourPoliciesOn(ctx context.Context, holder *role) (attached []string, err error) {
	account, err := r.Account(ctx)
	if err != nil {
		return nil, err
	}
	arns := []string{account.PolicyARN(holder.policy)}
	if holder.forNodes {
		arns = append(arns, account.PolicyARN(ssmPolicy))
	}
	holders, err := r.policyHolders.Get(ctx, arns...)
	return slices.DeleteFunc(arns, func(arn string) bool { return !holders[arn][strings.ToLower(holder.name)] }), err
}

// readPolicyHolders returns the roles that one policy is attached to. IAM's names ignore letter case.
func (r *region) readPolicyHolders(ctx context.Context, arns []string) (map[string]map[string]bool, error) {
	roles, err := cloud.Pages(func(token *string) ([]types.PolicyRole, *string, error) {
		page, err := r.IAM.ListEntitiesForPolicy(ctx, &iam.ListEntitiesForPolicyInput{
			PolicyArn: &arns[0], EntityFilter: types.EntityTypeRole, PolicyUsageFilter: types.PolicyUsageTypePermissionsPolicy,
			MaxItems: aws.Int32(1000), Marker: token,
		})
		if err != nil {
			return nil, nil, cloud.Ignore(err, "NoSuchEntity")
		}
		return page.PolicyRoles, page.Marker, nil
	})
	names := map[string]bool{}
	for _, holder := range roles {
		names[strings.ToLower(aws.ToString(holder.RoleName))] = true
	}
	return map[string]map[string]bool{arns[0]: names}, err
}

// listPolicies reads everyone's policies on one role.
func (r *region) listPolicies(ctx context.Context, into *role, withInline bool) error {
	return together(ctx,
		func(ctx context.Context) (err error) {
			into.attached, err = cloud.Pages(func(token *string) (arns []string, next *string, err error) {
				page, err := r.IAM.ListAttachedRolePolicies(ctx, &iam.ListAttachedRolePoliciesInput{RoleName: &into.name, Marker: token})
				if err != nil {
					return nil, nil, cloud.Ignore(err, "NoSuchEntity")
				}
				for _, policy := range page.AttachedPolicies {
					arns = append(arns, aws.ToString(policy.PolicyArn))
				}
				return arns, page.Marker, nil
			})
			return err
		},
		func(ctx context.Context) (err error) {
			if withInline {
				into.inline, err = cloud.Pages(func(token *string) ([]string, *string, error) {
					page, err := r.IAM.ListRolePolicies(ctx, &iam.ListRolePoliciesInput{RoleName: &into.name, Marker: token})
					if err != nil {
						return nil, nil, cloud.Ignore(err, "NoSuchEntity")
					}
					return page.PolicyNames, page.Marker, nil
				})
			}
			return err
		})
}

// planPolicy attaches an AWS policy, or detaches one that we attached.
func (p *planner) planPolicy(r *role, policy, path string, wanted bool, made *engine.Step) {
	arn := p.account.PolicyARN(policy)
	switch attached := slices.Contains(r.attached, arn); {
	case wanted && !attached:
		if made == nil {
			p.change(path, nil, arn)
		}
		p.eager("attach "+lastSegment(policy)+" to "+r.String(), func(ctx context.Context) error {
			_, err := p.aws.IAM.AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: &r.name, PolicyArn: &arn})
			if cloud.Is(err, "PolicyNotAttachable", "InvalidInput") {
				return fmt.Errorf("%w (if AWS has retired this policy, make the role yourself, set %s: false and give %s)", err, r.flag, r.existingPath)
			}
			return err
		}, made)
	case !wanted && attached && p.stored.Has(path):
		p.change(path, arn, nil)
		p.step("detach "+lastSegment(policy)+" from "+r.String(), func(ctx context.Context) error { return p.detach(ctx, r.name, arn) })
	}
}

func (p *planner) detach(ctx context.Context, role, policy string) error {
	return cloud.Ignore(errOf(p.aws.IAM.DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{RoleName: &role, PolicyArn: &policy})), "NoSuchEntity")
}
