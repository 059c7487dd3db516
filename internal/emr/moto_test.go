package emr_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/testkit"
)

// moto is the real binary, and unmodified moto with a network in it.
type moto struct {
	*testing.T
	billet string
	vars   map[string]string
	aws    *cloud.Session
	// ids are the values of the placeholders in the golden inputs.
	ids map[string]string
}

func TestAgainstMoto(t *testing.T) {
	t.Parallel()
	testkit.Shared(t, "emr")
	server := moto{vars: testkit.Moto(t), billet: testkit.Build(t, "billet")}
	server.aws = must(new(cloud.Pool).Session(t.Context(), engine.Access{Isolated: true, Vars: server.vars}, "us-east-1"))
	for _, test := range []struct {
		name string
		run  func(moto)
	}{
		{"minimal", moto.minimal}, {"public-existing", moto.publicExisting}, {"full-private", moto.lifeCycle}, {"takeover", moto.takeover},
		{"endpoints", moto.endpoints},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(server.emptied(t)) })
	}
}

func (m moto) emptied(t *testing.T) moto {
	ctx := t.Context()
	reset := must(http.NewRequestWithContext(ctx, http.MethodPost, m.vars["AWS_ENDPOINT_URL"]+"/moto-api/reset", nil))
	response, err := http.DefaultClient.Do(reset)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	vpc := must(m.aws.EC2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")})).Vpc.VpcId
	subnet := must(m.aws.EC2.CreateSubnet(ctx, &ec2.CreateSubnetInput{VpcId: vpc, CidrBlock: new("10.0.1.0/24"), AvailabilityZone: new("us-east-1a")})).Subnet.SubnetId
	table := must(m.aws.EC2.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: vpc})).RouteTable.RouteTableId
	must(m.aws.EC2.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: table, SubnetId: subnet}))
	zone := must(m.aws.DNS.CreateHostedZone(ctx, &route53.CreateHostedZoneInput{Name: new("example.test"), CallerReference: new("test")})).HostedZone.Id
	m.T, m.ids = t, map[string]string{"vpc_id": *vpc, "subnet_id": *subnet, "route_table_id": *table, "zone_id": *zone}
	return m
}

// run gives a command its standard input, and returns its output.
func (m moto) run(status int, stdin, program string, args ...string) string {
	m.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(m.Context(), program, args...)
	command.Env, command.Stdin, command.Stdout, command.Stderr = testkit.Environ(m.vars), strings.NewReader(stdin), &stdout, &stderr
	_ = command.Run()
	require.Equal(m, status, command.ProcessState.ExitCode(), "%s\n%s%s", args, &stdout, &stderr)
	return stdout.String()
}

func (m moto) do(status int, command, manifest string) string {
	m.Helper()
	return m.run(status, manifest, m.billet, strings.Fields(command)...)
}

func (m moto) settled(manifest string) {
	m.Helper()
	m.do(0, "plan --detailed-exitcode -f -", manifest)
}

// input is a golden case as a KubeVela Application.
func (m moto) input(name string) string {
	properties := os.Expand(string(must(os.ReadFile(testkit.Shared(m, "emr", "golden", name+".input.json")))), func(key string) string { return m.ids[key] })
	return `{"apiVersion": "core.oam.dev/v1beta1", "kind": "Application", "metadata": {"name": "app"},
		"spec": {"components": [{"name": "` + name + `", "type": "aws-emr", "properties": ` + properties + `}]}}`
}

// dump describes the account with the script that made the golden files.
func (m moto) dump(args ...string) map[string]any {
	return essentials([]byte(m.run(0, "", testkit.Program(m, "python3"), append([]string{testkit.Shared(m, "emr", "dump_aws.py")}, args...)...)))
}

func (m moto) golden(name string) map[string]any {
	return essentials(must(os.ReadFile(testkit.Shared(m, "emr", "golden", name+".aws.json"))))
}

// essentials reads a dump without free text, ownership tags, the module's echo action and empty values.
func essentials(dump []byte) map[string]any {
	var prune func(value any) any
	prune = func(value any) any {
		switch value := value.(type) {
		case map[string]any:
			for key, item := range value {
				value[key] = prune(item)
			}
			maps.DeleteFunc(value, func(key string, item any) bool {
				return key == "description" || strings.HasPrefix(key, "billet.dev/") || item == nil || key == "Ec2KeyName" && item == ""
			})
			if value["ScriptPath"] == "file:/bin/echo" {
				return nil
			}
		case []any:
			for i, item := range value {
				value[i] = prune(item)
			}
			value = slices.DeleteFunc(value, func(item any) bool { return item == nil })
			// Rules were in the order of their descriptions.
			if len(value) > 0 && strings.Contains(asJSON(value[0]), `"peer"`) {
				slices.SortFunc(value, func(a, b any) int { return strings.Compare(asJSON(a), asJSON(b)) })
			}
			return value
		}
		return value
	}
	var account map[string]any
	if err := json.Unmarshal(dump, &account); err != nil {
		panic(err)
	}
	prune(account)
	return account
}

func asJSON(value any) string { return string(must(json.MarshalIndent(value, "", " "))) }

// build applies a golden case, and requires the module's result.
func (m moto) build(name string) (manifest string) {
	manifest = m.input(name)
	var report struct {
		Resources []struct{ Outputs json.RawMessage }
	}
	require.NoError(m, json.Unmarshal([]byte(m.do(0, "apply --yes -o json -f -", manifest)), &report))
	outputs := filepath.Join(m.TempDir(), "outputs.json")
	require.NoError(m, os.WriteFile(outputs, report.Resources[0].Outputs, 0o600))
	want := m.golden(name)
	if !strings.Contains(manifest, "ebs_root_volume_size") {
		delete(want["clusters"].([]any)[0].(map[string]any), "EbsRootVolumeSize") // It is left to EMR.
	}
	require.Equal(m, asJSON(want), asJSON(m.dump(outputs)))
	m.settled(manifest)
	m.settled(m.do(0, "export EMRCluster/"+name, ""))
	return manifest
}

// requireEmpty requires that nothing but the network is left.
func (m moto) requireEmpty() {
	require.JSONEq(m, `{"clusters": [], "dns_records": [], "instance_profiles": {}, "roles": {}, "security_groups": {}, "vpc_endpoints": []}`, asJSON(m.dump()))
	require.Empty(m, must(m.aws.SSM.DescribeParameters(m.Context(), &ssm.DescribeParametersInput{})).Parameters)
}

func (m moto) minimal() {
	m.build("minimal")
	m.do(0, "destroy --yes EMRCluster/minimal", "")
	m.requireEmpty()
	require.Contains(m, m.do(0, "get EMRCluster -o json", ""), `"resources": []`, "moto still lists the tags of the groups")
}

// endpoints has the second endpoint that racing applies make on moto, and then moves the first.
func (m moto) endpoints() {
	ctx, manifest, vpc := m.Context(), m.input("minimal"), new(m.ids["vpc_id"])
	m.do(0, "apply --yes -f -", manifest)
	first := must(m.aws.EC2.DescribeVpcEndpoints(ctx, nil)).VpcEndpoints[0]
	must(m.aws.EC2.CreateVpcEndpoint(ctx, &ec2.CreateVpcEndpointInput{
		VpcId: vpc, ServiceName: first.ServiceName, VpcEndpointType: first.VpcEndpointType, RouteTableIds: first.RouteTableIds,
		TagSpecifications: []ec2types.TagSpecification{{ResourceType: ec2types.ResourceTypeVpcEndpoint, Tags: first.Tags}},
	}))
	require.Contains(m, m.do(0, "apply --yes -f -", manifest), "- S3 endpoint vpce-")
	other := must(m.aws.EC2.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: vpc})).RouteTable.RouteTableId
	manifest = strings.Replace(manifest, m.ids["route_table_id"], *other, 1)
	m.do(0, "apply --yes -f -", manifest)
	m.do(0, "destroy --yes -f -", manifest)
	m.requireEmpty()
}

func (m moto) publicExisting() {
	ctx := m.Context()
	for _, name := range []string{"managed_master", "managed_slave", "additional_master", "additional_slave"} {
		input := &ec2.CreateSecurityGroupInput{GroupName: new("existing-" + strings.ReplaceAll(name, "_", "-")), Description: new("existing"), VpcId: new(m.ids["vpc_id"])}
		m.ids["sg_"+name] = *must(m.aws.EC2.CreateSecurityGroup(ctx, input)).GroupId
	}
	m.ids["sg_additional_slave"] = "existing-additional-slave" // A name does as well as an id.
	makeRole(ctx, m.aws, "existing-service", `"elasticmapreduce.amazonaws.com"`)
	makeRole(ctx, m.aws, "existing-autoscaling", `"elasticmapreduce.amazonaws.com"`)
	makeRole(ctx, m.aws, "existing-ec2", `"ec2.amazonaws.com"`)
	must(m.aws.IAM.CreateInstanceProfile(ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: new("existing-ec2")}))
	must(m.aws.IAM.AddRoleToInstanceProfile(ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: new("existing-ec2"), RoleName: new("existing-ec2")}))

	m.do(0, "destroy --yes -f -", m.build("public-existing"))
	want := m.golden("public-existing")
	want["clusters"], want["dns_records"] = []any{}, []any{}
	delete(want, "outputs")
	require.Equal(m, asJSON(want), asJSON(m.dump()), "what was given stays")
}

func (m moto) lifeCycle() {
	ctx, manifest := m.Context(), m.build("full-private")
	before := m.dump()
	master := groupNamed(ctx, m.aws, "acme-prod-etl-master").GroupId
	must(m.aws.EC2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: master, IpPermissions: tcp(0, 65535, "10.1.0.0/16", nil)}))
	must(m.aws.IAM.UntagRole(ctx, &iam.UntagRoleInput{RoleName: new("acme-prod-etl-emr"), TagKeys: []string{"team"}}))
	must(m.aws.IAM.DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{
		RoleName: new("acme-prod-etl-ec2"), PolicyArn: new("arn:aws:iam::aws:policy/service-role/AmazonElasticMapReduceforEC2Role"),
	}))
	drift := m.do(2, "plan --detailed-exitcode -f -", manifest)
	for _, change := range []string{`master_allowed_cidr_blocks: "10.1.0.0/16"`, `tags.team: "data"`, "role acme-prod-etl-ec2 policy"} {
		require.Contains(m, drift, change)
	}
	m.do(0, "apply --yes -f -", manifest)
	require.Equal(m, asJSON(before), asJSON(m.dump()))

	manifest = strings.NewReplacer(`"team": "data"`, `"cost": "etl"`, "10.1.0.0/16", "10.2.0.0/16", `"c5.2xlarge",`, `"r5.xlarge", "task_instance_group_ebs_optimized": true,`,
		`"step_concurrency_level": 2`, `"step_concurrency_level": 3, "master_dns_name": "etl"`, `MaxCapacity\": 6`, `MaxCapacity\": 9`).Replace(manifest)
	require.Contains(m, m.do(0, "apply --yes -f -", manifest), "1 to update")
	m.settled(manifest)
	after := asJSON(m.dump())
	for _, gone := range []string{`"team"`, "10.1.0.0/16", "emr-master-etl", `"MaxCapacity": 6`} {
		require.NotContains(m, after, gone)
	}
	exported := m.do(0, "export EMRCluster/full-private", "")
	require.Contains(m, exported, "task_instance_group_instance_type: r5.xlarge")
	m.settled(exported)

	m.do(1, "apply --yes -f -", strings.Replace(manifest, `"core_instance_group_ebs_size": 64`, `"core_instance_group_ebs_size": 128`, 1))
	m.do(0, "destroy --yes -f -", exported)
	m.requireEmpty()
}

// takeover is the day of a data engineer whose cluster was built by Terraform.
func (m moto) takeover() {
	id := moduleBuild{aws: m.aws, vpc: m.ids["vpc_id"], subnet: m.ids["subnet_id"], table: m.ids["route_table_id"]}.run(m.Context())
	built := m.golden("minimal")
	delete(built, "outputs")
	require.Equal(m, asJSON(built), asJSON(m.dump()), "the fixture is what the module builds")

	master := must(m.aws.EMR.DescribeCluster(m.Context(), &emr.DescribeClusterInput{ClusterId: &id})).Cluster.MasterPublicDnsName
	setHost(m.Context(), m.aws, m.ids["zone_id"], "hadoop.example.test", *master, 300)
	built = m.dump()

	manifest := m.do(0, "export EMRCluster/"+id, "")
	require.Contains(m, manifest, "master_dns_name: hadoop\n")
	m.do(1, "apply --yes -f -", manifest)
	m.do(0, "apply --yes --adopt -f -", manifest)
	require.Equal(m, asJSON(built), asJSON(m.dump()), "only ownership tags were added")
	m.settled(manifest)

	resized := manifest + "  core_instance_group_instance_count: 4\n"
	review := m.do(0, "plan -o markdown -f -", resized)
	require.Contains(m, review, "core_instance_group_instance_count: 1 -> 4")
	expect := "apply --yes -f - --expect " + regexp.MustCompile(`[0-9a-f]{32}`).FindString(review)
	m.do(1, expect, manifest+"  core_instance_group_instance_count: 5\n")
	m.settled(manifest)
	require.Contains(m, m.do(0, expect, resized), id)
	m.settled(resized)
	m.do(0, "destroy --yes -f -", resized)
	m.requireEmpty()
}
