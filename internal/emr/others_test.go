package emr_test

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dnstypes "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/billet/billet/internal/emr/cloud"
)

// This file holds what other people and tools do in the account.

func groupNamed(ctx context.Context, aws *cloud.Session, name string) ec2types.SecurityGroup {
	filters := []ec2types.Filter{{Name: new("group-name"), Values: []string{name}}}
	return must(aws.EC2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: filters})).SecurityGroups[0]
}

func (a *account) groupNamed(name string) ec2types.SecurityGroup {
	return groupNamed(a.Context(), a.aws, name)
}

func (a *account) makeGroup(name string) string {
	made := must(a.aws.EC2.CreateSecurityGroup(a.Context(), &ec2.CreateSecurityGroupInput{GroupName: &name, Description: &name, VpcId: new(vpcID)}))
	time.Sleep(a.sim.Delays.Listing)
	return *made.GroupId
}

// tcp is a permission for a CIDR block or a group.
func tcp(from, to int32, peer string, description *string) []ec2types.IpPermission {
	permission := ec2types.IpPermission{IpProtocol: new("tcp"), FromPort: &from, ToPort: &to}
	if peer[0] == 's' {
		permission.UserIdGroupPairs = []ec2types.UserIdGroupPair{{GroupId: &peer, Description: description}}
	} else {
		permission.IpRanges = []ec2types.IpRange{{CidrIp: &peer, Description: description}}
	}
	return []ec2types.IpPermission{permission}
}

func (a *account) admit(group string, from, to int32, peer string) {
	must(a.aws.EC2.AuthorizeSecurityGroupIngress(a.Context(), &ec2.AuthorizeSecurityGroupIngressInput{GroupId: a.groupNamed(group).GroupId, IpPermissions: tcp(from, to, peer, nil)}))
}

// admitted lists the CIDR blocks that a group lets in.
func (a *account) admitted(group string) (blocks []string) {
	for _, permission := range a.groupNamed(group).IpPermissions {
		for _, block := range permission.IpRanges {
			blocks = append(blocks, *block.CidrIp)
		}
	}
	return blocks
}

func (a *account) described() *types.Cluster {
	return must(a.aws.EMR.DescribeCluster(a.Context(), &emr.DescribeClusterInput{ClusterId: new(a.latest().ID)})).Cluster
}

func (a *account) clusterTags() map[string]string {
	return cloud.TagMap(a.described().Tags, func(t types.Tag) (*string, *string) { return t.Key, t.Value })
}

func (a *account) resizeCore(count int32) {
	id := a.latest().ID
	for _, group := range must(a.aws.EMR.ListInstanceGroups(a.Context(), &emr.ListInstanceGroupsInput{ClusterId: &id})).InstanceGroups {
		if group.InstanceGroupType == types.InstanceGroupTypeCore {
			changes := []types.InstanceGroupModifyConfig{{InstanceGroupId: group.Id, InstanceCount: &count}}
			must(a.aws.EMR.ModifyInstanceGroups(a.Context(), &emr.ModifyInstanceGroupsInput{ClusterId: &id, InstanceGroups: changes}))
		}
	}
	time.Sleep(a.sim.Delays.Resize)
}

func (a *account) terminate() {
	must(a.aws.EMR.TerminateJobFlows(a.Context(), &emr.TerminateJobFlowsInput{JobFlowIds: []string{a.latest().ID}}))
	time.Sleep(a.sim.Delays.Terminate)
}

func (a *account) loseRecord(id string) {
	must(a.aws.SSM.DeleteParameter(a.Context(), &ssm.DeleteParameterInput{Name: new("/billet/emr/" + id)}))
}

func setHost(ctx context.Context, aws *cloud.Session, zone, name, target string, ttl int64) {
	set := &dnstypes.ResourceRecordSet{Name: &name, Type: "CNAME", TTL: &ttl, ResourceRecords: []dnstypes.ResourceRecord{{Value: &target}}}
	must(aws.DNS.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: &zone, ChangeBatch: &dnstypes.ChangeBatch{Changes: []dnstypes.Change{{Action: "UPSERT", ResourceRecordSet: set}}},
	}))
}

func (a *account) setHost(name, target string, ttl int64) {
	setHost(a.Context(), a.aws, "Z1", name, target, ttl)
}

func (a *account) launchForeign(name string, group *string) {
	must(a.aws.EMR.RunJobFlow(a.Context(), &emr.RunJobFlowInput{
		Name: &name, ReleaseLabel: new("emr-7.6.0"), ServiceRole: new("theirs"), JobFlowRole: new("theirs"),
		Applications: []types.Application{{Name: new("Spark")}},
		Instances: &types.JobFlowInstancesConfig{
			Ec2SubnetId: new("subnet-0b"), KeepJobFlowAliveWhenNoSteps: new(true), EmrManagedMasterSecurityGroup: group, EmrManagedSlaveSecurityGroup: group,
			InstanceGroups: []types.InstanceGroupConfig{nodes(name, "MASTER")},
		},
	}))
	time.Sleep(a.sim.Delays.Listing)
}

func nodes(name string, role types.InstanceRoleType) types.InstanceGroupConfig {
	volume := types.EbsBlockDeviceConfig{VolumesPerInstance: new(int32(1)), VolumeSpecification: &types.VolumeSpecification{SizeInGB: new(int32(32)), VolumeType: new("gp2")}}
	return types.InstanceGroupConfig{
		Name: &name, InstanceRole: role, InstanceType: new("m5.xlarge"), InstanceCount: new(int32(1)), Market: "ON_DEMAND",
		EbsConfiguration: &types.EbsConfiguration{EbsBlockDeviceConfigs: []types.EbsBlockDeviceConfig{volume}},
	}
}

func ec2Tagged(sort ec2types.ResourceType, pairs ...string) []ec2types.TagSpecification {
	specification := ec2types.TagSpecification{ResourceType: sort}
	for i := 0; i < len(pairs); i += 2 {
		specification.Tags = append(specification.Tags, ec2types.Tag{Key: &pairs[i], Value: &pairs[i+1]})
	}
	return []ec2types.TagSpecification{specification}
}

func makeEndpoint(ctx context.Context, aws *cloud.Session, vpc, table, name string) {
	must(aws.EC2.CreateVpcEndpoint(ctx, &ec2.CreateVpcEndpointInput{
		VpcId: &vpc, RouteTableIds: []string{table}, ServiceName: new("com.amazonaws.us-east-1.s3"), VpcEndpointType: "Gateway",
		TagSpecifications: ec2Tagged("vpc-endpoint", "Name", name),
	}))
}

func makeRole(ctx context.Context, aws *cloud.Session, name, services string, tags ...iamtypes.Tag) *string {
	trust := fmt.Sprintf(`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": %s}}]}`, services)
	return must(aws.IAM.CreateRole(ctx, &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: &trust, Tags: tags})).Role.Arn
}

// moduleBuild makes what the Terraform module makes for the name "mini" and its required parameters.
type moduleBuild struct {
	aws                *cloud.Session
	vpc, subnet, table string
	configurations     []types.Configuration
	// lag is how long AWS takes to know a new thing.
	lag time.Duration
}

// run returns the cluster's id.
func (m moduleBuild) run(ctx context.Context) string {
	const forEMR = `["elasticmapreduce.amazonaws.com", "application-autoscaling.amazonaws.com"]`
	named := iamtypes.Tag{Key: new("Name"), Value: new("mini")}
	role := func(name, services, policy string) *string {
		arn := makeRole(ctx, m.aws, name, services, named)
		must(m.aws.IAM.AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: &name, PolicyArn: new("arn:aws:iam::aws:policy/service-role/AmazonElasticMapReduce" + policy)}))
		return arn
	}
	service, autoscaling := role("mini-emr", forEMR, "Role"), role("mini-ec2-autoscaling", forEMR, "forAutoScalingRole")
	role("mini-ec2", `"ec2.amazonaws.com"`, "forEC2Role")
	profile := must(m.aws.IAM.CreateInstanceProfile(ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: new("mini-ec2"), Tags: []iamtypes.Tag{named}}))
	time.Sleep(m.lag)
	must(m.aws.IAM.AddRoleToInstanceProfile(ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: new("mini-ec2"), RoleName: new("mini-ec2")}))

	everything := []ec2types.IpPermission{{
		IpProtocol: new("-1"), IpRanges: []ec2types.IpRange{{CidrIp: new("0.0.0.0/0"), Description: new("out")}},
		Ipv6Ranges: []ec2types.Ipv6Range{{CidrIpv6: new("::/0"), Description: new("out")}},
	}}
	allTCP := tcp(0, 65535, "0.0.0.0/0", new("out"))
	master, slave, access := m.group(ctx, "master-managed", everything), m.group(ctx, "slave-managed", everything), m.group(ctx, "service-managed", everything)
	must(m.aws.EC2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &access, IpPermissions: tcp(9443, 9443, master, new("in"))}))
	makeEndpoint(ctx, m.aws, m.vpc, m.table, "mini")

	return *must(m.aws.EMR.RunJobFlow(ctx, &emr.RunJobFlowInput{
		Name: new("mini"), ReleaseLabel: new("emr-5.25.0"), Applications: []types.Application{{Name: new("Hadoop")}}, Configurations: m.configurations,
		ServiceRole: service, AutoScalingRole: autoscaling, JobFlowRole: profile.InstanceProfile.Arn, Tags: []types.Tag{{Key: named.Key, Value: named.Value}},
		EbsRootVolumeSize: new(int32(10)), StepConcurrencyLevel: new(int32(1)), VisibleToAllUsers: new(true),
		BootstrapActions: []types.BootstrapActionConfig{{
			Name: new("Dummy bootstrap action"), ScriptBootstrapAction: &types.ScriptBootstrapActionConfig{Path: new("file:/bin/echo"), Args: []string{"9d4568c0"}},
		}},
		Instances: &types.JobFlowInstancesConfig{
			Ec2SubnetId: &m.subnet, Ec2KeyName: new(""), KeepJobFlowAliveWhenNoSteps: new(true), TerminationProtected: new(false),
			EmrManagedMasterSecurityGroup: &master, EmrManagedSlaveSecurityGroup: &slave, ServiceAccessSecurityGroup: &access,
			AdditionalMasterSecurityGroups: []string{m.group(ctx, "master", allTCP)}, AdditionalSlaveSecurityGroups: []string{m.group(ctx, "slave", allTCP)},
			InstanceGroups: []types.InstanceGroupConfig{nodes("mini-master", "MASTER"), nodes("mini-core", "CORE")},
		},
	})).JobFlowId
}

func (m moduleBuild) group(ctx context.Context, suffix string, egress []ec2types.IpPermission) string {
	id := must(m.aws.EC2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		GroupName: new("mini-" + suffix), Description: &suffix, VpcId: &m.vpc, TagSpecifications: ec2Tagged("security-group", "Name", "mini-"+suffix, "Attributes", suffix),
	})).GroupId
	time.Sleep(m.lag)
	standard := []ec2types.IpPermission{{IpProtocol: new("-1"), IpRanges: []ec2types.IpRange{{CidrIp: new("0.0.0.0/0")}}}}
	must(m.aws.EC2.RevokeSecurityGroupEgress(ctx, &ec2.RevokeSecurityGroupEgressInput{GroupId: id, IpPermissions: standard}))
	must(m.aws.EC2.AuthorizeSecurityGroupEgress(ctx, &ec2.AuthorizeSecurityGroupEgressInput{GroupId: id, IpPermissions: egress}))
	return *id
}
