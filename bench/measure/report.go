package measure

import (
	"fmt"
	"testing"
	"time"
)

// Print writes the sample as one line of results.
func (s Sample) Print(name string) {
	fmt.Printf("%-52s %10.1f ms %10.1f ms CPU %7.1f MiB %7d calls", name, Millis(s.Wall), Millis(s.CPU), s.MiB, s.Calls)
	if s.Rounds > 0 {
		fmt.Printf(" %5d rounds", s.Rounds)
	}
	fmt.Println()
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
