package cdp

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/billet/billet/internal/cdp/controlplane"
)

type (
	environmentWrite  = write[controlplane.Environment]
	environmentUpdate = update[controlplane.Environment]
)

func environmentCall(name string, operation controlplane.Operation, request object) environmentWrite {
	return environmentWrite{name: name, operation: "environments2/" + operation, request: always[controlplane.Environment](sent(request))}
}

func createEnvironment(spec *environmentSpec) environmentWrite {
	logs := object{"storageLocationBase": spec.LogLocation, "backupStorageLocationBase": spec.BackupLocation}
	access := object{"defaultSecurityGroupId": spec.DefaultSG, "securityGroupIdForKnox": spec.KnoxSG}
	freeIPA := object{"instanceCountByGroup": spec.FreeIPA.InstanceCountByGroup.Value, "multiAz": ifGiven(spec.FreeIPA.MultiAZ)}
	request := object{
		"environmentName": spec.Name, "credentialName": spec.Credential, "region": spec.Region, "description": spec.Description,
		"tags": tagList(spec.Tags), "enableTunnel": spec.Tunnel.Value, "workloadAnalytics": spec.WorkloadAnalytics.Value,
		"logStorage": logs, "securityAccess": access, "freeIpa": freeIPA, "proxyConfigName": spec.Proxy.Value,
		"endpointAccessGatewayScheme": spec.EndpointAccessScheme, "endpointAccessGatewaySubnetIds": nonEmpty(spec.EndpointAccessSubnets),
	}
	var operation controlplane.Operation
	switch spec.Cloud {
	case aws:
		operation, logs["instanceProfile"], access["cidr"] = "createAWSEnvironment", spec.LogIdentity, spec.InboundCIDR
		request["authentication"] = object{"publicKeyId": spec.PublicKeyID, "publicKey": spec.PublicKeyText}
		request["vpcId"], request["subnetIds"], request["networkCidr"] = spec.VPCID, nonEmpty(spec.SubnetIDs), spec.NetworkCIDR
		if !spec.FreeIPA.InstanceCountByGroup.Given {
			freeIPA["multiAz"] = spec.FreeIPA.MultiAZ.Value
		}
	case azure:
		operation, logs["managedIdentity"], access["cidr"] = "createAzureEnvironment", spec.LogIdentity, spec.InboundCIDR
		request["newNetworkParams"] = object{"networkCidr": spec.NetworkCIDR}
		if spec.VPCID != "" {
			request["existingNetworkParams"] = object{"networkId": spec.VPCID, "subnetIds": spec.SubnetIDs, "resourceGroupName": spec.ResourceGroup}
		}
		if spec.UseSingleResourceGroup.Value {
			request["resourceGroupName"] = spec.ResourceGroup
		}
	case gcp:
		operation, logs["serviceAccountEmail"] = "createGCPEnvironment", spec.LogIdentity
		request["existingNetworkParams"] = object{"networkName": spec.VPCID, "subnetNames": spec.SubnetIDs, "sharedProjectId": spec.Project}
	}
	if spec.Cloud != aws {
		request["publicKey"], request["usePublicIp"], request["availabilityZones"] = spec.PublicKeyText, spec.PublicIP.Value, nonEmpty(spec.Zones)
	}
	create := environmentCall("create the environment", operation, request)
	create.explain = func(err error) error {
		if spec.NetworkCIDR != "" && controlplane.Rejected(err) {
			return fmt.Errorf("%w; note that since April 2025 CDP may refuse network_cidr: if so, create the network yourself and give vpc_id and subnet_ids", err)
		}
		return err
	}
	return create
}

// environmentUpdates lists every change that CDP can make to an environment, in the order to make them.
func environmentUpdates(client *controlplane.Client, spec *environmentSpec, live *environment) []environmentUpdate {
	forNewHubs := func(name string, operation controlplane.Operation, request object, parameters ...string) environmentUpdate {
		request["environment"] = live.Name
		return environmentUpdate{write: environmentCall(name, operation, request), parameters: parameters, note: "reaches only Data Hubs created afterwards"}
	}
	proxy := object{"proxyConfigName": spec.Proxy.Value}
	if spec.Proxy.Value == "" {
		proxy["removeProxy"] = true
	}
	// CDP does not say whether this call merges or replaces, so it is sent every tag that is to stay.
	tags := forNewHubs("change the tags", "updateTags", object{}, "tags")
	tags.request = func(live *environment) object {
		all := map[string]string{}
		maps.Copy(all, live.Details.Tags.UserDefined)
		maps.Copy(all, spec.Tags)
		return object{"environment": live.Name, "tags": all}
	}
	// A credential can be changed in any status, and a bad one is a common reason for a failed start.
	credential := environmentCall("change the credential", "changeEnvironmentCredential", object{"environmentName": live.Name, "credentialName": spec.Credential})
	credential.eager = true
	return []environmentUpdate{
		{write: credential, parameters: []string{"credential"}},
		{
			write:      environmentCall("change workload analytics", "setTelemetryFeatures", object{"environmentName": live.Name, "workloadAnalytics": spec.WorkloadAnalytics.Value}),
			parameters: []string{"workload_analytics"},
		},
		forNewHubs("change the subnets", "updateSubnet", object{"subnetIds": spec.SubnetIDs}, "subnet_ids"),
		forNewHubs("change the security groups", "updateSecurityAccess",
			object{"gatewayNodeSecurityGroupId": spec.KnoxSG, "defaultSecurityGroupId": spec.DefaultSG}, "default_sg", "knox_sg"),
		forNewHubs("change the SSH key", "updateSshKey",
			object{"existingPublicKeyId": spec.PublicKeyID, "newPublicKey": spec.PublicKeyText}, "public_key_id", "public_key_text"),
		forNewHubs("change the proxy", "updateProxyConfig", proxy, "proxy"),
		tags,
		onRunningHosts(client, spec, live, updateGateway(spec, live)),
		onRunningHosts(client, spec, live, scaleFreeIPA(spec, live)),
	}
}

func updateGateway(spec *environmentSpec, live *environment) environmentUpdate {
	network, subnets := live.Details.Network, spec.EndpointAccessSubnets
	if subnets == nil {
		subnets = nonEmpty(network.EndpointAccessGatewaySubnetIDs)
	}
	return environmentUpdate{
		parameters: []string{"endpoint_access_scheme", "endpoint_access_subnets"},
		write: environmentCall("change the endpoint gateway", "setEndpointAccessGateway", object{
			"environment": live.Name, "endpointAccessGatewaySubnetIds": subnets,
			"endpointAccessGatewayScheme": cmp.Or(spec.EndpointAccessScheme, network.EndpointAccessGatewayScheme, "PRIVATE"),
		}),
	}
}

func scaleFreeIPA(spec *environmentSpec, live *environment) environmentUpdate {
	count, operation := spec.FreeIPA.InstanceCountByGroup.Value, controlplane.Operation("upscaleFreeipa")
	if count < freeIPACount(live) {
		operation = "downscaleFreeipa"
	}
	availability := map[int]string{2: "TWO_NODE_BASED", 3: "HA"}[count]
	u := environmentUpdate{
		parameters: []string{"freeipa.instanceCountByGroup"},
		write:      environmentCall("resize FreeIPA", operation, object{"environmentName": live.Name, "targetAvailabilityType": availability}),
	}
	if availability == "" {
		u.refusal = "CDP resizes FreeIPA only to 2 or 3 servers"
	}
	return u
}

// onRunningHosts marks an update that is work on the hosts, and may go on with no sign in the status.
func onRunningHosts(client *controlplane.Client, spec *environmentSpec, live *environment, u environmentUpdate) environmentUpdate {
	if goingDown(live) && !wantsStarted(spec) {
		u.refusal = cmp.Or(u.refusal, "the environment is stopped; start it first")
	}
	u.hold = func(ctx context.Context, _ bool) string {
		if progress := client.Immediate().Progress(ctx, live.Name, ""); progress.Running() {
			return "operation " + progress.OperationName + " is under way"
		}
		return ""
	}
	return u
}
