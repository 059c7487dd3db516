package cdpsim

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
)

const available = "AVAILABLE"

// change is an operation on a resource that exists.
type change func(r *resource, request object) (object, *failure)

func (s *Sim) addEnvironmentOperations() {
	for _, cloud := range []string{"AWS", "Azure", "GCP"} {
		s.operations["environments2/create"+cloud+"Environment"] = func(request object) (object, *failure) { return s.createEnvironment(cloud, request) }
	}
	s.operations["environments2/listEnvironments"] = func(object) (object, *failure) {
		summaries := []object{}
		for _, environment := range alive(s.environments.All()) {
			summaries = append(summaries, environmentSummary(environment))
		}
		return object{"environments": summaries}, nil
	}
	s.onEnvironment("describeEnvironment", "environmentName", func(r *resource, _ object) (object, *failure) { return describedEnvironment(r), nil })
	s.onEnvironment("getOperation", "environmentName", latestOperation)
	for name, operation := range map[string]change{
		"startEnvironment":            s.transition("ENV_STOPPED", "START_FREEIPA_STARTED", "START_DATAHUB_STARTED", available),
		"stopEnvironment":             s.transition(available, "STOP_DATAHUB_STARTED", "STOP_FREEIPA_STARTED", "ENV_STOPPED"),
		"deleteEnvironment":           s.deleteEnvironment,
		"changeEnvironmentCredential": changeCredential,
		"setTelemetryFeatures":        setTelemetry,
		"upscaleFreeipa":              s.scaleFreeIPA(+1),
		"downscaleFreeipa":            s.scaleFreeIPA(-1),
	} {
		s.onEnvironment(name, "environmentName", saved(s.environments, operation))
	}
	for name, operation := range map[string]change{
		"updateSubnet": updateSubnet, "updateSecurityAccess": updateSecurityAccess, "updateSshKey": updateSSHKey,
		"updateProxyConfig": s.updateProxy, "updateTags": updateTags, "setEndpointAccessGateway": s.setGateway,
	} {
		s.onEnvironment(name, "environment", saved(s.environments, operation))
	}
}

// onEnvironment adds an operation whose request names an environment in field.
func (s *Sim) onEnvironment(name, field string, operation change) {
	s.operations["environments2/"+name] = func(request object) (object, *failure) {
		environment := lookup(s.environments, request.text(field))
		if environment == nil {
			return nil, cmp.Or(request.need(field), noEnvironment(request.text(field)))
		}
		return operation(environment, request)
	}
}

func noEnvironment(name string) *failure {
	return fail(http.StatusNotFound, "NOT_FOUND", "Environment with name '%s' not found", name)
}

func describedEnvironment(r *resource) object {
	return object{"environment": r.Doc.with(object{"status": r.status()})}
}

func environmentSummary(r *resource) object {
	return r.Doc.pick("environmentName", "crn", "region", "cloudPlatform", "credentialName", "description", "created").with(object{"status": r.status()})
}

func (s *Sim) createEnvironment(cloud string, request object) (object, *failure) {
	name := request.text("environmentName")
	cidr := cmp.Or(request.text("networkCidr"), request.at("newNetworkParams").text("networkCidr"))
	switch refusal := request.need("environmentName", "credentialName", "region", "logStorage"); {
	case refusal != nil:
		return nil, refusal
	case cidr != "" && s.RefuseNetworkCIDR:
		return nil, invalid("An existing network is required")
	case lookup(s.environments, name) != nil:
		return nil, fail(http.StatusConflict, "ALREADY_EXISTS", "Environment with name '%s' already exists", name)
	}
	logs, details := request.at("logStorage"), strings.ToLower(cloud)+"Details"
	storage := logs.pick("storageLocationBase", "instanceProfile", "managedIdentity", "serviceAccountEmail")
	tags := object{}
	for _, tag := range request.list("tags") {
		tags[asObject(tag).text("key")] = asObject(tag).text("value")
	}
	r := &resource{Key: name, Doc: request.pick("environmentName", "region", "credentialName", "description", "securityAccess", "workloadAnalytics").with(object{
		"crn": s.newCRN("environments", "environment"), "cloudPlatform": strings.ToUpper(cloud), "created": now(),
		"network": network(cloud, cidr, request), "tunnelEnabled": request["enableTunnel"] != false,
		"logStorage": object{"enabled": true, details: storage}, "tags": object{"userDefined": tags, "defaults": object{}},
		"authentication": request.at("authentication").with(request.pick("publicKey")).with(object{"loginUserName": "cloudbreak"}),
		"freeipa": object{
			"crn": s.newCRN("freeipa", "freeipa"), "domain": name + ".sandbox.invalid", "hostname": "ipaserver", "multiAz": request.at("freeIpa").flag("multiAz"),
		},
	})}
	sizeFreeIPA(r, cmp.Or(request.at("freeIpa").number("instanceCountByGroup"), 1))
	s.setProxy(r, request)
	if backup := logs.text("backupStorageLocationBase"); backup != "" {
		r.Doc["backupStorage"] = object{"enabled": true, details: storage.with(object{"storageLocationBase": backup})}
	}
	if cloud == "Azure" {
		r.Doc["azureDetails"] = request.pick("resourceGroupName")
	}
	s.begin(r, "CREATION_INITIATED", "NETWORK_CREATION_IN_PROGRESS", "FREEIPA_CREATION_IN_PROGRESS", available)
	s.environments.Put(name, r)
	return describedEnvironment(r), nil
}

func network(cloud, cidr string, request object) object {
	name, existing := request.text("environmentName"), request.at("existingNetworkParams")
	subnets := append(append(request.list("subnetIds"), existing.list("subnetIds")...), existing.list("subnetNames")...)
	described := request.pick("endpointAccessGatewayScheme", "endpointAccessGatewaySubnetIds").with(object{"networkName": name, "subnetIds": subnets})
	if cidr != "" {
		described["networkCidr"], described["subnetIds"] = cidr, []any{"subnet-" + name + "-a", "subnet-" + name + "-b"}
	}
	switch public := request.flag("usePublicIp"); cloud {
	case "AWS":
		described["aws"] = object{"vpcId": cmp.Or(request.text("vpcId"), "vpc-"+name)}
	case "Azure":
		group := cmp.Or(existing.text("resourceGroupName"), request.text("resourceGroupName"), name)
		described["azure"] = object{"networkId": cmp.Or(existing.text("networkId"), name), "resourceGroupName": group, "usePublicIp": public}
	default:
		described["gcp"] = existing.pick("networkName", "sharedProjectId").with(object{"usePublicIp": public})
	}
	return described
}

func sizeFreeIPA(r *resource, count float64) {
	var addresses []any
	for i := range min(int(count), 200) {
		addresses = append(addresses, fmt.Sprintf("10.0.0.%d", 10+i))
	}
	r.Doc["freeipa"] = r.Doc.at("freeipa").with(object{"instanceCountByGroup": count, "serverIP": addresses})
}

// transition is an operation that starts only from one status.
func (s *Sim) transition(from string, statuses ...string) change {
	return func(r *resource, _ object) (object, *failure) {
		if r.status() != from {
			return nil, conflict("%s is %s", r.Key, r.status())
		}
		s.begin(r, statuses...)
		return object{"operationId": operationID(r)}, nil
	}
}

func operationID(r *resource) string { return uuid(r.Since.UnixMicro()) }

func latestOperation(r *resource, request object) (object, *failure) {
	id, status := cmp.Or(request.text("operationId"), operationID(r)), "FINISHED"
	if id == operationID(r) && r.status() != r.Statuses[len(r.Statuses)-1] {
		status = "RUNNING"
	}
	return object{"operationId": id, "operationName": r.Statuses[0], "operationStatus": status}, nil
}

func (s *Sim) deleteEnvironment(r *resource, request object) (object, *failure) {
	workspaces := alive(s.workspaces.Find(r.Key))
	if len(workspaces) > 0 && !request.flag("cascading") {
		return nil, invalid("Environment '%s' still has %d ML workspace(s)", r.Key, len(workspaces))
	}
	for _, workspace := range workspaces {
		s.begin(workspace, "deprovision:started", gone)
		s.workspaces.Put(workspace.Key, workspace)
	}
	s.begin(r, "DELETE_INITIATED", "COMPUTE_CLUSTERS_DELETE_IN_PROGRESS", "FREEIPA_DELETE_IN_PROGRESS", gone)
	return object{}, nil
}
