package cdp_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/cdp"
)

func TestBadInputIsReportedOnceAtItsPlace(t *testing.T) {
	without := func(spec, part string) string { return environment(strings.Replace(spec, part, "", 1)) }
	for _, test := range []struct{ text, at, message string }{
		{environment(onAWS, "name: Bad_Name"), "name: Bad", "5 to 28 lower-case"},
		{environment(onAWS, "name: -abcd"), "name: -", "not start with a hyphen"},
		{environment(onAWS, "state: absent"), "state", "billet destroy"},
		{environment("tags: {a: b}"), "{tags", "needs cloud, to create the environment, or credential"},
		{environment(onAWS, "public_key_text: k"), "public_key_text", "cannot be given with public_key_id"},
		{environment("credential: c, network_cidr: 10.0.0.0/33"), "10.0", "not a CIDR block"},
		{environment("credential: c, inbound_cidr: '10.0.0.0/8,any'"), "inbound_cidr", `"any" is not a CIDR block`},
		{environment("credential: c, public_key_text: -----BEGIN PRIVATE KEY-----"), "public_key_text", "give the public one"},
		{environment(onAWS, "backup_location: 'gs://b'"), "backup_location", "starts with s3a://"},
		{environment(onAWS, "cdp_region: 'example.com/'"), "'example", "control-plane region"},
		{without(onAWS, "region: us-east-1, "), "cloud", "aws needs region"},
		{without(onAWS, "vpc_id: vpc-1, subnet_ids: [a, b], "), "cloud", "needs vpc_id or network_cidr"},
		{without(onAWS, ", knox_sg: sg-2"), "default_sg", "needs knox_sg"},
		{without(onAzure, "resource_gp: rg, "), "cloud", "azure needs resource_gp"},
		{without(onGCP, ", subnet_ids: [a]"), "vpc_id", "needs subnet_ids"},
		{environment(onAWS, "project: p"), "project", "warning: project: has no effect on aws"},
		{environment(onGCP, "inbound_cidr: 10.0.0.0/8"), "inbound_cidr", "warning: inbound_cidr: has no effect on gcp"},
		{resource("MLWorkspace", "lab", "tls: no"), "{tls", "environment: is required"},
		{workspace("name: a/b"), "name: a/b", "must not contain /"},
		{workspace("ip_addresses: [10.0.0.1]"), "10.0", "not a CIDR block"},
		{workspace(groups("instanceType: a, autoscaling: {minInstances: 3, maxInstances: 2}")), "minInstances", "3 is more than maxInstances"},
		{workspace(groups("name: a, instanceType: a", "instanceType: b, name: 'a'")), "name: 'a'", "already named"},
		{workspace(strings.Replace(groups(cpu), "sample", "other", 1)), "environmentName", `the workspace's environment is "sample"`},
		{workspace(strings.Replace(groups(cpu), "{", "{wait: yes, ", 1)), "wait", "warning: k8s_request.wait: belongs beside"},
	} {
		faults := load(cdp.Kinds(), test.text).Diagnostics
		require.Len(t, faults, 1, test.text)
		require.Contains(t, faults[0].String(), test.message)
		there := strings.Split(test.text, "\n")[faults[0].Line-1][faults[0].Column-1:]
		require.True(t, strings.HasPrefix(there, test.at), "%s is reported at %q", faults[0].Message, there)
	}
}

func TestEveryParameterReachesTheRequest(t *testing.T) {
	inWorld(t, func(w *world) {
		const common = "proxy: p, freeipa: {multiAz: true}, zones: [z], endpoint_access_scheme: PRIVATE, endpoint_access_subnets: [g]"
		for i, spec := range []string{onAzure, onGCP + ", default_sg: d, knox_sg: k"} {
			require.NoError(w, w.apply(resource("CDPEnvironment", "cloud-"+"ab"[i:], spec, common)))
			writes, _ := writesOf(w.take())
			require.Subset(w, writes[0].Body, object{
				"proxyConfigName": "p", "freeIpa": object{"instanceCountByGroup": 2.0, "multiAz": true}, "availabilityZones": []any{"z"},
				"endpointAccessGatewayScheme": "PRIVATE", "endpointAccessGatewaySubnetIds": []any{"g"}, "usePublicIp": false,
				"securityAccess": []object{{"cidr": "10.0.0.0/8"}, {"defaultSecurityGroupId": "d", "securityGroupIdForKnox": "k"}}[i],
			})
		}
		w.has(environment(onAWS))
		text := workspace("k8s_ip_ranges: [10.0.0.0/8], loadbalancer_subnets: [s], yunikorn: yes, enhanced_volume_performance: no, global_access_loadbalancer: yes",
			"subdomain: d, resource_pool: {cpu: 8, memory_quota: 32}, outbound_type: outbound_type_udr, database: {existing_database_port: 5432}")
		require.NoError(w, w.apply(text))
		require.Subset(w, w.wrote("createWorkspace")[0].Body, object{
			"authorizedIPRanges": []any{"10.0.0.0/8"}, "whitelistAuthorizedIPRanges": true, "subnetsForLoadBalancers": []any{"s"},
			"enableYunikorn": true, "enableEnhancedPerformance": false, "enableGlobalAccessLoadBalancer": true, "staticSubdomain": "d",
			"resourcePoolConfig": object{"workspaceQuota": object{"cpuQuota": "8", "memoryQuota": "32"}},
			"outboundTypes":      []any{"OUTBOUND_TYPE_UDR"}, "existingDatabaseConfig": object{"existingDatabasePort": "5432"},
		})
		w.settled(text)
	})
}
