package cdpsim

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

func (s *Sim) addWorkspaceOperations() {
	s.operations["ml/createWorkspace"] = s.createWorkspace
	s.operations["ml/listWorkspaces"] = func(object) (object, *failure) {
		summaries := []object{}
		for _, r := range alive(s.workspaces.All()) {
			summaries = append(summaries, describedWorkspace(r).pick(
				"instanceName", "environmentName", "instanceStatus", "instanceUrl", "environmentCrn", "crn", "k8sClusterName", "creatorCrn",
				"version", "httpsEnabled", "filesystemID", "cloudPlatform", "monitoringEnabled", "loadBalancerIPWhitelists", "creationDate"))
		}
		return object{"workspaces": summaries}, nil
	}
	s.onWorkspace("describeWorkspace", func(r *resource, _ object) (object, *failure) { return object{"workspace": describedWorkspace(r)}, nil })
	for name, operation := range map[string]change{
		"deleteWorkspace":             s.deleteWorkspace,
		"modifyWorkspaceLoadBalancer": s.modify(allowIntoLoadBalancer, "loadBalancerIPAllowLists"),
		"modifyClusterSecurity":       s.modify(allowIntoCluster, "allowlistAuthorizedIPRanges", "authorizedIPRanges"),
		"modifyClusterInstanceGroup":  s.modify(resizeGroup, "instanceGroupName", "min", "max", "instanceType"),
		"addInstanceGroups":           s.modify(addGroups, "instanceGroups"),
	} {
		s.onWorkspace(name, saved(s.workspaces, operation))
	}
}

func (s *Sim) onWorkspace(name string, operation change) {
	s.operations["ml/"+name] = func(request object) (object, *failure) {
		key := request.text("workspaceCrn")
		if environment := lookup(s.environments, request.text("environmentName")); key == "" && environment != nil {
			key = environment.Key + "/" + request.text("workspaceName")
		}
		workspace := lookup(s.workspaces, key)
		if workspace == nil {
			return nil, fail(http.StatusNotFound, "NOT_FOUND", "No such workspace")
		}
		return operation(workspace, request)
	}
}

func describedWorkspace(r *resource) object { return r.Doc.with(object{"instanceStatus": r.status()}) }

func (s *Sim) createWorkspace(request object) (object, *failure) {
	if refusal := request.need("environmentName", "workspaceName"); refusal != nil {
		return nil, refusal
	}
	name, environment := request.text("workspaceName"), lookup(s.environments, request.text("environmentName"))
	switch {
	case environment == nil:
		return nil, noEnvironment(request.text("environmentName"))
	case environment.status() != available:
		return nil, invalid("Environment '%s' is not available", environment.Key)
	case lookup(s.workspaces, environment.Key+"/"+name) != nil:
		return nil, fail(http.StatusConflict, "ALREADY_EXISTS", "Workspace '%s' already exists", name)
	}
	cluster, crn := request.at("provisionK8sRequest"), s.newCRN("ml", "workspace")
	id := crn[len(crn)-8:]
	kept := request.pick("loadBalancerIPWhitelists", "nfsVersion", "whitelistAuthorizedIPRanges", "authorizedIPRanges", "subnetsForLoadBalancers", "enableGlobalAccessLoadBalancer")
	r := &resource{Key: environment.Key + "/" + name, Parent: environment.Key, Doc: kept.with(object{
		"instanceName": name, "crn": crn, "environmentName": environment.Key, "environmentCrn": environment.Doc["crn"],
		"cloudPlatform": environment.Doc["cloudPlatform"], "creatorCrn": "crn:altus:iam:us-west-1:" + uuid(0) + ":user:" + uuid(0), "creationDate": now(),
		"instanceUrl": "https://ml-" + id + ".sandbox.invalid", "k8sClusterName": "liftie-" + id, "filesystemID": "fs-" + id, "version": "2.0.50",
		"httpsEnabled": !request.flag("disableTLS"), "endpointPublicAccess": request.flag("usePublicLoadBalancer"), "isPrivate": request.flag("privateCluster"),
		"monitoringEnabled": request.flag("enableMonitoring"), "governanceEnabled": request.flag("enableGovernance"),
		"modelMetricsEnabled": request.flag("enableModelMetrics"), "tags": cluster.list("tags"),
		"instanceGroups": []any{group("mlinfra", object{"instanceType": "m5.2xlarge", "autoscaling": object{"minInstances": 2.0, "maxInstances": 3.0}})},
	})}
	if refusal := addGroups(r, cluster); refusal != nil {
		return nil, refusal
	}
	s.begin(r, "provision:started", "provision:finished", "installation:started", "installation:finished")
	s.workspaces.Put(r.Key, r)
	return object{}, nil
}

func group(assignedName string, request object) object {
	described := request.pick("name", "instanceType").with(object{
		"instanceGroupName": assignedName, "instanceCount": request.number("instanceCount"), "instances": []any{}, "tags": []any{},
		"minInstances": request.at("autoscaling").number("minInstances"), "maxInstances": request.at("autoscaling").number("maxInstances"),
	})
	if size := request.at("rootVolume").number("size"); size > 0 {
		described["rootVolumeSize"] = size
	}
	return described
}

func (s *Sim) deleteWorkspace(r *resource, request object) (object, *failure) {
	if refusal := request.need("force"); refusal != nil {
		return nil, refusal
	}
	if refusal := busy(r); refusal != nil && !request.flag("force") {
		return nil, refusal
	}
	s.begin(r, "deprovision:started", "deprovision:started", gone)
	return object{}, nil
}

func busy(r *resource) *failure {
	if status := r.status(); strings.HasSuffix(status, ":started") || status == "provision:finished" {
		return conflict("Workspace '%s' is %s", r.Key, status)
	}
	return nil
}

// modify is an operation that needs a workspace at rest, and keeps it busy for a while.
func (s *Sim) modify(edit func(r *resource, request object) *failure, required ...string) change {
	return func(r *resource, request object) (object, *failure) {
		refusal := cmp.Or(request.need("workspaceCrn"), request.need(required...), busy(r))
		if refusal == nil {
			refusal = edit(r, request)
		}
		if refusal == nil {
			s.begin(r, "modify:started", "modify:finished")
		}
		return object{}, refusal
	}
}

func allowIntoLoadBalancer(r *resource, request object) *failure {
	r.Doc["loadBalancerIPWhitelists"] = request.list("loadBalancerIPAllowLists")
	return nil
}

func allowIntoCluster(r *resource, request object) *failure {
	r.Doc["whitelistAuthorizedIPRanges"], r.Doc["authorizedIPRanges"] = request.flag("allowlistAuthorizedIPRanges"), request.list("authorizedIPRanges")
	return nil
}

func resizeGroup(r *resource, request object) *failure {
	groups := r.Doc.list("instanceGroups")
	at := slices.IndexFunc(groups, func(group any) bool {
		return asObject(group).text("instanceGroupName") == request.text("instanceGroupName")
	})
	if at < 0 {
		return invalid("No instance group '%s'", request.text("instanceGroupName"))
	}
	groups[at] = asObject(groups[at]).with(object{"minInstances": request["min"], "maxInstances": request["max"], "instanceType": request["instanceType"]})
	r.Doc["instanceGroups"] = groups
	return nil
}

func addGroups(r *resource, request object) *failure {
	groups := r.Doc.list("instanceGroups")
	for _, added := range request.list("instanceGroups") {
		name := asObject(added).text("name")
		if name != "" && slices.ContainsFunc(groups, func(group any) bool { return asObject(group).text("name") == name }) {
			return invalid("Instance group '%s' already exists", name)
		}
		groups = append(groups, group(fmt.Sprintf("mlcpu%d", len(groups)-1), asObject(added)))
	}
	r.Doc["instanceGroups"] = groups
	return nil
}
