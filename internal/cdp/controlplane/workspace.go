package controlplane

import "net/http"

// Workspace holds the parts of a workspace's description that a spec can set.
// A pointer is nil if the service left that part out.
type Workspace struct {
	HTTPSEnabled, MonitoringEnabled, GovernanceEnabled, ModelMetricsEnabled *bool
	EndpointPublicAccess, IsPrivate, EnableGlobalAccessLoadBalancer         *bool

	LoadBalancerIPWhitelists, AuthorizedIPRanges, SubnetsForLoadBalancers []string
	WhitelistAuthorizedIPRanges                                           *bool

	NFSVersion     string
	Tags           []Tag
	InstanceGroups []InstanceGroup
}

// Tag is a tag as creates take it, and as workspaces return it.
type Tag struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// InstanceGroup is a workspace's group of nodes.
type InstanceGroup struct {
	// InstanceGroupName is the service's name for it. Name is the user's, which older control planes leave out.
	InstanceGroupName, Name                    string
	InstanceType                               string
	MinInstances, MaxInstances, RootVolumeSize int
	// Instances are the nodes that run now.
	Instances []struct{}
}

// Workspaces reads ML workspaces.
func (c *Client) Workspaces() Catalog[Workspace] {
	return Catalog[Workspace]{
		client: c, noun: "workspace", describe: "ml/describeWorkspace", list: "ml/listWorkspaces",
		request: WorkspaceRequest,
		// The service has been known to answer 400 and 500 for a workspace that is not there.
		mayBeAbsent: func(err error) bool {
			return notFound(err) || HasStatus(err, http.StatusBadRequest, http.StatusInternalServerError)
		},
		summarize: func(d *Description[Workspace]) {
			d.Name, d.CRN = Text(d.Document, "instanceName"), Text(d.Document, "crn")
			d.Environment, d.environmentCRN = Text(d.Document, "environmentName"), Text(d.Document, "environmentCrn")
			d.Status, d.Reason = Text(d.Document, "instanceStatus"), Text(d.Document, "failureMessage")
			d.Class = WorkspaceClass(d.Status)
		},
	}
}

// WorkspaceRequest returns the fields that name a workspace, or nil if ref is not enough to name one.
func WorkspaceRequest(ref Ref) Object {
	switch {
	case IsCRN(ref.Name):
		return Object{"workspaceCrn": ref.Name}
	case ref.Name == "" || ref.Environment == "":
		return nil
	}
	return Object{"environmentName": ref.Environment, "workspaceName": ref.Name}
}
