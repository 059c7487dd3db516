// Package measure is what the benchmarks share: timing whole processes, watching a stand-in's
// traffic, and holding the results against their targets.
package measure

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/billet/billet/internal/testkit"
)

// Sample is the cost of one run.
type Sample struct {
	Wall, CPU time.Duration
	// MiB is the peak resident memory of the largest process.
	MiB float64
	// Calls counts API requests, and Rounds the longest chain of them that did not overlap.
	Calls, Rounds int
}

// Process is a program to measure.
type Process struct {
	Args []string
	Dir  string
	// Vars are added to an environment that leads to no real service.
	Vars map[string]string
	// Traffic, if set, watches the server that the program calls.
	Traffic *Traffic
}

// Run measures one run, which must succeed, and returns its standard output too.
func (p Process) Run(b testing.TB) (Sample, string) {
	b.Helper()
	// A child of this large process would inherit its peak memory; a child of GNU time does not.
	peak := filepath.Join(b.TempDir(), "peak")
	p.Args = append([]string{testkit.Program(b, "time"), "--format=%M", "--output=" + peak}, p.Args...)
	sample, output := p.Time(b)
	text, err := os.ReadFile(peak)
	kib, parseErr := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	if err != nil || parseErr != nil {
		b.Fatalf("read the peak memory: %v", cmp.Or(err, parseErr))
	}
	sample.MiB = kib / 1024
	return sample, output
}

// Time is Run without the memory figure, and so without the millisecond that getting it adds.
func (p Process) Time(b testing.TB) (Sample, string) {
	b.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(b.Context(), p.Args[0], p.Args[1:]...)
	command.Dir, command.Env, command.Stdout, command.Stderr = p.Dir, testkit.Environ(p.Vars), &stdout, &stderr
	p.Traffic.Take()
	began := time.Now()
	if err := command.Run(); err != nil {
		b.Fatalf("%s: %v\n%.2000s\n%s", strings.Join(p.Args, " "), err, &stdout, stderr.Bytes()[max(0, stderr.Len()-2000):])
	}
	sample := Sample{Wall: time.Since(began), CPU: command.ProcessState.UserTime() + command.ProcessState.SystemTime()}
	sample.Calls, sample.Rounds = p.Traffic.Take()
	return sample, stdout.String()
}

// Repeat is for a program that changes nothing. A first run warms it up and gives the memory;
// the other figures are the medians of the runs that follow.
func (p Process) Repeat(b testing.TB, runs int) Sample {
	b.Helper()
	first, _ := p.Run(b)
	samples := make([]Sample, runs)
	for i := range samples {
		samples[i], _ = p.Time(b)
		samples[i].MiB = first.MiB
	}
	return Median(samples)
}

// Median takes the median of each figure.
func Median(samples []Sample) Sample {
	return Sample{
		Wall:   median(samples, func(s Sample) time.Duration { return s.Wall }),
		CPU:    median(samples, func(s Sample) time.Duration { return s.CPU }),
		MiB:    median(samples, func(s Sample) float64 { return s.MiB }),
		Calls:  median(samples, func(s Sample) int { return s.Calls }),
		Rounds: median(samples, func(s Sample) int { return s.Rounds }),
	}
}

func median[T cmp.Ordered](samples []Sample, figure func(Sample) T) T {
	values := make([]T, len(samples))
	for i, sample := range samples {
		values[i] = figure(sample)
	}
	slices.Sort(values)
	return values[len(values)/2]
}
