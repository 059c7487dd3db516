package lifecycle

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/sandbox"
	"github.com/billet/billet/internal/sandbox/awssim"
	"github.com/billet/billet/internal/sandbox/standin"
)

const (
	vpc = "vpc-0123456789abcdef0"
	// sharedTable has the neighbour's S3 endpoint on it.
	sharedTable = "rtb-0000000000000000f"
	keepAlive   = "keep_job_flow_alive_when_no_steps"
)

func cluster(name string) resource {
	return newResource("EMRCluster", name, object{
		"region": "us-east-1", "vpc_id": vpc, "subnet_id": "subnet-0123456789abcdef0", "route_table_id": "rtb-0000000000000000a",
		"release_label": "emr-7.12.0", "applications": []string{"Spark"}, "zone_id": "Z1",
		"master_instance_group_instance_type": "m5.xlarge", "master_instance_group_ebs_size": 32,
		"core_instance_group_instance_type": "m5.xlarge", "core_instance_group_ebs_size": 32,
		"task_instance_group_instance_type": "c5.xlarge",
	})
}

func clusters() *subject {
	return &subject{
		kind: "EMRCluster", draw: drawClusters, edit: editCluster, exists: clustersExist, check: checkLaunches, writes: [3]int{32, 4, 24},
		once: []string{"RunJobFlow", "AddInstanceGroups"},
		grow: func(s *scenario) {
			s.resources[0].Spec["create_task_instance_group"], s.resources[0].Spec["task_instance_group_instance_type"] = true, "i3.xlarge"
		},
		shorten:   endsByItself,
		inventory: func(s *scenario) []string { return s.services.AWS.Inventory() },
		neighbours: func(s *scenario) []resource {
			crowd(s, 1, 2)
			neighbour := cluster("etl")
			neighbour.Metadata["namespace"], neighbour.Spec["stage"] = "others", "other"
			neighbour.Spec["route_table_id"], neighbour.Spec["master_dns_name"] = sharedTable, "emr-master-etl2"
			return []resource{neighbour}
		},
		mishap: func(s *scenario) {
			if mishap := pick(s, loseRecords, ageOut); !s.forgotten {
				mishap(s)
			}
		},
	}
}

func scalingPolicy(most int) object {
	return object{"Constraints": object{"MinCapacity": 1, "MaxCapacity": most}, "Rules": []object{{
		"Name": "grow", "Action": object{"SimpleScalingPolicyConfiguration": object{"ScalingAdjustment": 1}},
		"Trigger": object{"CloudWatchAlarmDefinition": object{"MetricName": "AppsPending", "ComparisonOperator": "GREATER_THAN", "Threshold": 2, "Period": 300}},
	}}}
}

func configurations(memory string) []object {
	return []object{
		{"Classification": "spark-defaults", "Properties": object{"spark.executor.memory": memory}},
		{"Classification": "hive-site", "Properties": object{"javax.jdo.option.ConnectionPassword": secret, "fs.s3a.secret.key": secret}},
	}
}

// inPlace are the parameters that change without a new cluster.
func inPlace() []parameter {
	return []parameter{
		oneOf("tags", nil, object{"team": "data"}, object{"team": "ml", "cost": "7"}),
		oneOf("master_allowed_cidr_blocks", nil, []string{"10.0.0.0/16"}, []string{"10.1.0.0/16", "10.2.0.0/16"}),
		oneOf("core_instance_group_instance_count", 1, 2, 5), oneOf("task_instance_group_instance_count", 1, 3),
		oneOf("create_task_instance_group", true, false), oneOf("create_task_instance_group", true, false),
		oneOf("core_instance_group_autoscaling_policy", nil, scalingPolicy(6), scalingPolicy(8)),
		oneOf("configurations_json", configurations("2g"), configurations("4g")),
		oneOf("task_instance_group_instance_type", "c5.xlarge", "r5.xlarge"), oneOf("slave_allowed_security_groups", nil, []string{"etl-master-1"}),
		oneOf("step_concurrency_level", 1, 4), oneOf("enable_ssm_access", true, false),
		oneOf("ec2_role_permissions_boundary", nil, "arn:aws:iam::123456789012:policy/boundary"),
		oneOf("zone_id", nil, "Z1", "Z2"), oneOf("master_dns_name", nil, "spark", "hive"),
		oneOf("route_table_id", "rtb-0000000000000000a", "rtb-0000000000000000b", sharedTable), oneOf("create_vpc_endpoint_s3", true, false),
	}
}

// parts are the parameters that decide which roles and groups are made. The existing ones are the neighbours'.
func parts() []parameter {
	return []parameter{
		oneOf("subnet_type", "private", "public"), oneOf("use_existing_additional_master_security_group", true, false),
		oneOf("service_role_enabled", true, false), oneOf("log_uri", "s3://logs", "s3://logs/emr/"),
	}
}

func drawClusters(s *scenario) []resource {
	s.services.AWS.RateLimits = s.oneIn(2)
	// A claim that a killed process left behind expires, and goes with the cluster.
	s.unsure = []string{"parameter /billet/claims/"}
	r := cluster("etl")
	for range s.random.IntN(8) {
		vary(s, r.Spec, inPlace()...)
	}
	r.Spec["additional_master_security_group"], r.Spec["existing_service_role_arn"] = "etl-master-0", "arn:aws:iam::123456789012:role/other-etl-emr"
	for range s.random.IntN(3) {
		vary(s, r.Spec, parts()...)
	}
	r.Spec["core_instance_group_ebs_volumes_per_instance"] = pick(s, 1, 2)
	if s.oneIn(2) {
		r.Spec["kerberos_enabled"], r.Spec["security_configuration"], r.Spec["kerberos_kdc_admin_password"] = true, "kerberos", secret
		r.Spec["kerberos_cross_realm_trust_principal_password"], r.Spec["kerberos_ad_domain_join_password"] = secret, secret
	}
	if s.oneIn(2) {
		r.Spec["bootstrap_action"] = []object{{"name": "install", "path": "s3://code/install.sh", "args": []string{"--password=" + secret}}}
	}
	addStep(r)
	if s.oneIn(6) {
		// A second cluster needs the same S3 endpoint, for as long as the first stays on its route table.
		second := cluster("etl-b")
		second.Spec["route_table_id"] = r.Spec["route_table_id"]
		return []resource{r, second}
	}
	return []resource{r}
}

func addStep(r resource) {
	r.Spec["steps"] = []object{{
		"name": "load", "action_on_failure": "CONTINUE",
		"hadoop_jar_step": object{"jar": "command-runner.jar", "args": []string{"sqoop", "--password", secret}},
	}}
}

func endsByItself(s *scenario) {
	s.resources[0].Spec[keepAlive] = false
	s.unsure = append(s.unsure, "cluster etl", "record ")
}

func editCluster(s *scenario) {
	spec := s.resources[0].Spec
	switch {
	case spec[keepAlive] == false:
		vary(s, spec, inPlace()[:2]...)
	case s.oneIn(5):
		spec["core_instance_group_ebs_size"] = spec["core_instance_group_ebs_size"].(int) + 32
		vary(s, spec, parts()...)
		s.replaces()
	default:
		for range 1 + s.random.IntN(3) {
			vary(s, spec, inPlace()...)
		}
	}
}

func clustersExist(s *scenario) (lines []string) {
	for _, r := range s.resources {
		for line := range strings.SplitSeq("cluster @,parameter /billet/emr/@,role @-ec2,role @-ec2-autoscaling,profile @-ec2,"+
			"security-group @-slave,security-group @-master-managed,security-group @-slave-managed", ",") {
			lines = append(lines, strings.ReplaceAll(line, "@", r.name()))
		}
		if r.Spec["service_role_enabled"] != false {
			lines = append(lines, "role "+r.name()+"-emr")
		}
		if r.Spec["use_existing_additional_master_security_group"] != true {
			lines = append(lines, "security-group "+r.name()+"-master")
		}
		if r.Spec["zone_id"] != nil {
			lines = append(lines, fmt.Sprint("record ", cmp.Or(r.Spec["master_dns_name"], any("emr-master-"+r.name())), ".", awssim.ZoneName))
		}
		if r.Spec["subnet_type"] == "public" {
			continue
		}
		lines = append(lines, "security-group "+r.name()+"-service-managed")
		endpoint := fmt.Sprint("endpoint ", r.Spec["route_table_id"])
		if r.Spec["create_vpc_endpoint_s3"] != false && !slices.Contains(lines, endpoint) && !slices.Contains(s.others, endpoint) {
			lines = append(lines, endpoint)
		}
	}
	return lines
}

// checkLaunches holds that no cluster was launched, no task group added and no step run more often than asked.
func checkLaunches(s *scenario) {
	s.Helper()
	for i, r := range s.resources {
		launches := slices.DeleteFunc(s.services.AWS.Launches(), func(l awssim.Launch) bool { return l.Name != r.name() })
		if i == 0 {
			s.launched(len(launches))
		} else {
			require.Len(s, launches, 1)
		}
		latest := launches[len(launches)-1]
		steps, _ := r.Spec["steps"].([]object)
		require.Len(s, latest.Steps, len(steps))

		tasks := slices.DeleteFunc(latest.Groups, func(group string) bool { return !strings.HasPrefix(group, "TASK") || group == "TASK 0" })
		if r.Spec["create_task_instance_group"] == true {
			require.Equal(s, []string{fmt.Sprint("TASK ", cmp.Or(r.Spec["task_instance_group_instance_count"], 1))}, tasks)
		} else {
			require.Empty(s, tasks)
		}
	}
}

func loseRecords(s *scenario) {
	s.note("the records are lost")
	for _, r := range s.resources {
		before := len(s.inventory(s))
		require.NoError(s, s.services.Store.Apply([]standin.Change{{Table: "parameters", Key: "us-east-1/billet/emr/" + r.name()}}))
		require.Len(s, s.inventory(s), before-1)
	}
}

func ageOut(s *scenario) {
	s.note("EMR forgets the clusters that have ended")
	time.Sleep(70 * 24 * time.Hour)
	s.forgotten = s.resources[0].Spec[keepAlive] == false
}

func TestACompletedClusterIsNeverLaunchedAgain(t *testing.T) {
	subject := clusters().settle(t)
	for name, ending := range map[string]parameter{"steps": oneOf(keepAlive, false), "idle": oneOf("auto_termination_idle_timeout", 600)} {
		for order, mishaps := range map[string][]func(*scenario){"aged out": {ageOut}, "record lost, then aged out": {loseRecords, ageOut}} {
			t.Run(name+"/"+order, func(t *testing.T) {
				subject.play(t, 0, func(s *scenario) {
					s.resources, s.unsure = []resource{cluster("etl")}, []string{"cluster etl", "record "}
					addStep(s.resources[0])
					vary(s, s.resources[0].Spec, ending)
					s.must("apply", apply)
					time.Sleep(time.Hour)
					require.NotContains(s, s.inventory(s), "cluster etl")
					for _, mishap := range mishaps {
						mishap(s)
						s.must("apply", apply)
						s.converged()
					}
					s.must("destroy", destroyByName)
					s.holds(nil)
				})
			})
		}
	}
}

func TestStepsAreNotRunAgainWhenAllTraceOfTheClusterIsLost(t *testing.T) {
	clusters().settle(t).play(t, *first, func(s *scenario) {
		endsByItself(s)
		s.must("apply", apply)
		ageOut(s)
		loseRecords(s)
		_, err := s.start(0, fault{}, apply)
		require.ErrorContains(s, err, "changing steps needs a replacement")
		checkLaunches(s)
	})
}

func TestDestroyNeedsNoRecord(t *testing.T) {
	clusters().settle(t).play(t, 0, func(s *scenario) {
		s.resources = []resource{cluster("etl")}
		s.must("apply", apply)
		loseRecords(s)
		s.must("destroy", destroy)
		s.holds(nil)
	})
}

func TestACrowdedAccount(t *testing.T) {
	clusters().play(t, 0, func(s *scenario) {
		s.resources = []resource{cluster("etl")}
		crowd(s, 500, 2000)
		time.Sleep(time.Hour)
		s.others, s.rows, s.services.AWS.RateLimits = s.inventory(s), s.rowsNow(), true
		s.services.AWS.Calls()
		s.must("apply", apply)
		s.converged()
		s.must("export", export)
		s.must("destroy", destroyByName)
		s.holds(nil)
		require.Less(s, s.services.AWS.Calls()["DescribeCluster"], 100, "other people's clusters are not described")
	})
}

// crowd fills the account with other people's clusters and security groups.
func crowd(s *scenario, clusters, groups int) {
	config := aws.Config{
		Region: "us-east-1", BaseEndpoint: new("https://" + sandbox.AWSHost), HTTPClient: &http.Client{Transport: s.network.transport},
		Credentials: credentials.NewStaticCredentialsProvider("other", "other", ""),
	}
	s.services.AWS.Strict, s.services.AWS.RateLimits = false, false
	ec2Client, emrClient := ec2.NewFromConfig(config), emr.NewFromConfig(config)
	for i := range groups {
		name := fmt.Sprint("etl-master-", i)
		_, err := ec2Client.CreateSecurityGroup(s.Context(), &ec2.CreateSecurityGroupInput{VpcId: new(vpc), GroupName: &name, Description: &name})
		require.NoError(s, err)
	}
	for i := range clusters {
		_, err := emrClient.RunJobFlow(s.Context(), &emr.RunJobFlowInput{
			Name: new(fmt.Sprint("etl-", i)), ReleaseLabel: new("emr-7.12.0"), ServiceRole: new("theirs"), JobFlowRole: new("theirs"),
			Instances: &types.JobFlowInstancesConfig{
				Ec2SubnetId: new("subnet-1"), KeepJobFlowAliveWhenNoSteps: new(true),
				InstanceGroups: []types.InstanceGroupConfig{{InstanceRole: "MASTER", InstanceType: new("m5.xlarge"), InstanceCount: new(int32(1))}},
			},
		})
		require.NoError(s, err)
	}
	s.services.AWS.Strict = true
}
