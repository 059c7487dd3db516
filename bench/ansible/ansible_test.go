// Package ansible_test measures what a task costs under the real ansible-playbook.
package ansible_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/bench/measure"
	"github.com/billet/billet/internal/ansible/ansibletest"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/kinds"
	"github.com/billet/billet/internal/sandbox"
	"github.com/billet/billet/internal/sandbox/awssim"
	"github.com/billet/billet/internal/sandbox/cdpsim"
	"github.com/billet/billet/internal/sandbox/tenancysim"
)

// home is the environment that the starter of a workspace names.
const home = "example"

// rig is a control node whose modules reach the stand-ins over loopback.
type rig struct {
	*ansibletest.Control
	traffic *measure.Traffic
}

func newRig(b *testing.B, services *sandbox.InMemory, latency time.Duration) rig {
	traffic := measure.Watch(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasPrefix(r.Header.Get("Authorization"), "AWS4"):
			services.AWS.ServeHTTP(w, r)
		case strings.HasPrefix(r.Header.Get("Authorization"), "Bearer"):
			services.Tenancy.ServeHTTP(w, r)
		default:
			services.CDP.ServeHTTP(w, r)
		}
	}), latency)
	control := ansibletest.Newest(b).Install(b).With(awssim.Vars(traffic.URL)).With(cdpsim.Vars(traffic.URL)).With(tenancysim.Vars(traffic.URL))
	return rig{control, traffic}
}

func newServices() *sandbox.InMemory {
	services := sandbox.Memory()
	services.AWS.Delays, services.CDP.Pace = awssim.Delays{}, time.Nanosecond
	return services
}

// play runs tasks, which must report this many changes.
func (r rig) play(b *testing.B, changes int, tasks ...string) measure.Sample {
	playbook := r.Write(b, "playbook.yml", "- hosts: localhost\n  tasks:\n  - "+strings.Join(tasks, "\n  - ")+"\n")
	sample, output := measure.Process{Args: []string{filepath.Join(r.Bin, "ansible-playbook"), playbook}, Vars: r.Vars, Traffic: r.traffic}.Run(b)
	require.Contains(b, output, fmt.Sprintf("changed=%d ", changes))
	return sample
}

// perTask leaves out the cost of starting Ansible: it compares a playbook of one task with a longer one.
func (r rig) perTask(b *testing.B, task string, extra int) measure.Sample {
	one, many := r.play(b, 0, task), r.play(b, 0, slices.Repeat([]string{task}, 1+extra)...)
	return measure.Sample{
		Wall: (many.Wall - one.Wall) / time.Duration(extra), CPU: (many.CPU - one.CPU) / time.Duration(extra),
		MiB: many.MiB, Calls: one.Calls, Rounds: one.Rounds,
	}
}

// starter returns a task that makes a module's resource from the kind's starter spec.
func starter(b *testing.B, module, name string) string {
	kind, err := kinds.All().Lookup(module)
	require.NoError(b, err)
	spec, faults := document.Parse("", []byte(kind.Starter))
	require.Empty(b, faults)
	return "billet.cloud." + module + ": " + spec[0].With("name", document.String(name)).JSON()
}

func BenchmarkATaskWithNothingToDo(b *testing.B) {
	const ping = "ansible.builtin.ping"
	modules, tasks := []string{"env", "ml", "emr", "tenancy"}, map[string]string{ping: ping + ":"}
	services := newServices()
	near, far := newRig(b, services, 0), newRig(b, services, measure.Latency)
	for _, module := range modules {
		tasks[module] = starter(b, module, map[bool]string{true: home, false: fmt.Sprintf("bench-%x", rand.Uint32())}[module == "env"])
		near.play(b, 1, tasks[module])
	}
	// In turns, so that all meet the same noise.
	samples := map[string][]measure.Sample{}
	for range 3 {
		samples[ping] = append(samples[ping], near.perTask(b, tasks[ping], 20))
		for _, module := range modules {
			samples[module] = append(samples[module], near.perTask(b, tasks[module], 50))
		}
	}
	yardstick := measure.Median(samples[ping])
	yardstick.Print(ping + ", a task")
	for _, module := range modules {
		sample := measure.Median(samples[module])
		sample.Print(module + " with nothing to do, a task")
		far.perTask(b, tasks[module], 10).Print(fmt.Sprintf("%s with nothing to do, a task, +%s", module, measure.Latency))
		measure.AtMost(b, module+" with nothing to do, in ping tasks", float64(sample.Wall)/float64(yardstick.Wall), 0.22)
	}
}

// longestSlowLoop bounds the loops that would take minutes. Ansible runs their items one after
// another, so each waits out the latency, and each create lists all the workspaces before it.
const longestSlowLoop = 100

// applyWorkspaces makes with one billet apply what a loop of tasks would.
func (r rig) applyWorkspaces(b *testing.B, prefix string, count int) {
	var manifests strings.Builder
	for i := range count {
		_, spec, _ := strings.Cut(starter(b, "ml", fmt.Sprint(prefix, i)), ": ")
		fmt.Fprintf(&manifests, "---\napiVersion: billet.dev/v1\nkind: MLWorkspace\nmetadata: {name: %s%d}\nspec: %s\n", prefix, i, spec)
	}
	r.Run(b, "billet", "apply", "--yes", "-f", r.Write(b, "workspaces.yaml", manifests.String()))
}

// BenchmarkManyWorkspaces times whole playbooks, with the start of Ansible.
func BenchmarkManyWorkspaces(b *testing.B) {
	sizes := measure.Sizes(b)
	var listings, loops []measure.Sample
	for _, size := range append(sizes, 200) {
		services := newServices()
		near, far := newRig(b, services, 0), newRig(b, services, measure.Latency)
		near.play(b, 1, starter(b, "env", home))
		prefix := fmt.Sprintf("ml-%x-", rand.Uint32())
		loop := fmt.Sprintf("%s\n    loop: '{{ range(%d) | list }}'", starter(b, "ml", prefix+"{{ item }}"), size)
		if size <= longestSlowLoop {
			near.play(b, 1, loop).Print(fmt.Sprintf("playbook: ml creates %d in a loop", size))
			far.play(b, 0, loop).Print(fmt.Sprintf("playbook: ml finds %d unchanged in a loop, +%s", size, measure.Latency))
		} else {
			near.applyWorkspaces(b, prefix, size)
		}
		if len(loops) < len(sizes) {
			loops = append(loops, near.play(b, 0, loop))
			loops[len(loops)-1].Print(fmt.Sprintf("playbook: ml finds %d unchanged in a loop", size))
		}

		list := fmt.Sprintf("billet.cloud.ml_info:\n    register: found\n    failed_when: found.workspaces | length != %d", size)
		listings = append(listings, near.play(b, 0, list))
		listings[len(listings)-1].Print(fmt.Sprintf("playbook: ml_info over %d", size))
		far.play(b, 0, list).Print(fmt.Sprintf("playbook: ml_info over %d, +%s", size, measure.Latency))
	}
	measure.Linear(b, "ml in a loop", sizes, loops)
	measure.Linear(b, "ml_info", sizes, listings[:len(sizes)])
}
