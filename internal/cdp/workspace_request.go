package cdp

import (
	"cmp"
	"fmt"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/cdp/controlplane"
)

type (
	workspaceWrite  = write[controlplane.Workspace]
	workspaceUpdate = update[controlplane.Workspace]
)

func workspaceCall(name string, operation controlplane.Operation, request object) workspaceWrite {
	return workspaceWrite{name: name, operation: "ml/" + operation, request: always[controlplane.Workspace](sent(request))}
}

func createWorkspace(spec *workspaceSpec) workspaceWrite {
	request := object{
		"environmentName": spec.Environment, "workspaceName": spec.Name, "disableTLS": !spec.TLS.Value,
		"enableMonitoring": spec.Monitoring.Value, "enableGovernance": spec.Governance.Value, "enableModelMetrics": spec.Metrics.Value,
		"usePublicLoadBalancer": spec.PublicLoadBalancer.Value, "privateCluster": spec.PrivateCluster.Value,
		"existingNFS": spec.NFS, "nfsVersion": spec.NFSVersion, "staticSubdomain": spec.Subdomain,
		"loadBalancerIPWhitelists": spec.IPAddresses, "subnetsForLoadBalancers": spec.LoadBalancerSubnets,
		"enableYunikorn": ifGiven(spec.Yunikorn), "enableEnhancedPerformance": ifGiven(spec.EnhancedVolumePerformance),
		"enableGlobalAccessLoadBalancer": ifGiven(spec.GlobalAccessLoadBalancer),
	}
	if spec.OutboundType != "" {
		request["outboundTypes"] = []string{spec.OutboundType}
	}
	// Without the flag, the service lets every address in whatever the list says.
	if len(spec.K8sIPRanges) > 0 {
		request["authorizedIPRanges"], request["whitelistAuthorizedIPRanges"] = spec.K8sIPRanges, true
	}
	if db := spec.Database; db != nil {
		request["existingDatabaseConfig"] = object{
			"existingDatabaseHost": db.Host, "existingDatabasePort": db.Port, "existingDatabaseName": db.Name,
			"existingDatabaseUser": db.User, "existingDatabasePassword": db.Password.Reveal(),
		}
	}
	if pool := spec.ResourcePool; pool != nil {
		request["resourcePoolConfig"] = object{"workspaceQuota": object{"cpuQuota": pool.CPU, "memoryQuota": pool.Memory, "gpuQuota": pool.GPU}}
	}
	if spec.K8sRequest != nil {
		request["provisionK8sRequest"] = clusterRequest(spec.K8sRequest)
	}
	return workspaceCall("create the workspace", "createWorkspace", request)
}

func clusterRequest(cluster *v1.MLCluster) object {
	groups := make([]object, len(cluster.InstanceGroups))
	for i, group := range cluster.InstanceGroups {
		groups[i] = groupRequest(group)
	}
	network := cmp.Or(cluster.Network, &v1.MLNetwork{})
	return object{
		"environmentName": cluster.EnvironmentName, "instanceGroups": groups, "tags": tagList(cluster.Tags),
		"network": object{"plugin": network.Plugin, "topology": object{"subnets": cmp.Or(network.Topology, &v1.MLTopology{}).Subnets}},
	}
}

func groupRequest(group v1.MLInstanceGroup) object {
	request := object{
		"name": group.Name, "instanceType": group.InstanceType, "instanceTier": group.InstanceTier,
		"instanceCount": group.InstanceCount, "ingressRules": group.IngressRules,
	}
	if bounds := group.Autoscaling; bounds != nil {
		request["autoscaling"] = object{"enabled": bounds.Enabled, "minInstances": bounds.MinInstances, "maxInstances": bounds.MaxInstances}
	}
	if group.RootVolume != nil {
		request["rootVolume"] = object{"size": group.RootVolume.Size}
	}
	return sent(request)
}

// workspaceUpdates lists every change that CDP can make to a workspace, in the order to make them.
func workspaceUpdates(spec *workspaceSpec, live *workspace) []workspaceUpdate {
	allow := func(parameter string, ranges []string, w workspaceWrite) workspaceUpdate {
		u := workspaceUpdate{write: w, parameters: []string{parameter}}
		if len(ranges) == 0 {
			u.note = "lets every address in"
		}
		return u
	}
	updates := []workspaceUpdate{
		allow("ip_addresses", spec.IPAddresses, workspaceCall("change the load balancer's allow list", "modifyWorkspaceLoadBalancer",
			object{"workspaceCrn": live.CRN, "loadBalancerIPAllowLists": spec.IPAddresses})),
		allow("k8s_ip_ranges", spec.K8sIPRanges, workspaceCall("change the Kubernetes API's allow list", "modifyClusterSecurity",
			object{"workspaceCrn": live.CRN, "authorizedIPRanges": spec.K8sIPRanges, "allowlistAuthorizedIPRanges": len(spec.K8sIPRanges) > 0})),
	}
	for _, pair := range pairGroups(spec, live) {
		switch {
		case pair.have == nil:
			updates = append(updates, workspaceUpdate{
				parameters: []string{pair.path}, refusal: pair.problem,
				write: workspaceCall("add instance group "+pair.want.Name, "addInstanceGroups",
					object{"workspaceCrn": live.CRN, "instanceGroups": []object{groupRequest(pair.want)}}),
			})
		case pair.want.Autoscaling != nil:
			updates = append(updates, resizeGroup(live, pair))
		}
	}
	if live.Class == controlplane.Stopped || live.Class == controlplane.Stopping {
		for i := range updates {
			updates[i].refusal = "the workspace is suspended; resume it first"
		}
	}
	return updates
}

func resizeGroup(live *workspace, pair groupPair) workspaceUpdate {
	group, bounds := *pair.have, pair.want.Autoscaling
	u := workspaceUpdate{
		parameters: []string{pair.path + ".autoscaling"}, note: "group " + groupName(group),
		write: workspaceCall("resize instance group "+groupName(group), "modifyClusterInstanceGroup", object{
			"workspaceCrn": live.CRN, "instanceGroupName": group.InstanceGroupName, "name": group.Name,
			"instanceType": group.InstanceType, "min": bounds.MinInstances, "max": bounds.MaxInstances,
		}),
	}
	if bounds.MaxInstances < min(len(group.Instances), group.MaxInstances) {
		// The note is part of the plan's digest, so it leaves out how many nodes run at this moment.
		u.disruptive, u.note = true, fmt.Sprintf("%s has more than %d nodes now; the rest go, with the sessions and jobs on them", u.note, bounds.MaxInstances)
	}
	return u
}
