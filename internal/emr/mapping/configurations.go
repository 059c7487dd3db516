package mapping

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/emr/redact"
	"github.com/billet/billet/internal/engine"
)

// configurations is what is in force on a group: its own list over the one given at launch.
func (l Live) configurations(group *types.InstanceGroup) []v1.EMRConfiguration {
	list := merge(nil, convert[[]v1.EMRConfiguration](l.Cluster.Configurations))
	switch {
	case group == nil:
		return list
	case Unapplied(group):
		return merge(list, convert[[]v1.EMRConfiguration](group.LastSuccessfullyAppliedConfigurations))
	}
	return merge(list, convert[[]v1.EMRConfiguration](group.Configurations))
}

// Unapplied reports whether a group is at rest without the configurations that were last asked for.
func Unapplied(group *types.InstanceGroup) bool {
	applied := group.LastSuccessfullyAppliedConfigurationsVersion
	return group.Status != nil && group.Status.State == types.InstanceGroupStateRunning && applied != nil && *applied < aws.ToInt64(group.ConfigurationsVersion)
}

// merge writes over into base, which it may change.
func merge(base, over []v1.EMRConfiguration) []v1.EMRConfiguration {
	for _, c := range over {
		i := slices.IndexFunc(base, func(b v1.EMRConfiguration) bool { return b.Classification == c.Classification })
		if i < 0 {
			i, base = len(base), append(base, v1.EMRConfiguration{Classification: c.Classification})
		}
		if base[i].Properties == nil && len(c.Properties) > 0 {
			base[i].Properties = map[string]string{}
		}
		maps.Copy(base[i].Properties, c.Properties)
		base[i].Configurations = merge(base[i].Configurations, c.Configurations)
	}
	return base
}

// properties lists, by path, all that can be compared. EMR does not return passwords as they were sent.
func properties(list []v1.EMRConfiguration) map[string]string {
	flat := map[string]string{}
	var add func(string, []v1.EMRConfiguration)
	add = func(path string, list []v1.EMRConfiguration) {
		for _, c := range list {
			for name, value := range c.Properties {
				if !redact.Name(name) {
					flat[path+"."+c.Classification+"."+name] = new(redact.Masker).Text("", value)
				}
			}
			add(path+"."+c.Classification, c.Configurations)
		}
	}
	add("", list)
	return flat
}

func (l Live) configured(group *types.InstanceGroup, want *v1.EMRClusterSpec) bool {
	return maps.EqualFunc(properties(l.configurations(group)), properties(want.Configurations), func(live, wanted string) bool {
		// EMR may hide more than we take for a secret.
		return live == wanted || live == "********"
	})
}

// Overrides is the list that a new group needs of its own to have the wanted configurations.
func (l Live) Overrides(want *v1.EMRClusterSpec) []types.Configuration {
	if l.configured(nil, want) {
		return nil
	}
	return Configurations(want.Configurations)
}

// configurationChange shows the properties in which a group differs.
func (l Live) configurationChange(group *types.InstanceGroup, want *v1.EMRClusterSpec) engine.Change {
	from, to := properties(l.configurations(group)), properties(want.Configurations)
	change := engine.Change{Path: "configurations_json", From: only(from, to), To: only(to, from), Effect: engine.Disruptive, Note: "restarts services"}
	var kept []string
	for path := range properties(l.configurations(nil)) {
		if _, wanted := to[path]; !wanted {
			kept = append(kept, path[1:])
		}
	}
	switch {
	case ReleaseBefore(want.ReleaseLabel.Value, 5, 21):
		change.Effect, change.Note = engine.Replaces, "releases before 5.21.0 cannot be reconfigured"
	case kept != nil:
		change.Effect, change.Note = engine.Replaces, "EMR can override, but not remove, what was given at launch: "+slices.Min(kept)
	}
	return change
}

// only returns the properties of a that b lacks or has otherwise, or nil.
func only(a, b map[string]string) any {
	different := map[string]string{}
	for path, value := range a {
		if other, has := b[path]; !has || other != value {
			different[path[1:]] = value
		}
	}
	if len(different) == 0 {
		return nil
	}
	return different
}

// ReleaseBefore reports whether a label such as emr-5.25.0 is of an earlier release. One in another form is recent.
func ReleaseBefore(label string, major, minor int) bool {
	var numbers []int
	for part := range strings.SplitSeq(strings.TrimPrefix(label, "emr-"), ".") {
		number, err := strconv.Atoi(part)
		if err != nil {
			break
		}
		numbers = append(numbers, number)
	}
	return len(numbers) >= 2 && slices.Compare(numbers[:2], []int{major, minor}) < 0
}
