package measure

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/billet/billet/internal/testkit"
)

// Latency is what is added to each reply, to stand for a real network.
const Latency = 50 * time.Millisecond

// Subject is one kind, as the benchmark of every command needs it.
type Subject struct {
	Kind string
	// Service returns a fresh stand-in that has room for size resources, and whatever they depend on.
	Service func(b testing.TB, size int) http.Handler
	// Vars point billet at the service.
	Vars func(url string) map[string]string
	// Manifest makes up resource number i, and returns its name as it follows "KIND/".
	Manifest func(random *rand.Rand, i int) (name, manifest string)
}

// Case is one row of the results.
type Case struct {
	Command string
	Size    int
	Latency time.Duration
}

// Commands measures validate, apply, plan, get, export and destroy at each size, with and without
// latency, on newly generated manifests. The plan is of a run with nothing to do.
func Commands(b *testing.B, subject Subject) map[Case]Sample {
	results := map[Case]Sample{}
	// With latency a run is mostly asleep, and hardly varies.
	for _, pace := range []struct {
		latency time.Duration
		passes  int
	}{{0, Passes}, {Latency, 1}} {
		means := Growth(b, fmt.Sprintf("%s +%s", subject.Kind, pace.latency), pace.passes, func(b *testing.B, size int, record Recorder) {
			lifeCycle(b, subject, size, pace.latency, record)
		})
		for command, bySize := range means {
			for size, sample := range bySize {
				results[Case{command, size, pace.latency}] = sample
			}
		}
	}
	return results
}

func lifeCycle(b *testing.B, subject Subject, size int, latency time.Duration, record Recorder) {
	random := rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	names, manifests := make([]string, size), make([]string, size)
	for i := range size {
		names[i], manifests[i] = subject.Manifest(random, i)
	}
	file := filepath.Join(b.TempDir(), "resources.yaml")
	if err := os.WriteFile(file, []byte(strings.Join(manifests, "\n---\n")), 0o600); err != nil {
		b.Fatal(err)
	}
	binary, traffic := testkit.Build(b, "billet"), Watch(b, subject.Service(b, size), latency)
	billet := func(args ...string) Process {
		return Process{Args: append([]string{binary}, args...), Vars: subject.Vars(traffic.URL), Traffic: traffic}
	}
	runs := 5
	if size*int(latency/time.Millisecond+1) >= 1000 {
		runs = 1 // Such a run takes seconds.
	}
	record("validate", billet("validate", "-f", file).Repeat(b, 5))
	applied, _ := billet("apply", "--yes", "-f", file).Run(b)
	record("apply", applied)
	record("plan", billet("plan", "--detailed-exitcode", "-f", file).Repeat(b, runs))
	record("get", billet("get", subject.Kind).Repeat(b, runs))
	record("export", billet("export", subject.Kind+"/"+names[random.IntN(size)]).Repeat(b, runs))
	destroyed, _ := billet("destroy", "--yes", "-f", file).Run(b)
	record("destroy", destroyed)
}
