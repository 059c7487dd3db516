package measure

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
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
// It prints the medians, holds each phase to Linear, and returns them by phase and size.
func Growth(b *testing.B, name string, passes int, work func(b *testing.B, size int, record Recorder)) map[string]map[int]Sample {
	sizes, samples := Sizes(b), map[string]map[int][]Sample{}
	var phases []string
	for range passes {
		for _, size := range sizes {
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				work(b, size, func(phase string, sample Sample) {
					if samples[phase] == nil {
						phases, samples[phase] = append(phases, phase), map[int][]Sample{}
					}
					samples[phase][size] = append(samples[phase][size], sample)
				})
			})
		}
	}
	medians := map[string]map[int]Sample{}
	for _, phase := range phases {
		medians[phase] = map[int]Sample{}
		var measured []int
		var series []Sample
		for _, size := range sizes {
			if taken := samples[phase][size]; taken != nil {
				median := Median(taken)
				median.Print(fmt.Sprintf("%s, %s of %d", name, phase, size))
				medians[phase][size], measured, series = median, append(measured, size), append(series, median)
			}
		}
		Linear(b, name+", "+phase, measured, series)
	}
	return medians
}
