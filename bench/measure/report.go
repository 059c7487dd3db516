package measure

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Print writes the sample as one line of results.
func (s Sample) Print(name string) {
	fmt.Printf("%-52s %10.1f ms %10.1f ms CPU %7.1f MiB %7d calls %5d rounds\n", name, Millis(s.Wall), Millis(s.CPU), s.MiB, s.Calls, s.Rounds)
}

// Millis is a duration in milliseconds.
func Millis(d time.Duration) float64 { return d.Seconds() * 1000 }

// AtMost prints a figure beside its target, and fails the benchmark if it is over.
func AtMost(b testing.TB, name string, figure, target float64) {
	b.Helper()
	hold(b, name, figure, "at most", target, figure <= target)
}

// AtLeast prints a figure beside its target, and fails the benchmark if it is under.
func AtLeast(b testing.TB, name string, figure, target float64) {
	b.Helper()
	hold(b, name, figure, "at least", target, figure >= target)
}

func hold(b testing.TB, name string, figure float64, relation string, target float64, met bool) {
	b.Helper()
	verdict := "met"
	if !met {
		verdict = "MISSED"
		b.Fail()
	}
	fmt.Printf("target %s: %s: %.4g (%s %.4g)\n", verdict, name, figure, relation, target)
}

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
