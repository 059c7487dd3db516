package cdp

import (
	"cmp"
	"slices"
	"strings"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/cdp/controlplane"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

type liveGroup = controlplane.InstanceGroup

// readWorkspace returns all that a description says of the parameters, but for the instance groups.
func readWorkspace(live *workspace) *workspaceSpec {
	d := &live.Details
	spec := param.Defaults[workspaceSpec]()
	spec.Name, spec.Environment, spec.NFSVersion = live.Name, live.Environment, d.NFSVersion
	spec.TLS, spec.Monitoring = returned(d.HTTPSEnabled), returned(d.MonitoringEnabled)
	spec.Governance, spec.Metrics = returned(d.GovernanceEnabled), returned(d.ModelMetricsEnabled)
	spec.PublicLoadBalancer, spec.PrivateCluster = returned(d.EndpointPublicAccess), returned(d.IsPrivate)
	spec.GlobalAccessLoadBalancer = returned(d.EnableGlobalAccessLoadBalancer)
	spec.IPAddresses, spec.LoadBalancerSubnets = nonEmpty(d.LoadBalancerIPWhitelists), nonEmpty(d.SubnetsForLoadBalancers)
	if d.WhitelistAuthorizedIPRanges == nil || *d.WhitelistAuthorizedIPRanges {
		spec.K8sIPRanges = nonEmpty(d.AuthorizedIPRanges)
	}
	spec.K8sRequest = &v1.MLCluster{EnvironmentName: live.Environment}
	if len(d.Tags) > 0 {
		spec.K8sRequest.Tags = map[string]string{}
	}
	for _, tag := range d.Tags {
		spec.K8sRequest.Tags[tag.Key] = tag.Value
	}
	return spec
}

func readGroup(group liveGroup) v1.MLInstanceGroup {
	read := v1.MLInstanceGroup{
		Name: groupName(group), InstanceType: group.InstanceType,
		Autoscaling: &v1.MLAutoscaling{Enabled: true, MinInstances: group.MinInstances, MaxInstances: group.MaxInstances},
	}
	if group.RootVolumeSize > 0 {
		read.RootVolume = &v1.MLRootVolume{Size: group.RootVolumeSize}
	}
	return read
}

func exportWorkspace(live *workspace) *workspaceSpec {
	spec := readWorkspace(live)
	for _, group := range workerGroups(live) {
		spec.K8sRequest.InstanceGroups = append(spec.K8sRequest.InstanceGroups, readGroup(group))
	}
	if spec.K8sRequest.InstanceGroups == nil {
		spec.K8sRequest = nil
	}
	return spec
}

func compareWorkspace(spec *workspaceSpec, live *workspace) difference {
	c := comparison{want: settings[workspaceSpec](param.Encode(spec)), have: param.Encode(readWorkspace(live))}
	if cluster := c.want.Get("k8s_request"); cluster != nil {
		c.want = c.want.With("k8s_request", cluster.With("environmentName", nil).With("instanceGroups", nil).With("wait", nil))
	}
	// Until it is installed, a description may lack what the create request had.
	complete := !live.Partial && live.Class != controlplane.Creating
	if complete {
		c.unset = []string{"ip_addresses", "k8s_ip_ranges", "k8s_request.tags"}
	}
	d := c.run()
	for _, pair := range pairGroups(spec, live) {
		switch {
		case pair.have != nil:
			d.add(pair.path, comparison{want: param.Encode(&pair.want).With("name", nil), have: param.Encode(new(readGroup(*pair.have)))}.run())
		case complete:
			d.changes = append(d.changes, engine.Change{Path: pair.path, To: param.Encode(&pair.want)})
		default:
			d.notChecked = append(d.notChecked, pair.path)
		}
	}
	return d
}

// groupPair is a group in the spec with the live group that it means, if there is one.
type groupPair struct {
	path string
	want v1.MLInstanceGroup
	have *liveGroup
	// problem is why a group that matches none cannot be added.
	problem string
}

func groupName(group liveGroup) string {
	return cmp.Or(group.Name, group.InstanceGroupName)
}

// workerGroups leaves out the groups that the service adds for its own use.
func workerGroups(live *workspace) []liveGroup {
	return slices.DeleteFunc(slices.Clone(live.Details.InstanceGroups), isInfrastructure)
}

func isInfrastructure(group liveGroup) bool {
	return strings.Contains(strings.ToLower(group.InstanceGroupName), "infra")
}

// pairGroups matches groups by name. If the spec or the control plane gives none, a group of the same
// type and size will do; and for a group with no name, the only one that is left of its type.
func pairGroups(spec *workspaceSpec, live *workspace) []groupPair {
	if spec.K8sRequest == nil {
		return nil
	}
	pairs := make([]groupPair, len(spec.K8sRequest.InstanceGroups))
	for i, want := range spec.K8sRequest.InstanceGroups {
		pairs[i] = groupPair{path: groupPath(i), want: want}
	}
	free := slices.Clone(live.Details.InstanceGroups)
	namesReturned := slices.ContainsFunc(free, func(group liveGroup) bool { return group.Name != "" })
	couldBe := func(want v1.MLInstanceGroup, group liveGroup) bool {
		return group.InstanceType == want.InstanceType && !isInfrastructure(group) && (want.Name == "" || !namesReturned)
	}
	candidates := func(want v1.MLInstanceGroup) int {
		return len(slices.DeleteFunc(slices.Clone(free), func(group liveGroup) bool { return !couldBe(want, group) }))
	}
	for _, fits := range []func(v1.MLInstanceGroup, liveGroup) bool{
		func(want v1.MLInstanceGroup, group liveGroup) bool {
			return want.Name != "" && (group.Name == want.Name || group.InstanceGroupName == want.Name)
		},
		func(want v1.MLInstanceGroup, group liveGroup) bool {
			bounds := want.Autoscaling
			return bounds != nil && bounds.MinInstances == group.MinInstances && bounds.MaxInstances == group.MaxInstances && couldBe(want, group)
		},
		func(want v1.MLInstanceGroup, group liveGroup) bool {
			return couldBe(want, group) && (want.Autoscaling == nil || (want.Name == "" && candidates(want) == 1))
		},
	} {
		for i, pair := range pairs {
			if at := slices.IndexFunc(free, func(group liveGroup) bool { return pair.have == nil && fits(pair.want, group) }); at >= 0 {
				pairs[i].have = new(free[at])
				free = slices.Delete(free, at, at+1)
			}
		}
	}
	for i, pair := range pairs {
		if pair.want.Name == "" || candidates(pair.want) > 0 {
			pairs[i].problem = "no one group of the workspace fits it; give it the name that `billet export` shows, or a new name to add it"
		}
	}
	return pairs
}
