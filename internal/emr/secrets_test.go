package emr_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/engine"
)

const marker = "MARKER"

func withSecrets(more ...string) string {
	return cluster("etl", append([]string{
		"kerberos_enabled: true", "security_configuration: kerberos", "kerberos_kdc_admin_password: kdc-MARKER",
		"kerberos_cross_realm_trust_principal_password: trust-MARKER", "kerberos_ad_domain_join_password: join-MARKER",
		secretConfigurations("4g"),
		"bootstrap_action: [{name: b, path: 's3://b/c', args: [--db-password, boot-MARKER]}]",
		"steps: [{name: s, action_on_failure: CONTINUE, hadoop_jar_step: {jar: j, args: [--conf, spark.api.token=step-MARKER], properties: {db.pwd: jar-MARKER}}}]",
		`additional_info: {proxyPassword: info-MARKER}`,
	}, more...)...)
}

func secretConfigurations(memory string) string {
	return `configurations_json: '[{"Classification": "hive-site", "Properties": {"javax.jdo.option.ConnectionPassword": "hive-MARKER", "memory": "` + memory + `",
    "javax.jdo.option.ConnectionURL": "jdbc:mysql://db/hive?user=hive&password=url-MARKER", "broker": "amqp://user:amqp-MARKER@mq/"}},
    {"Classification": "hadoop-env", "Configurations": [{"Classification": "export", "Properties": {"AWS_SECRET_ACCESS_KEY": "env-MARKER"}}]}]'`
}

type lockedBuffer struct {
	sync.Mutex
	bytes.Buffer
}

func (b *lockedBuffer) Write(text []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.Buffer.Write(text)
}

func TestSecretsReachOnlyTheCallsThatNeedThem(t *testing.T) {
	inAccount(t, func(a *account) {
		shown := new(lockedBuffer)
		a.access.Debug = shown
		show := func(run *engine.Run) {
			_ = run.Apply(a.Context(), engine.ApplyOptions{Progress: func(e engine.Event) { fmt.Fprintln(shown, e.Step, e.Waiting) }})
			for _, item := range run.Items {
				p := item.Plan
				fmt.Fprintln(shown, item.Err, string(must(json.Marshal([]any{p.Changes, p.Notes, p.Losses, p.NotChecked, p.Refusals, p.State, item.State}))))
			}
			for _, c := range a.calls {
				if c.operation != "RunJobFlow" && !strings.HasSuffix(c.operation, "InstanceGroups") {
					fmt.Fprintln(shown, c.body)
				}
			}
		}
		a.refuse("RunJobFlow", "ValidationException", "bad: kdc-MARKER hive-MARKER url-MARKER boot-MARKER env-MARKER info-MARKER")
		show(a.planAll(withSecrets()))
		require.Contains(a, shown.String(), "bad: (secret) (secret)")
		a.sim.Before = nil

		// Some emulators, and perhaps EMR for some names, return passwords as they were sent.
		a.rewrite("DescribeCluster", "********", "echo-MARKER")
		show(a.planAll(withSecrets()))
		require.Equal(a, 11, strings.Count(a.sent("RunJobFlow")[0], marker))
		a.settled(withSecrets())
		show(a.planAll(withSecrets(secretConfigurations("8g"), withTask, taskType), disrupt))
		require.Contains(a, a.sent("ModifyInstanceGroups")[0], "hive-MARKER")
		exported := a.export("etl")
		fmt.Fprintln(shown, exported, string(must(json.Marshal(a.find("etl")[0].State))))
		a.settled(exported)
		a.stopped(exported, "is still the placeholder (secret)", replace)
		a.stopped(exported, "kerberos_kdc_admin_password is needed", replace)
		show(a.planAll(cluster("etl"), replace))
		show(a.planDestroy(withSecrets()))
		require.Empty(a, a.sim.Inventory())

		for line := range strings.Lines(shown.String()) {
			require.NotContains(a, line, marker)
		}
	})
}

func TestFaultsDoNotQuoteSecrets(t *testing.T) {
	for _, edit := range []string{
		`configurations_json: '[{"Classification": "hive-site", "Properties": {"password": "MARKER" "a": 1}}]'`,
		`configurations_json: '[{"Classification": "hive-site", "Properties": {"password": MARKER}}]'`,
		`configurations_json: '{"Classification": "hive-site", "Properties": {"password": "MARKER"}}'`,
		`configurations_json: [{Classification: hive-site, Properties: "password=MARKER"}]`,
		`configurations_json: [{Classification: hive-site, Properties: {password: [MARKER]}}]`,
		`configurations_json: ["password=MARKER"]`,
		`additional_info: '{"password": "MARKER"'`,
		`kerberos_kdc_admin_password: [MARKER]`,
	} {
		faults := validate(cluster("etl", edit))
		require.True(t, faults.HasErrors(), edit)
		require.NotContains(t, faults.String(), marker)
	}
}
