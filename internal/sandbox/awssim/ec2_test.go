package awssim_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/require"
)

const vpc = "vpc-0123456789abcdef0"

func (a account) newGroup(name string) *string {
	id := must(a.ec2.CreateSecurityGroup(a.Context(), &ec2.CreateSecurityGroupInput{
		VpcId: new(vpc), GroupName: &name, Description: &name,
		TagSpecifications: []types.TagSpecification{{ResourceType: "security-group", Tags: []types.Tag{{Key: new("a/b"), Value: &name}}}},
	})).GroupId
	time.Sleep(a.Delays.Listing)
	return id
}

func (a account) findGroups(filter string, values ...string) []types.SecurityGroup {
	filters := []types.Filter{{Name: new("vpc-id"), Values: []string{vpc}}, {Name: &filter, Values: values}}
	return must(a.ec2.DescribeSecurityGroups(a.Context(), &ec2.DescribeSecurityGroupsInput{Filters: filters})).SecurityGroups
}

func (a account) allow(group *string, port int32, peer string) string {
	p := types.IpPermission{IpProtocol: new("tcp"), FromPort: &port, ToPort: &port, IpRanges: []types.IpRange{{CidrIp: &peer}}}
	if peer[0] == 's' {
		p.IpRanges, p.UserIdGroupPairs = nil, []types.UserIdGroupPair{{GroupId: &peer}}
	}
	return refusal(a.ec2.AuthorizeSecurityGroupIngress(a.Context(), &ec2.AuthorizeSecurityGroupIngressInput{GroupId: group, IpPermissions: []types.IpPermission{p}}))
}

func (a account) deleteGroup(id *string) string {
	return refusal(a.ec2.DeleteSecurityGroup(a.Context(), &ec2.DeleteSecurityGroupInput{GroupId: id}))
}

func TestRulesAreMergedAndHoldTheirSource(t *testing.T) {
	inAccount(t, func(a account) {
		source, target := a.newGroup("source"), a.newGroup("target")
		require.Empty(a, a.allow(target, 80, "10.0.0.7/16"))
		require.Empty(a, a.allow(target, 80, *source))
		require.Contains(a, a.allow(target, 80, "10.0.0.0/16"), "InvalidPermission.Duplicate")

		found := a.findGroups("ip-permission.group-id", *source)[0]
		require.Equal(a, "0.0.0.0/0", *found.IpPermissionsEgress[0].IpRanges[0].CidrIp)
		require.Len(a, found.IpPermissions, 1)
		require.Equal(a, "10.0.0.0/16", *found.IpPermissions[0].IpRanges[0].CidrIp)

		require.Contains(a, a.deleteGroup(source), "DependencyViolation")
		revoke := &ec2.RevokeSecurityGroupIngressInput{GroupId: target, IpPermissions: found.IpPermissions}
		must(a.ec2.RevokeSecurityGroupIngress(a.Context(), revoke))
		require.Contains(a, refusal(a.ec2.RevokeSecurityGroupIngress(a.Context(), revoke)), "InvalidPermission.NotFound")
		require.Empty(a, a.deleteGroup(source))
		require.Contains(a, a.allow(target, 80, *source), "InvalidGroup.NotFound")
	})
}

func TestANewGroupIsBrieflyUnknown(t *testing.T) {
	inAccount(t, func(a account) {
		create := &ec2.CreateSecurityGroupInput{VpcId: new(vpc), GroupName: new("g"), Description: new("g")}
		id := must(a.ec2.CreateSecurityGroup(a.Context(), create)).GroupId
		require.Empty(a, a.findGroups("group-name", "g"))
		require.Contains(a, a.allow(id, 80, "10.0.0.0/8"), "InvalidGroup.NotFound")
		require.Contains(a, refusal(a.ec2.CreateSecurityGroup(a.Context(), create)), "InvalidGroup.Duplicate")
	})
}

func TestGroupsAreFilteredAndPaged(t *testing.T) {
	inAccount(t, func(a account) {
		for i := range 12 {
			a.newGroup(fmt.Sprint("g/", i))
		}
		require.Len(a, a.findGroups("group-name", "g/1", "g/2", "none"), 2)
		require.Len(a, a.findGroups("tag:a/b", "g*1"), 2)
		must(a.ec2.DeleteTags(a.Context(), &ec2.DeleteTagsInput{Resources: []string{*a.newGroup("untagged")}, Tags: []types.Tag{{Key: new("a/b")}}}))
		require.Len(a, a.findGroups("tag-key", "a/b"), 12)

		var sizes []int
		for pages := ec2.NewDescribeSecurityGroupsPaginator(a.ec2, &ec2.DescribeSecurityGroupsInput{MaxResults: new(int32(5))}); pages.HasMorePages(); {
			sizes = append(sizes, len(must(pages.NextPage(a.Context())).SecurityGroups))
		}
		require.Equal(a, []int{5, 5, 3}, sizes)
	})
}

func TestARouteTableTakesOneS3Endpoint(t *testing.T) {
	inAccount(t, func(a account) {
		create := func(token string) (*ec2.CreateVpcEndpointOutput, error) {
			return a.ec2.CreateVpcEndpoint(a.Context(), &ec2.CreateVpcEndpointInput{
				VpcId: new(vpc), ServiceName: new("com.amazonaws.us-east-1.s3"), RouteTableIds: []string{"rtb-1"}, ClientToken: &token,
			})
		}
		id := *must(create("first")).VpcEndpoint.VpcEndpointId
		require.Equal(a, id, *must(create("first")).VpcEndpoint.VpcEndpointId)
		require.Contains(a, refusal(create("second")), "already has a route with destination-prefix-list-id")

		remove := &ec2.DeleteVpcEndpointsInput{VpcEndpointIds: []string{id}}
		require.Empty(a, must(a.ec2.DeleteVpcEndpoints(a.Context(), remove)).Unsuccessful)
		require.EqualValues(a, "deleting", must(a.ec2.DescribeVpcEndpoints(a.Context(), nil)).VpcEndpoints[0].State)
		time.Sleep(a.Delays.Settle)
		require.Len(a, must(a.ec2.DeleteVpcEndpoints(a.Context(), remove)).Unsuccessful, 1)
		require.Empty(a, refusal(create("second")))
	})
}
