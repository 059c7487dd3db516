package emr_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/emr"
	"github.com/billet/billet/internal/manifest"
	"github.com/billet/billet/internal/testkit"
)

func validate(text string) diag.List {
	return manifest.Load([]string{manifest.Stdin}, strings.NewReader(text), emr.Kinds(), manifest.Validate).Diagnostics
}

// only requires one diagnostic, on the line of the last edit. One about a missing key is at the start of the spec.
func only(t *testing.T, severity diag.Severity, message string, edits ...string) {
	t.Helper()
	text, last := cluster("etl", edits...), edits[len(edits)-1]
	faults := validate(text)
	require.Len(t, faults, 1, "%s\n%s", faults, text)
	require.Contains(t, faults[0].Message, message)
	require.Equal(t, severity, faults[0].Severity)
	line := slices.Index(strings.Split(text, "\n"), "  "+last) + 1
	if strings.HasSuffix(last, ":") {
		line = 5
	}
	require.Equal(t, line, faults[0].Line, faults)
	require.Positive(t, faults[0].Column)
}

func TestBadInputIsRefusedWithItsPosition(t *testing.T) {
	var manyTags []string
	for i := range 50 {
		manyTags = append(manyTags, fmt.Sprintf("k%d: v", i))
	}
	for message, edits := range map[string][]string{
		"vpc_id":                                      {"vpc_id:"},
		"applications":                                {"applications: []"},
		"a private subnet needs its route table":      {"route_table_id:"},
		"must be 1 or 3, not 2":                       {"master_instance_group_instance_count: 2"},
		"configurations_json":                         {`configurations_json: '[{"Classification": }]'`},
		"core_instance_group_autoscaling_policy":      {"core_instance_group_autoscaling_policy: '{'"},
		"additional_info":                             {"additional_info: '{a'"},
		"master_allowed_cidr_blocks[1]":               {"master_allowed_cidr_blocks: [10.0.0.0/8, 10.0.0.0/33]"},
		"slave_allowed_cidr_blocks[0]":                {"slave_allowed_cidr_blocks: ['::/0']"},
		"would have 65 characters, and IAM allows 64": {"name: " + strings.Repeat("n", 49)},
		`disagrees with region "us-east-1"`:           {"customRegion: eu-west-1"},
		"no name that starts with sg-":                {"name: sg"},
		"must have 1 to 200 characters":               {"name: ___"},
		"two parts the same name":                     {"attributes: [managed]"},
		"regex_replace_chars":                         {"regex_replace_chars: /[/"},
		"must be 0 or at least 6":                     {"id_length_limit: 5"},
		"are reserved":                                {"tags: {billet.dev/owner: me}"},
		"may have only letters":                       {`tags: {note: "a\e[31m\n"}`},
		"for the same; keep one":                      {"tags: {name: x}"},
		"AWS allows 50":                               {"tags: {" + strings.Join(manyTags, ", ") + "}"},
		"needs release 5.28.0":                        {"release_label:", "step_concurrency_level: 2"},
		"needs release 5.30.0":                        {"release_label:", "auto_termination_idle_timeout: 60"},
		"is needed when create_task_instance_group":   {withTask, "task_instance_group_instance_type:"},
		"is not a price":                              {"core_instance_group_bid_price: NaN"},
		"is needed for io1 volumes":                   {"core_instance_group_ebs_type: io1", "core_instance_group_ebs_iops:"},
		"so existing_service_role_arn is needed":      {"service_role_enabled: false"},
		"so managed_master_security_group is needed":  {"use_existing_managed_master_security_group: true"},
		"subnet_type":                                 {"subnet_type: privat"},
		"be a region":                                 {"region: example.com/"},
		`did you mean "key_name"`:                     {"keyname: ops"},
	} {
		t.Run(message, func(t *testing.T) { only(t, diag.Error, message, edits...) })
	}
}

func TestParametersWithoutEffectDrawAWarning(t *testing.T) {
	for message, edits := range map[string][]string{
		"additional_tag_map: has no effect":             {"additional_tag_map: {a: b}"},
		"descriptor_formats: has no effect":             {"descriptor_formats: {a: b}"},
		"in a public subnet":                            {"subnet_type: public", "route_table_id: rtb-0a"},
		"without zone_id":                               {"master_dns_name: etl"},
		"while create_task_instance_group is false":     {taskType},
		"while service_role_enabled is true":            {"existing_service_role_arn: theirs"},
		"while kerberos_enabled is false":               {"kerberos_realm: A.B"},
		"managed_slave_security_group is false":         {"managed_slave_security_group: sg-0a"},
		"unless block public access is off":             {"subnet_type: public", "route_table_id:", "master_allowed_cidr_blocks: [0.0.0.0/0]"},
		"AWS no longer honours false":                   {"visible_to_all_users: false"},
		"additional_master_security_group is true":      {"use_existing_additional_master_security_group: true", "master_allowed_cidr_blocks: [10.0.0.0/8]"},
		"providerRef":                                   {"providerRef: {name: aws}"},
		"writeConnectionSecretToRef":                    {"writeConnectionSecretToRef: {name: out, namespace: data}"},
		"refused without kerberos_kdc_admin_password":   {"kerberos_enabled: true"},
		"forceDelete":                                   {"forceDelete: true"},
		"security_configuration that turns Kerberos on": {"kerberos_kdc_admin_password: word", "kerberos_enabled: true"},
	} {
		t.Run(message, func(t *testing.T) { only(t, diag.Warning, message, edits...) })
	}
}

func TestTheModulesDefaultsMayBeSpelledOut(t *testing.T) {
	require.Empty(t, validate(cluster("etl",
		"name: "+strings.Repeat("n", 48), "customRegion: us-east-1", "deleteResource: true", "configurations_json: ''", "additional_info: null", "zone_id: ''",
		"managed_master_security_group: ''", "existing_service_role_arn: ''", "emr_role_permissions_boundary: ''", "core_instance_group_bid_price: ''",
		"core_instance_group_autoscaling_policy: null", "task_instance_group_ebs_size: 10", "task_instance_group_instance_count: 1", "steps: []", "bootstrap_action: []",
		"master_allowed_cidr_blocks: []", "kerberos_realm: EC2.INTERNAL", "additional_tag_map: {}", "descriptor_formats: {}", "id_length_limit: 0", "tags: {}")))
}

func TestStarterAndExamplesApply(t *testing.T) {
	inAccount(t, func(a *account) {
		starter := "apiVersion: billet.dev/v1\nkind: EMRCluster\nmetadata: {name: etl}\nspec:\n  " + strings.ReplaceAll(emr.Kinds()[0].Starter, "\n", "\n  ")
		require.Empty(a, validate(starter))
		texts := []string{starter}
		for _, path := range must(filepath.Glob(testkit.Root(a, "examples", "emr", "*"))) {
			texts = append(texts, string(must(os.ReadFile(path))))
		}
		require.Greater(a, len(texts), 1)
		for _, text := range texts {
			require.Empty(a, notes(a.apply(text).Plan))
			a.destroy(text)
		}
	})
}
