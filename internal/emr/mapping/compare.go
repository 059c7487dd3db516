package mapping

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/emr/types"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/emr/redact"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

// The parameters that have a call of their own to change them.
const (
	Concurrency = "step_concurrency_level"
	KeepAlive   = "keep_job_flow_alive_when_no_steps"
	IdleTimeout = "auto_termination_idle_timeout"
	Protection  = "termination_protection"
	Count       = "instance_count"
	Autoscaling = "autoscaling_policy"
)

func inPlace(path string) bool {
	return strings.Contains(path, "task_instance_group") || slices.Contains([]string{
		Concurrency, KeepAlive, IdleTimeout, Protection, "core_instance_group_" + Count, "core_instance_group_" + Autoscaling,
	}, path)
}

// Difference is how a running cluster differs from its spec.
type Difference struct {
	Changes []engine.Change
	Notes   []string
	// Task is the task group to keep, if any; AddTask asks for a new one, and Surplus are those to shrink to nothing.
	Task    *types.InstanceGroup
	AddTask bool
	Surplus []*types.InstanceGroup
	// Reconfigure are the groups whose configurations differ.
	Reconfigure []*types.InstanceGroup
}

// Has reports whether a parameter differs.
func (d Difference) Has(path string) bool {
	return slices.ContainsFunc(d.Changes, func(c engine.Change) bool { return c.Path == path })
}

// Compare diffs the cluster with want. weSet tells an optional parameter that has left the spec,
// and is to be undone, from one that someone else set.
func (l Live) Compare(want *v1.EMRClusterSpec, taskName string, weSet func(path string) bool) Difference {
	var d Difference
	shownTask := l.chooseTask(&d, want, taskName)
	have := *want
	l.ReadInto(&have, shownTask)
	forgive(&have, want, weSet)
	d.leaveToAutoscaling(Core(&have), Core(want), weSet)
	if d.Task != nil {
		d.leaveToAutoscaling(Task(&have), Task(want), weSet)
	}
	if !want.CreateTaskGroup {
		have.EMRTaskGroup = want.EMRTaskGroup
		have.CreateTaskGroup = shownTask != nil
	} else if shownTask == nil {
		have.EMRTaskGroup = v1.EMRTaskGroup{}
	}
	for _, change := range changes(have, *want) {
		switch {
		case !inPlace(change.Path):
			change.Effect = engine.Replaces
		case change.Path == Core(want).Path(Count) && (want.CoreCount == 0 || l.Group(types.InstanceGroupTypeCore) == nil):
			change.Effect, change.Note = engine.Replaces, "a running cluster can neither gain nor lose its core group"
		case shownTask == nil && strings.HasPrefix(change.Path, "task_"):
			change.From = nil
		case d.AddTask && strings.HasPrefix(change.Path, "task_"):
			change.Note = "adds a task group, and shrinks the old one to nothing"
		}
		d.Changes = append(d.Changes, change)
	}
	if d.Task != nil && d.Surplus != nil {
		d.Changes = append(d.Changes, engine.Change{Path: "task groups in use", From: 1 + len(d.Surplus), To: 1})
	}
	for _, group := range []*types.InstanceGroup{l.Group(types.InstanceGroupTypeMaster), l.Group(types.InstanceGroupTypeCore), d.Task} {
		if group != nil && !l.configured(group, want) {
			d.Reconfigure = append(d.Reconfigure, group)
		}
	}
	if d.Reconfigure != nil {
		d.Changes = append(d.Changes, l.configurationChange(d.Reconfigure[0], want))
	}
	return d
}

// chooseTask sorts the task groups into the one to keep and the surplus, and returns the one to show as present.
func (l Live) chooseTask(d *Difference, want *v1.EMRClusterSpec, name string) *types.InstanceGroup {
	groups := l.TaskGroups(name)
	for _, group := range groups {
		have := *want
		Task(&have).read(group, l.Cluster)
		Task(&have).forgive(Task(want))
		// An idle group that missed a reconfiguration is not worth restarting.
		usable := InUse(group) || want.TaskCount == 0 || l.configured(group, want)
		if want.CreateTaskGroup && usable && Task(&have).sameMachines(Task(want)) && (d.Task == nil || !InUse(d.Task)) {
			d.Task = group
		}
	}
	for _, group := range groups {
		if group != d.Task && InUse(group) {
			d.Surplus = append(d.Surplus, group)
		}
	}
	if d.AddTask = want.CreateTaskGroup && d.Task == nil; d.Task == nil && d.Surplus != nil {
		return d.Surplus[0]
	}
	return d.Task
}

// forgive makes have equal to want wherever the difference is EMR's doing, or only one of spelling.
func forgive(have, want *v1.EMRClusterSpec, weSet func(string) bool) {
	have.Configurations = want.Configurations // They are compared group by group.
	if slices.Equal(applications(have), applications(want)) {
		have.Applications = want.Applications
	}
	if logFolder(have.LogURI) == logFolder(want.LogURI) {
		have.LogURI = want.LogURI
	}
	if ActionsDigest(have.BootstrapActions) == ActionsDigest(want.BootstrapActions) {
		have.BootstrapActions = want.BootstrapActions
	}
	if want.EBSRootVolumeSize == 0 {
		have.EBSRootVolumeSize = 0
	}
	if want.ScaleDownBehavior == "" {
		have.ScaleDownBehavior = ""
	}
	if want.StepConcurrencyLevel <= 1 && have.StepConcurrencyLevel <= 1 || want.StepConcurrencyLevel == 0 && !weSet(Concurrency) {
		have.StepConcurrencyLevel = want.StepConcurrencyLevel
	}
	// With three masters EMR turns protection on by itself.
	if protection := want.TerminationProtection; have.TerminationProtection.Value == protection.Value || want.MasterCount > 1 && !protection.Given {
		have.TerminationProtection = protection
	}
	Master(have).forgive(Master(want))
	Core(have).forgive(Core(want))
	Task(have).forgive(Task(want))
}

// leaveToAutoscaling keeps a policy that is not ours, and the count of a group that has a policy.
func (d *Difference) leaveToAutoscaling(have, want Nodes, weSet func(string) bool) {
	scaled := *have.Autoscaling != nil
	if *want.Autoscaling == nil && scaled {
		if weSet(want.Path(Autoscaling)) {
			return
		}
		*have.Autoscaling = nil
		d.Notes = append(d.Notes, fmt.Sprintf("the %s group has an autoscaling policy that billet did not set; it is left alone", want.Role))
	}
	if scaled && *have.Count != *want.Count {
		d.Notes = append(d.Notes, fmt.Sprintf("%s is left to autoscaling: the group has %d, the spec says %d", want.Path(Count), *have.Count, *want.Count))
		*have.Count = *want.Count
	}
}

func applications(s *v1.EMRClusterSpec) []string {
	return slices.Compact(slices.Sorted(slices.Values(each(s.Applications, strings.ToLower))))
}

func logFolder(uri string) string {
	_, folder, _ := strings.Cut(uri, "://")
	return strings.TrimRight(folder, "/")
}

// changes lists the parameters that differ, with their secrets masked.
func changes(have, want v1.EMRClusterSpec) (list []engine.Change) {
	var masker redact.Masker
	from, to := param.EncodeWithDefaults(masker.Spec(have)), param.EncodeWithDefaults(masker.Spec(want))
	for _, field := range param.TypeOf[v1.EMRClusterSpec]().Fields {
		if before, after := from.Get(field.Name), to.Get(field.Name); before != after && before.JSON() != after.JSON() {
			list = append(list, engine.Change{Path: field.Name, From: shown(before, field), To: shown(after, field)})
		}
	}
	return list
}

func shown(value *document.Node, field *param.Field) any {
	switch {
	case value != nil:
		return value
	case field.Type.Kind == param.Bool:
		return false
	}
	return nil
}
