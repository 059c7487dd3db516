package measure

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Passes is how often to measure work that is bound by the CPU. On a shared machine two runs
// differ by more than the tenth that Linear allows.
const Passes = 5

// Sizes returns the numbers of resources to try: BILLET_BENCH_SIZES, or 1, 10, 100 and 1,000.
func Sizes(b testing.TB) []int {
	list, set := os.LookupEnv("BILLET_BENCH_SIZES")
	if !set {
		return []int{1, 10, 100, 1000}
	}
	var sizes []int
	for text := range strings.SplitSeq(list, ",") {
		size, err := strconv.Atoi(text)
		if err != nil {
			b.Fatalf("BILLET_BENCH_SIZES: %v", err)
		}
		sizes = append(sizes, size)
	}
	return sizes
}

// Linear holds samples, one for each size, to the rule that ten times the resources cost at most
// eleven times the time and memory. It prints the worst step.
func Linear(b testing.TB, name string, sizes []int, samples []Sample) {
	b.Helper()
	worst := 0.0
	for i := 1; i < len(samples); i++ {
		perTenfold := 10 * float64(sizes[i-1]) / float64(sizes[i])
		worst = max(worst, perTenfold*samples[i].Wall.Seconds()/samples[i-1].Wall.Seconds())
		if samples[i-1].MiB > 0 {
			worst = max(worst, perTenfold*samples[i].MiB/samples[i-1].MiB)
		}
	}
	if len(samples) > 1 {
		AtMost(b, name+", cost of ten times the resources", worst, 11)
	}
}

// Recorder takes the sample of one phase of a benchmark.
type Recorder func(phase string, sample Sample)

// Growth runs work at each size in turn, so that all meet the same noise, and does that so many times.
// It prints the results, holds each phase to Linear, and returns them by phase and size.
func Growth(b *testing.B, name string, passes int, work func(b *testing.B, size int, record Recorder)) map[string]map[int]Sample {
	sizes, samples := Sizes(b), map[string]series{}
	var phases []string
	for range passes {
		for _, size := range sizes {
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				work(b, size, func(phase string, sample Sample) {
					if samples[phase] == nil {
						phases, samples[phase] = append(phases, phase), series{}
					}
					samples[phase][size] = append(samples[phase][size], sample)
				})
			})
		}
	}
	results := map[string]map[int]Sample{}
	for _, phase := range phases {
		results[phase] = map[int]Sample{}
		measured, means := samples[phase].means()
		for i, size := range measured {
			means[i].Print(fmt.Sprintf("%s, %s of %d", name, phase, size))
			results[phase][size] = means[i]
		}
		Linear(b, name+", "+phase, measured, means)
	}
	return results
}

// series is the samples of one phase, by size.
type series map[int][]Sample

// means averages the times. A long run averages the machine's fast and slow spells, and the median of short runs would not.
func (s series) means() (sizes []int, means []Sample) {
	sizes = slices.Sorted(maps.Keys(s))
	for _, size := range sizes {
		mean := Median(s[size])
		mean.Wall, mean.CPU = 0, 0
		for _, sample := range s[size] {
			mean.Wall += sample.Wall / time.Duration(len(s[size]))
			mean.CPU += sample.CPU / time.Duration(len(s[size]))
		}
		means = append(means, mean)
	}
	return sizes, means
}
