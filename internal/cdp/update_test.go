package cdp_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/engine"
)

const cpu = "name: cpu, instanceType: small, autoscaling: {minInstances: 1, maxInstances: 2}"

func TestChangesInPlace(t *testing.T) {
	const futureOnly = "reaches only Data Hubs created afterwards"
	env := func(spec string) string { return environment("credential: cred", spec) }
	for _, test := range []struct{ text, write, body, note string }{
		{environment("credential: new"), "changeEnvironmentCredential", `{"environmentName":"sample","credentialName":"new"}`, ""},
		{env("workload_analytics: no"), "setTelemetryFeatures", `{"environmentName":"sample","workloadAnalytics":false}`, ""},
		{env("vpc_id: vpc-1, subnet_ids: [b, c]"), "updateSubnet", `{"environment":"sample","subnetIds":["b","c"]}`, futureOnly},
		{env("default_sg: sg-1, knox_sg: sg-3"), "updateSecurityAccess", `{"environment":"sample","defaultSecurityGroupId":"sg-1","gatewayNodeSecurityGroupId":"sg-3"}`, futureOnly},
		{env("public_key_id: new"), "updateSshKey", `{"environment":"sample","existingPublicKeyId":"new"}`, futureOnly},
		{env("public_key_text: ssh-rsa B"), "updateSshKey", `{"environment":"sample","newPublicKey":"ssh-rsa B"}`, futureOnly},
		{env("proxy: new"), "updateProxyConfig", `{"environment":"sample","proxyConfigName":"new"}`, futureOnly},
		{env("proxy: ''"), "updateProxyConfig", `{"environment":"sample","removeProxy":true}`, futureOnly},
		{env("tags: {a.b: ''}"), "updateTags", `{"environment":"sample","tags":{"kept":"1","a.b":""}}`, futureOnly},
		{env("endpoint_access_scheme: public"), "setEndpointAccessGateway", `{"environment":"sample","endpointAccessGatewayScheme":"PUBLIC","endpointAccessGatewaySubnetIds":["g"]}`, ""},
		{env("endpoint_access_subnets: [h]"), "setEndpointAccessGateway", `{"environment":"sample","endpointAccessGatewayScheme":"PRIVATE","endpointAccessGatewaySubnetIds":["h"]}`, ""},
		{env("freeipa: {instanceCountByGroup: 2}"), "downscaleFreeipa", `{"environmentName":"sample","targetAvailabilityType":"TWO_NODE_BASED"}`, ""},
		{workspace("ip_addresses: []"), "modifyWorkspaceLoadBalancer", `{"loadBalancerIPAllowLists":[]}`, "lets every address in"},
		{workspace("k8s_ip_ranges: [10.0.0.0/8]"), "modifyClusterSecurity", `{"allowlistAuthorizedIPRanges":true,"authorizedIPRanges":["10.0.0.0/8"]}`, ""},
		{
			workspace(groups("name: cpu, instanceType: small, autoscaling: {minInstance: 0, maxInstance: 2}")), "modifyClusterInstanceGroup",
			`{"instanceGroupName":"mlcpu0","name":"cpu","instanceType":"small","min":0,"max":2}`, "group cpu",
		},
		{workspace(groups("name: more, instanceType: small")), "addInstanceGroups", `{"instanceGroups":[{"name":"more","instanceType":"small","instanceCount":0}]}`, ""},
	} {
		t.Run(test.write, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.has(environment(onAWS, "tags: {kept: 1}, proxy: old, endpoint_access_subnets: [g], freeipa: {instanceCountByGroup: 3}"),
					workspace("ip_addresses: [10.0.0.0/8]", groups(cpu)))
				run := w.plan(test.text)
				require.Len(w, run.Items[0].Plan.Changes, 1)
				require.Equal(w, test.note, run.Items[0].Plan.Changes[0].Note)
				require.NoError(w, w.run(run))
				body := maps.Clone(w.wrote(test.write)[0].Body)
				delete(body, "workspaceCrn")
				require.JSONEq(w, test.body, asJSON(body))
				w.settled(test.text)
			})
		})
	}
}

func TestOtherDifferencesAreRefusedByName(t *testing.T) {
	inWorld(t, func(w *world) {
		w.has(environment(onAWS), workspace(groups(cpu+", rootVolume: {size: 50}")))
		env := func(spec string) string { return environment("credential: new", spec) }
		for path, text := range map[string]string{
			"cloud":                        environment(onGCP),
			"region":                       env("region: eu-west-1"),
			"description":                  env("desc: new"),
			"log_location":                 env("log_location: 's3a://other'"),
			"log_identity":                 env("log_identity: other"),
			"backup_location":              env("backup_location: 's3a://other'"),
			"vpc_id":                       env("vpc_id: vpc-2, subnet_ids: [a, b]"),
			"inbound_cidr":                 env("inbound_cidr: 10.0.0.0/8"),
			"tunnel":                       env("tunnel: true"),
			"freeipa.multiAz":              env("freeipa: {multiAz: true}"),
			"freeipa.instanceCountByGroup": env("freeipa: {instanceCountByGroup: 5}"),
			"tls":                          workspace("tls: false"),
			"monitoring":                   workspace("monitoring: true"),
			"governance":                   workspace("governance: true"),
			"metrics":                      workspace("metrics: true"),
			"private_cluster":              workspace("private_cluster: true"),
			"public_loadbalancer":          workspace("public_loadbalancer: true"),
			"k8s_request.tags.team":        workspace(strings.Replace(groups(cpu), "{", "{tags: {team: a}, ", 1)),

			"k8s_request.instanceGroups[0]":                 workspace(groups("instanceType: large")),
			"k8s_request.instanceGroups[0].instanceType":    workspace(groups("name: cpu, instanceType: large")),
			"k8s_request.instanceGroups[0].rootVolume.size": workspace(groups(cpu + ", rootVolume: {size: 60}")),
		} {
			require.ErrorContains(w, w.apply(text), path+" cannot be changed: ")
			w.wrote()
		}
		targets := w.targets(environment(onAWS) + workspace())
		run := engine.New(w.access()).Plan(w.Context(), targets, engine.Consent{Replace: targets})
		require.ErrorContains(w, w.run(run), "never replaced")
		w.wrote()
	})
}

func TestOnlyWhatIsGivenIsCompared(t *testing.T) {
	inWorld(t, func(w *world) {
		w.has(environment(onAzure, "tunnel: true, workload_analytics: false, proxy: p, tags: {a: 1, b: 2}, freeipa: {instanceCountByGroup: 3}"),
			workspace("tls: false, monitoring: true, ip_addresses: [10.0.0.0/8]", groups(cpu, "name: gpu, instanceType: big")))
		respelt := strings.NewReplacer("westeurope", "West Europe", "logs@b", "logs@b/", "ssh-rsa AAAA", `"ssh-rsa AAAA\n"`, "rg", "RG").Replace(onAzure)
		text := environment(respelt, "tags: {a: 1}, zones: [1]") + workspace("nfs: 'h:/p', database: {existingDatabasePassword: pw}", groups(cpu+", instanceTier: SPOT"))
		w.settled(text)
		items := w.plan(text).Items
		require.Equal(w, []string{"zones"}, items[0].Plan.NotChecked)
		require.Equal(w, []string{"tags that the spec does not name are kept: b"}, items[0].Plan.Notes)
		require.Equal(w, []string{"database.existingDatabasePassword", "nfs", "k8s_request.instanceGroups[0].instanceTier"}, items[1].Plan.NotChecked)
		require.Equal(w, []string{"instance groups that the spec does not name are kept: gpu"}, items[1].Plan.Notes)
	})
}

func TestGroupsAreMatchedWhenCDPDoesNotReturnTheirNames(t *testing.T) {
	inWorld(t, func(w *world) {
		group := func(name, most string) string {
			return "name: " + name + ", instanceType: m5.2xlarge, autoscaling: {minInstances: 1, maxInstances: " + most + "}"
		}
		w.has(environment(onAWS), workspace(groups(group("a", "2"), group("b", "4"))))
		w.edits("workspace", func(description object) {
			for _, group := range description["instanceGroups"].([]any) {
				delete(group.(object), "name")
			}
		})
		w.settled(workspace(groups(group("b", "4"), group("a", "2"))))
		require.ErrorContains(w, w.apply(workspace(groups(group("b", "5"), group("a", "2")))), "no one group")
		require.ErrorContains(w, w.apply(workspace(groups(group("''", "7"), group("''", "8")))), "no one group")
		w.wrote()
		for name, most := range map[string]string{"mlcpu1": "5", "''": "6"} {
			require.NoError(w, w.apply(workspace(groups(group(name, most), group("a", "2")))))
			require.Equal(w, "mlcpu1", w.wrote("modifyClusterInstanceGroup")[0].Body["instanceGroupName"])
		}
	})
}

func TestAStoppedEnvironment(t *testing.T) {
	inWorld(t, func(w *world) {
		w.has(environment(onAWS, "state: stopped"))
		w.settled(environment(onAWS))
		require.ErrorContains(w, w.apply(workspace()), "environment sample is ENV_STOPPED")
		w.take()
		require.NoError(w, w.apply(environment(onAWS, "tags: {a: b}")))
		w.wrote("updateTags")
		require.ErrorContains(w, w.apply(environment(onAWS, "endpoint_access_scheme: PUBLIC")), "start it first")
		require.NoError(w, w.apply(environment("state: present, credential: new, endpoint_access_scheme: PUBLIC")))
		w.wrote("changeEnvironmentCredential", "startEnvironment", "setEndpointAccessGateway")
		require.NoError(w, w.apply(environment("state: stopped, endpoint_access_scheme: PRIVATE")))
		w.wrote("setEndpointAccessGateway", "stopEnvironment")
	})
}

func TestAnOperationThatLeavesNoTraceInTheStatus(t *testing.T) {
	progress := func(status string) answer {
		return answer{200, object{"operationName": "Upscale", "operationStatus": status}}
	}
	inWorld(t, func(w *world) {
		w.has(environment(onAWS))
		text := environment(onAWS, "freeipa: {instanceCountByGroup: 3}")
		w.answers("getOperation", progress("RUNNING"), progress("FINISHED"), progress("RUNNING"), progress("FAILED"))
		w.answers("upscaleFreeipa", answer{200, object{"operationId": "op-1"}})
		require.ErrorContains(w, w.apply(text), "operation op-1 ended as FAILED")
		w.wrote("upscaleFreeipa")

		w.alwaysAnswers("getOperation", refusal(501, "UNIMPLEMENTED", ""))
		require.NoError(w, w.apply(text))
		w.settled(text)
	})
}

func TestAMaximumBelowTheNodesThatRunIsDisruptive(t *testing.T) {
	inWorld(t, func(w *world) {
		upTo := func(most string) string { return workspace(groups(strings.Replace(cpu, "2", most, 1))) }
		w.has(environment(onAWS), upTo("9"))
		w.edits("workspace", func(description object) {
			dig(description, "instanceGroups", 1).(object)["instances"] = []object{{"instanceId": "a"}, {"instanceId": "b"}, {"instanceId": "c"}}
		})
		w.has(upTo("3"))
		require.ErrorContains(w, w.apply(upTo("2")), "autoscaling.maxInstances is disruptive")
		w.wrote()
		require.NoError(w, w.run(engine.New(w.access()).Plan(w.Context(), w.targets(upTo("2")), engine.Consent{Disruption: true})))
		w.wrote("modifyClusterInstanceGroup")
	})
}

func TestAnEditDuringCreationIsNotPassedOver(t *testing.T) {
	inWorld(t, func(w *world) {
		w.has(environment(onAWS), workspace("wait: false"))
		text := workspace("ip_addresses: [10.0.0.0/8]")
		require.ErrorContains(w, w.apply(text), "created with a different ip_addresses; apply again")
		w.has(text)
		w.settled(text)
	})
}
