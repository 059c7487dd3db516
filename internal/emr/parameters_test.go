package emr_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/emr"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
	"github.com/billet/billet/internal/testkit"
)

// effect is what setting one parameter does to a cluster that runs without it.
type effect struct {
	// edit sets the parameter. with are edits that it needs beside it, and from those that both specs have.
	edit       string
	with, from []string
	action     engine.Action
	// operation is a call that the apply makes, and text is in its request.
	operation, text string
}

func (e effect) parameter() string {
	name, _, _ := strings.Cut(e.edit, ":")
	return name
}

func (e effect) needing(edits ...string) effect { e.with = edits; return e }
func (e effect) given(edits ...string) effect   { e.from = edits; return e }

func updates(edit, operation, text string) effect {
	return effect{edit: edit, action: engine.Update, operation: operation, text: text}
}

func replaces(edit, text string) effect {
	return effect{edit: edit, action: engine.Replace, operation: "RunJobFlow", text: text}
}

// renames is a change of identity, which means another cluster.
func renames(edit, id string) effect {
	return effect{edit: edit, action: engine.Create, operation: "RunJobFlow", text: `"Name":"` + id + `"`}
}

// atLaunch is a parameter that EMR never returns or never changes, so that only a new cluster gets it.
func atLaunch(edit, text string) effect {
	return effect{edit: edit, action: engine.None, operation: "RunJobFlow", text: text}
}

func effects() []effect {
	const boundary = "arn:aws:iam::123456789012:policy/fence"
	kerberos, task := []string{"kerberos_enabled: true", "kerberos_kdc_admin_password: kdc-word"}, []string{withTask, taskType}
	all := []effect{
		renames("name: Other_One", "otherone"), renames("namespace: acme", "acme-etl"), renames("environment: ue1", "ue1-etl"),
		renames("stage: prod", "prod-etl"), renames("attributes: [blue, blue, '']", "etl-blue"),
		renames("tenant: t", "t-etl").given("label_order: [tenant, name, attributes]"),
		renames("delimiter: _", "a_etl").given("stage: a"), renames("label_order: [name, stage, attributes]", "etl-a").given("stage: a"),
		renames("regex_replace_chars: /[t]/", "el"), renames("label_value_case: upper", "ETL-1").needing("attributes: [1]"),
		renames("id_length_limit: 12", "abcdef-22aeb").given("name: abcdefghijklm"),
		renames("region: eu-west-1", "etl-far").needing("name: etl-far"),
		updates("tags: {team: data}", "AddTags", `"Key":"team"`), updates("label_key_case: lower", "AddTags", `"Key":"name"`),
		updates("labels_as_tags: [stage]", "RemoveTags", `["Name"]`).given("stage: a"),

		replaces("vpc_id: vpc-0b", "subnet-0b").needing("subnet_id: subnet-0b", "route_table_id: rtb-0b"),
		replaces("subnet_id: subnet-0b", `"Ec2SubnetId":"subnet-0b"`), replaces("subnet_type: public", `"KeepJobFlowAliveWhenNoSteps":true,"Term`),
		updates("route_table_id: rtb-0b", "ModifyVpcEndpoint", "AddRouteTableId.1=rtb-0b"), updates("create_vpc_endpoint_s3: false", "DeleteVpcEndpoints", "vpce-"),
		updates("zone_id: /hostedzone/Z1", "ChangeDNS", "emr-master-etl.example.test"), updates("master_dns_name: spark", "ChangeDNS", "spark.example.test").given("zone_id: Z1"),

		replaces("release_label: emr-7.7.0", `"ReleaseLabel":"emr-7.7.0"`), replaces("applications: [Spark, Hive]", `{"Name":"Hive"}`),
		replaces("bootstrap_action: [{name: b, path: 's3://b/c', args: [x]}]", `{"Args":["x"],"Path":"s3://b/c"}`),
		replaces("log_uri: s3://b/logs", `"LogUri":"s3://b/logs"`), replaces("key_name: ops", `"Ec2KeyName":"ops"`),
		replaces("custom_ami_id: ami-0a", `"CustomAmiId":"ami-0a"`), replaces("ebs_root_volume_size: 20", `"EbsRootVolumeSize":20`),
		replaces("scale_down_behavior: TERMINATE_AT_INSTANCE_HOUR", `"ScaleDownBehavior":"TERMINATE_AT_INSTANCE_HOUR"`),
		replaces("security_configuration: strict", `"SecurityConfiguration":"strict"`),
		updates("configurations_json: [{Classification: spark-env, Configurations: [{Classification: export, Properties: {A: '1'}}]}]", "ModifyInstanceGroups", `{"A":"1"}`),
		updates("step_concurrency_level: 4", "ModifyCluster", `"StepConcurrencyLevel":4`),
		updates(transient, "SetKeepJobFlowAliveWhenNoSteps", `"KeepJobFlowAliveWhenNoSteps":false`),
		updates("auto_termination_idle_timeout: '7200'", "PutAutoTerminationPolicy", `"IdleTimeout":7200`),
		updates("termination_protection: true", "SetTerminationProtection", `"TerminationProtected":true`),
		atLaunch("visible_to_all_users: false", `"VisibleToAllUsers":false`), atLaunch(`additional_info: '{"a":1}'`, `"AdditionalInfo":"{\"a\":1}"`),
		atLaunch("steps: [{name: s, action_on_failure: CONTINUE, hadoop_jar_step: {jar: j, main_class: M, args: [a], properties: {k: v}}}]",
			`{"Args":["a"],"Jar":"j","MainClass":"M","Properties":[{"Key":"k","Value":"v"}]}`),

		replaces("kerberos_enabled: true", `"Realm":"EC2.INTERNAL"`).needing(kerberos...), replaces("kerberos_realm: A.B", `"Realm":"A.B"`).given(kerberos...),
		atLaunch("kerberos_kdc_admin_password: new-word", `"KdcAdminPassword":"new-word"`).given(kerberos...),
		atLaunch("kerberos_cross_realm_trust_principal_password: x-word", `"CrossRealmTrustPrincipalPassword":"x-word"`).given(kerberos...),
		atLaunch("kerberos_ad_domain_join_user: joiner", `"ADDomainJoinUser":"joiner"`).given(kerberos...),
		atLaunch("kerberos_ad_domain_join_password: ad-word", `"ADDomainJoinPassword":"ad-word"`).given(kerberos...),

		replaces("master_instance_group_instance_count: 3", `"InstanceCount":3,"InstanceRole":"MASTER"`),
		updates("core_instance_group_instance_count: 5", "ModifyInstanceGroups", `"InstanceCount":5`),
		updates("core_instance_group_autoscaling_policy: "+scaling, "PutAutoScalingPolicy", `"Threshold":0.75`),
		updates(withTask, "AddInstanceGroups", `"Name":"etl-task"`).needing(taskType),
		updates("task_instance_group_instance_count: 5", "ModifyInstanceGroups", `"InstanceCount":5`).given(task...),
		updates("task_instance_group_autoscaling_policy: "+scaling, "PutAutoScalingPolicy", `"Threshold":0.75`).given(task...),
		updates("task_instance_group_ebs_optimized: true", "AddInstanceGroups", `"EbsOptimized":true`).given(task...),
		updates("enable_ssm_access: true", "AttachRolePolicy", "AmazonSSMManagedInstanceCore"),
	}
	for edit, text := range map[string]string{
		"instance_type: r5.xlarge": `"InstanceType":"r5.xlarge"`, "bid_price: 0.30": `"BidPrice":"0.30"`, "ebs_size: 64": `"SizeInGB":64`,
		"ebs_type: gp3": `"VolumeType":"gp3"`, "ebs_iops: 4000": `"Iops":4000`, "ebs_volumes_per_instance: 2": `"VolumesPerInstance":2`,
	} {
		all = append(all, replaces("master_instance_group_"+edit, text), replaces("core_instance_group_"+edit, text),
			updates("task_instance_group_"+edit, "AddInstanceGroups", text).given(task...))
	}
	for _, role := range [][4]string{
		{"service_role_enabled", "existing_service_role_arn", "emr_role_permissions_boundary", "ServiceRole"},
		{"ec2_role_enabled", "existing_ec2_instance_profile_arn", "ec2_role_permissions_boundary", "JobFlowRole"},
		{"ec2_autoscaling_role_enabled", "existing_ec2_autoscaling_role_arn", "ec2_autoscaling_role_permissions_boundary", "AutoScalingRole"},
	} {
		off, theirs := role[0]+": false", role[1]+": theirs"
		all = append(all, replaces(off, `"`+role[3]+`":"theirs"`).needing(theirs), replaces(role[1]+": other", `"`+role[3]+`":"other"`).given(off, theirs),
			updates(role[2]+": "+boundary, "PutRolePermissionsBoundary", boundary))
	}
	for group, field := range map[string]string{
		"managed_master": `"EmrManagedMasterSecurityGroup":`, "managed_slave": `"EmrManagedSlaveSecurityGroup":`, "service_access": `"ServiceAccessSecurityGroup":`,
		"additional_master": `"AdditionalMasterSecurityGroups":[`, "additional_slave": `"AdditionalSlaveSecurityGroups":[`,
	} {
		on, theirs := "use_existing_"+group+"_security_group: true", group+"_security_group: sg-0a"
		all = append(all, replaces(on, field+`"sg-0a"`).needing(theirs), replaces(group+"_security_group: sg-0b", field+`"sg-0b"`).given(on, theirs))
	}
	for _, nodes := range []string{"master", "slave"} {
		all = append(all, updates(nodes+"_allowed_cidr_blocks: [10.0.0.0/16]", "AuthorizeSecurityGroupIngress", "10.0.0.0/16"),
			updates(nodes+"_allowed_security_groups: [sg-0a]", "AuthorizeSecurityGroupIngress", "sg-0a"))
	}
	return all
}

func TestEachParameterIsAppliedExportedAndUndone(t *testing.T) {
	for _, e := range effects() {
		t.Run(e.parameter(), func(t *testing.T) {
			inAccount(t, func(a *account) {
				a.sim.Delays.IAM, a.sim.Delays.Listing, a.sim.Delays.Launch, a.sim.Delays.Terminate = 0, 0, 0, 0
				before, after := cluster("etl", e.from...), cluster("etl", slices.Concat(e.from, e.with, []string{e.edit})...)
				a.apply(before)
				item := a.apply(after, mayReplace, disrupt)
				require.Equal(a, e.action, item.Plan.Action, describe(item.Plan))
				switch e.action {
				case engine.Replace:
					require.Contains(a, item.Plan.Paths(engine.Replaces), e.parameter())
				case engine.None:
					require.Contains(a, notes(item.Plan)+strings.Join(item.Plan.NotChecked, " "), e.parameter())
					a.apply(after, replace)
				}
				require.Contains(a, strings.Join(a.sent(e.operation), "\n"), e.text)
				a.settled(a.export(item.Key))

				// A transient cluster has ended, and IOPS that the spec leaves open may have any value.
				if e.action == engine.Update && e.edit != transient && !strings.Contains(e.edit, "iops") {
					require.Equal(a, engine.Update, a.apply(before, disrupt).Plan.Action, "taking it out of the spec")
				}
				if e.action == engine.Create {
					require.NoError(a, a.planDestroy(after).Apply(a.Context(), engine.ApplyOptions{}))
				} else if *a.described().TerminationProtected {
					a.apply(cluster("etl", e.edit, "termination_protection: false"))
				}
				a.destroy(before)
			})
		})
	}
}

func TestEveryParameterHasATestOfItsEffect(t *testing.T) {
	// These make no call, and are tested by name.
	tested := []string{"enabled", "account_id", "customRegion", "additional_tag_map", "descriptor_formats"}
	for _, e := range effects() {
		tested = append(tested, e.parameter())
	}
	for _, field := range emr.Kinds()[0].Spec().Fields {
		assert.True(t, field.Role == param.Operator || slices.Contains(tested, field.Name), field.Name)
	}
}

func TestParametersAgreeWithTheModules(t *testing.T) {
	table, err := os.ReadFile(testkit.Shared(t, "emr", "parameters.tsv"))
	require.NoError(t, err)
	actions := map[string]engine.Action{}
	for _, e := range effects() {
		actions[e.parameter()] = e.action
	}
	for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		row := strings.Split(line, "\t")
		name, required, standard, change := row[0], row[3], row[4], row[6]
		field := emr.Kinds()[0].Spec().Field(name)
		if name == "context" || !assert.NotNil(t, field, name) {
			continue
		}
		assert.Equal(t, required == "yes", field.Required, name)
		switch {
		case name == "ebs_root_volume_size" || slices.Contains([]string{"", "null", `""`, "[]", "{}", "0", "false"}, standard):
			assert.Nil(t, field.Default, name)
		case assert.NotNil(t, field.Default, name):
			var want, got any
			require.NoError(t, json.Unmarshal([]byte(standard), &want))
			require.NoError(t, json.Unmarshal([]byte(field.Default.JSON()), &got))
			assert.Equal(t, want, got, name)
		}
		if action, has := actions[name]; has && action != engine.None {
			assert.Equal(t, strings.HasPrefix(change, "new cluster"), action != engine.Update, name)
		}
	}
}
