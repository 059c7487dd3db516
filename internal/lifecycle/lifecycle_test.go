package lifecycle

import (
	"flag"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	scenarios  = flag.Int("scenarios", 200, "how many random scenarios to run")
	first      = flag.Int("first", 1, "the number of the first scenario")
	traceReads = flag.Bool("reads", false, "include reads in the story of a scenario")
)

// The commands of a life, as indexes of subject.writes.
const (
	creating = iota
	editing
	destroying
)

func subjects(t *testing.T) []*subject {
	return []*subject{clusters().settle(t), environments().settle(t), workspaces().settle(t), tenancies(t).settle(t)}
}

func TestScenarios(t *testing.T) {
	all := subjects(t)
	var ran, struck, faults atomic.Int64
	t.Cleanup(func() {
		t.Logf("%d scenarios ran to their end; %d of them met %d faults", ran.Load(), struck.Load(), faults.Load())
	})
	for seed := *first; seed < *first+*scenarios; seed++ {
		subject := all[seed%len(all)]
		t.Run(fmt.Sprint(subject.kind, "/", seed), func(t *testing.T) {
			subject.play(t, seed, func(s *scenario) {
				s.live()
				ran.Add(1)
				struck.Add(int64(min(s.struck, 1)))
				faults.Add(int64(s.struck))
			})
		})
	}
}

// live creates, edits and destroys. A command that says it succeeded is taken at its word. After any
// other, the user may run it again, edit the file first, or give up and destroy what is half made.
func (s *scenario) live() {
	remove := pick(s, destroy, destroy, destroyByName)
	if s.shorten != nil && s.oneIn(6) {
		s.shorten(s)
	}
	for round := range 1 + s.random.IntN(3) {
		if round > 0 {
			s.edit(s)
		}
		s.noteFile()
		f, movesOn, repeats := s.drawFault(min(round, editing)), s.oneIn(3), s.oneIn(3)
		_, succeeded := s.try("apply", f, apply)
		finished := succeeded && !f.misleads()
		if s.pause(); movesOn && !finished {
			s.abandon()
			continue
		}
		if repeats || !finished {
			s.must("apply again", apply)
		}
		s.converged()
		if s.checkRows(); s.oneIn(4) && !s.forgotten {
			s.must("export", export)
		}
		if s.mishap != nil && s.oneIn(4) {
			s.mishap(s)
			s.must("apply after the mishap", apply)
			s.converged()
		}
	}
	f := s.drawFault(destroying)
	if _, succeeded := s.try("destroy", f, remove); succeeded && !f.misleads() {
		s.holds(nil)
	}
	s.pause()
	s.must("destroy again", remove)
	s.holds(nil)
}

func (s *scenario) pause() { time.Sleep(pick(s, 0, time.Second, 10*time.Second, 10*time.Minute)) }

func (s *scenario) drawFault(command int) fault {
	f := fault{
		kind:  pick(s, faultKinds()...),
		calls: pick(s, 1, 1, 2, 5), onWrite: s.oneIn(2), rivals: s.oneIn(8), hasty: s.oneIn(8),
	}
	if f.at = s.random.IntN(s.writes[command]); !f.onWrite {
		f.at = s.random.IntN(3*s.writes[command] + 5)
	}
	if s.oneIn(6) && command == creating && s.once != nil {
		f.onOnce, f.at = true, s.random.IntN(2)
	}
	return f
}

// TestCutAtEveryWrite kills each command just after its first write, then just after its second, and so on to its last.
func TestCutAtEveryWrite(t *testing.T) {
	for _, subject := range subjects(t) {
		for name, script := range map[string]func(s *scenario, cut fault) bool{
			"create, then apply": func(s *scenario, cut fault) bool {
				struck, _ := s.try("apply", cut, apply)
				s.must("apply again", apply)
				s.converged()
				return struck
			},
			"create, then destroy": func(s *scenario, cut fault) bool {
				struck, _ := s.try("apply", cut, apply)
				return struck
			},
			"edit": func(s *scenario, cut fault) bool {
				s.must("apply", apply)
				s.converged()
				for range 3 {
					s.edit(s)
				}
				s.grow(s)
				s.noteFile()
				struck, _ := s.try("apply", cut, apply)
				s.must("apply again", apply)
				s.converged()
				return struck
			},
			"destroy": func(s *scenario, cut fault) bool {
				s.must("apply", apply)
				struck, _ := s.try("destroy", cut, destroy)
				return struck
			},
		} {
			t.Run(subject.kind+"/"+name, func(t *testing.T) {
				cuts := 0
				for struck := true; struck && !t.Failed(); cuts++ {
					subject.play(t, *first, func(s *scenario) {
						s.noteFile()
						struck = script(s, fault{kind: killedAfter, at: cuts, calls: 1, onWrite: true})
						s.must("destroy", destroy)
						s.holds(nil)
					})
				}
				require.Greater(t, cuts, 1, "the command made no write")
			})
		}
	}
}

// createAndGrow meets the same fault twice.
func (s *scenario) createAndGrow(f fault) {
	for _, edit := range []func(*scenario){func(*scenario) {}, s.grow} {
		edit(s)
		s.noteFile()
		struck, succeeded := s.try("apply", f, apply)
		require.True(s, struck)
		if !succeeded || f.misleads() {
			s.must("apply again", apply)
		}
		s.converged()
	}
}

func TestThreeAppliesAtOnce(t *testing.T) {
	for _, subject := range subjects(t) {
		for seed := *first; seed < *first+5; seed++ {
			t.Run(fmt.Sprint(subject.kind, "/", seed), func(t *testing.T) {
				subject.play(t, seed, func(s *scenario) { s.createAndGrow(fault{rivals: true}) })
			})
		}
	}
}

func TestEveryFaultOnTheCallsThatMustNotRepeat(t *testing.T) {
	for _, subject := range subjects(t) {
		for _, kind := range faultKinds() {
			t.Run(fmt.Sprint(subject.kind, "/", kind), func(t *testing.T) {
				subject.play(t, *first, func(s *scenario) {
					// With no wait for IAM, the first launch call is the one that counts.
					s.services.AWS.Delays.IAM = 0
					s.createAndGrow(fault{kind: kind, calls: 1, onWrite: true, onOnce: s.once != nil})
				})
			})
		}
	}
}
