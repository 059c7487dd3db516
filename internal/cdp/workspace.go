package cdp

import (
	"context"
	"fmt"
	"strings"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/cdp/controlplane"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

type (
	workspaceSpec = v1.MLWorkspaceSpec
	workspace     = controlplane.Description[controlplane.Workspace]
)

const workspaceStarter = `environment: example         # a CDP environment with a running Data Lake
monitoring: true
ip_addresses: [10.0.0.0/8]   # who may reach the workspace
k8s_request:
  environmentName: example
  instanceGroups:
    - name: cpu
      instanceType: m5.2xlarge
      autoscaling: {minInstances: 1, maxInstances: 10}
# storage: false             # keep the project files when the workspace is destroyed
`

type workspaceKind struct{ *shared }

func (k workspaceKind) Info() engine.Info {
	return engine.Info{
		Name: WorkspaceKind, Component: "cdp-ml-workspace", Module: "ml", Noun: "workspace",
		Summary: "A Cloudera Machine Learning workspace in a CDP environment.",
		Outputs: []engine.Output{
			{Name: "crn", Doc: "The workspace's Cloudera resource name."},
			{Name: "url", Doc: "Address of its web interface."},
			{Name: "k8s_cluster_name", Doc: "Name of the Kubernetes cluster under it."},
			{Name: "filesystem_id", Doc: "The cloud file system that holds its projects."},
			{Name: "version", Doc: "Version of Cloudera Machine Learning that it runs."},
		},
		Variables: variables(), Endpoints: endpoints(), Starter: workspaceStarter,
		Query: engine.QueryOf[workspaceQuery]{Check: checkWorkspaceQuery, Run: k.query},
	}
}

func workspaceOutputs(live *workspace) map[string]string {
	text := func(key string) string { return controlplane.Text(live.Document, key) }
	return map[string]string{
		"crn": live.CRN, "url": text("instanceUrl"), "k8s_cluster_name": text("k8sClusterName"), "filesystem_id": text("filesystemID"), "version": text("version"),
	}
}

func (workspaceKind) Check(r engine.Resource[workspaceSpec], report *param.Report) {
	spec := r.Spec
	checkCommon(spec.State, spec.CDPConnection, report)
	checkName("name", spec.Name, report)
	checkName("environment", spec.Environment, report)
	if spec.Environment == "" && !controlplane.IsCRN(spec.Name) {
		report.Errorf("environment", "is required, unless name is a CRN")
	}
	if spec.K8sRequest != nil {
		checkCluster(spec, report)
	}
}

func checkCluster(spec *workspaceSpec, report *param.Report) {
	cluster := spec.K8sRequest
	if cluster.Wait.Given {
		report.Warnf("k8s_request.wait", "belongs beside k8s_request, not inside it")
	}
	if a, b := spec.Environment, cluster.EnvironmentName; a != b && a != "" && !controlplane.IsCRN(a) && !controlplane.IsCRN(b) {
		report.Errorf("k8s_request.environmentName", "is %q, but the workspace's environment is %q", b, a)
	}
	named := map[string]bool{}
	for i, group := range cluster.InstanceGroups {
		if group.Name != "" && named[group.Name] {
			report.Errorf(groupPath(i)+".name", "another group is already named %q", group.Name)
		}
		named[group.Name] = true
		if bounds := group.Autoscaling; bounds != nil && bounds.MinInstances > bounds.MaxInstances && !report.Faulty(groupPath(i)+".autoscaling") {
			report.Errorf(groupPath(i)+".autoscaling.minInstances", "%d is more than maxInstances, which is %d", bounds.MinInstances, bounds.MaxInstances)
		}
	}
}

func groupPath(index int) string { return fmt.Sprintf("k8s_request.instanceGroups[%d]", index) }

func (workspaceKind) Identify(r engine.Resource[workspaceSpec]) engine.Identity {
	name := r.Spec.Environment + "/" + r.Spec.Name
	if controlplane.IsCRN(r.Spec.Name) {
		name = r.Spec.Name
	}
	return engine.Identity{Name: name, Key: name, Needs: []engine.Ref{{Kind: EnvironmentKind, Name: r.Spec.Environment}}}
}

func (k workspaceKind) Connect(access engine.Access) engine.Client[workspaceSpec] {
	return workspaces{&session{shared: k.shared, access: access}}
}

type workspaceQuery struct {
	Name        string `json:"name" aliases:"workspace" doc:"Name of one workspace. Needs environment."`
	Environment string `json:"environment" aliases:"env" doc:"Return only the workspaces in this environment."`
	CRN         string `json:"crn" aliases:"workspace_crn" pattern:"crn:.+" must:"start with crn:" doc:"CRN of one workspace."`
	v1.CDPConnection
}

func checkWorkspaceQuery(query *workspaceQuery, report *param.Report) {
	if query.Name != "" && query.Environment == "" {
		report.Errorf("name", "needs environment")
	}
}

func (k workspaceKind) query(ctx context.Context, access engine.Access, query *workspaceQuery) ([]engine.State, error) {
	client, err := k.dialer.Connect(access, query.CDPConnection)
	if err != nil {
		return nil, err
	}
	ref := controlplane.Ref{Environment: query.Environment, Name: query.Name}
	if query.CRN != "" {
		ref = controlplane.Ref{Name: query.CRN}
	}
	found, err := client.Workspaces().Find(ctx, ref)
	if controlplane.NotEntitled(err) {
		return nil, nil
	}
	return states(found, workspaceOutputs), err
}

// workspaces is the engine.Client for workspaces.
type workspaces struct{ *session }

// find takes ENV/NAME, ENV/, NAME, a CRN or nothing.
func (w workspaces) find(ctx context.Context, name string) ([]*workspace, v1.CDPConnection, error) {
	connection := w.flagged()
	client, err := w.client(connection)
	if err != nil {
		return nil, connection, err
	}
	ref := controlplane.Ref{Name: name}
	if environment, rest, found := strings.Cut(name, "/"); found && !strings.Contains(environment, ":workspace:") {
		ref = controlplane.Ref{Environment: environment, Name: rest}
	}
	found, err := client.Workspaces().Find(ctx, ref)
	if controlplane.NotEntitled(err) {
		err = fmt.Errorf("ML is %w for this tenant: %w", engine.ErrNotConfigured, err)
	}
	return found, connection, err
}

func (w workspaces) Find(ctx context.Context, name string) ([]engine.Found[workspaceSpec], error) {
	all, connection, err := w.find(ctx, name)
	found := make([]engine.Found[workspaceSpec], len(all))
	for i, live := range all {
		spec := param.Defaults[workspaceSpec]()
		spec.Name, spec.Environment, spec.CDPConnection = live.Name, live.Environment, connection
		found[i].Name, found[i].Spec, found[i].State = live.Name, spec, state(live, workspaceOutputs)
	}
	return found, err
}

func (w workspaces) Export(ctx context.Context, name string) (exported engine.Exported[workspaceSpec], err error) {
	all, connection, err := w.find(ctx, name)
	if err != nil {
		return exported, err
	}
	live, err := engine.One(engine.Ref{Kind: WorkspaceKind, Name: name}, all, func(live *workspace) string { return live.String() })
	if err != nil {
		return exported, err
	}
	exported.Name, exported.Spec = live.Name, exportWorkspace(live)
	exported.Spec.CDPConnection = connection
	exported.Notes = []string{"CDP does not return database, nfs, subdomain, outbound_type, yunikorn, enhanced_volume_performance, " +
		"k8s_request.network, or a group's instanceTier and ingressRules; resource_pool is not read back either"}
	return exported, nil
}
