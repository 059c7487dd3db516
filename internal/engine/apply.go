package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	firstPause     = 200 * time.Millisecond
	defaultPoll    = 15 * time.Second
	defaultTimeout = 90 * time.Minute
	// lastLook bounds the read that tells an interrupted user what is still running.
	lastLook = 3 * time.Second
)

// Mode is how much waiting Apply does.
type Mode int

// The modes.
const (
	// Block waits for everything.
	Block Mode = iota
	// NoWait retries writes, but leaves a Wait step that is not done at once, with all that follows it.
	NoWait
	// Yield never sleeps. Apply the same Run again after Item.Resume, and it goes on where it stopped.
	Yield
)

// ApplyOptions control one Apply.
type ApplyOptions struct {
	Mode Mode
	// Timeout, if set, overrides each plan's own.
	Timeout time.Duration
	// Progress, if set, is called concurrently.
	Progress func(Event)
}

// Event is news of a step.
type Event struct {
	Item *Item
	Step string
	// Waiting is set when the step is to be tried again, and Ended when it is not.
	Waiting string
	Ended   bool
	Failed  bool
}

// Apply carries out the plans, unless any is blocked. A failure stops only what depends on it.
// The outcome is left in the items; the error is that of Run.Err.
func (r *Run) Apply(ctx context.Context, options ApplyOptions) error {
	if !r.Gate() {
		return r.Err()
	}
	if options.Progress == nil {
		options.Progress = func(Event) {}
	}
	a := applier{ApplyOptions: options, slots: make(chan struct{}, concurrency)}
	inOrder(r.Items, func(item *Item) []*Item { return item.after }, func(item *Item) { a.item(ctx, item) })
	return r.Err()
}

// inOrder visits all nodes concurrently, each once the visits of its predecessors have returned.
// A node gets its goroutine only then: a thousand clusters have tens of thousands of steps.
func inOrder[T comparable](nodes []T, predecessors func(T) []T, visit func(T)) {
	waitingFor, successors := make(map[T]int, len(nodes)), make(map[T][]T, len(nodes))
	visited := make(chan T, len(nodes))
	start := func(node T) {
		go func() {
			visit(node)
			visited <- node
		}()
	}
	for _, node := range nodes {
		for _, predecessor := range predecessors(node) {
			waitingFor[node]++
			successors[predecessor] = append(successors[predecessor], node)
		}
		if waitingFor[node] == 0 {
			start(node)
		}
	}
	for range nodes {
		for _, next := range successors[<-visited] {
			if waitingFor[next]--; waitingFor[next] == 0 {
				start(next)
			}
		}
	}
}

type applier struct {
	ApplyOptions
	slots chan struct{}
}

func (a applier) item(ctx context.Context, item *Item) {
	item.Waiting, item.Resume = "", 0
	if item.planErr != nil || len(item.Plan.Steps) == 0 || heldBack(item) {
		return
	}
	if item.began.IsZero() {
		item.began = time.Now()
	}
	var mutex sync.Mutex
	var failures []error
	inOrder(item.Plan.Steps, func(step *Step) []*Step { return step.After }, func(step *Step) {
		if step.done || slices.ContainsFunc(step.After, func(before *Step) bool { return !before.done }) {
			return
		}
		resume, err := a.step(ctx, item, step)
		mutex.Lock()
		defer mutex.Unlock()
		item.Touched = item.Touched || (!step.Wait && !step.began.IsZero())
		switch {
		case err != nil && ctx.Err() == nil:
			failures = append(failures, fmt.Errorf("%s: %w", step.Name, err))
		case resume > 0 && (item.Resume == 0 || resume < item.Resume):
			item.Waiting, item.Resume = fmt.Sprintf("%s (%s)", step.Name, step.waiting), resume
		}
	})
	if ctx.Err() != nil && slices.ContainsFunc(item.Plan.Steps, func(step *Step) bool { return !step.done }) {
		failures = append(failures, context.Cause(ctx))
	}
	if err := observe(ctx, item); err != nil && failures == nil {
		failures = append(failures, err)
	}
	item.fail(errors.Join(failures...))
}

// heldBack reports, and records on the item, that something before it failed or is unfinished.
func heldBack(item *Item) bool {
	for _, before := range item.after {
		switch {
		case before.Err != nil:
			item.fail(fmt.Errorf("not started, because %s failed", before.Ref()))
			return true
		case before.Waiting != "":
			item.Waiting, item.Resume = "not started before "+before.Ref().String()+" is done", before.Resume
		}
	}
	return item.Waiting != ""
}

func observe(ctx context.Context, item *Item) error {
	if item.Plan.Observe == nil {
		return nil
	}
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), lastLook)
		defer cancel()
	}
	state, err := item.Plan.Observe(ctx)
	if err != nil {
		return fmt.Errorf("read the result: %w", err)
	}
	item.see(state)
	return nil
}

// step tries until the step ends or the mode says to leave it; then it returns when to try again.
func (a applier) step(ctx context.Context, item *Item, step *Step) (resume time.Duration, err error) {
	timeout := cmp.Or(a.Timeout, item.Plan.Timeout, defaultTimeout)
	for {
		err := a.attempt(ctx, item, step)
		if _, again := errors.AsType[notYetError](err); again {
			step.waiting = item.Scrub(err.Error())
			left := timeout - time.Since(item.began)
			switch {
			case left <= 0:
				err = fmt.Errorf("timed out after %s: %s", timeout, step.waiting)
			case step.Patience > 0 && time.Since(step.began) > step.Patience:
				err = fmt.Errorf("gave up after %s: %s", step.Patience, step.waiting)
			default:
				a.Progress(Event{Item: item, Step: step.Name, Waiting: step.waiting})
				pause := min(step.pauses.NextBackOff(), left)
				if a.Mode == Yield || (a.Mode == NoWait && step.Wait) {
					return pause, nil
				}
				select {
				case <-ctx.Done():
				case <-time.After(pause):
				}
				continue
			}
		}
		step.done = err == nil
		a.Progress(Event{Item: item, Step: step.Name, Ended: true, Failed: err != nil})
		return 0, err
	}
}

func (a applier) attempt(ctx context.Context, item *Item, step *Step) error {
	a.slots <- struct{}{}
	defer func() { <-a.slots }()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if step.began.IsZero() {
		poll := cmp.Or(item.Plan.Poll, defaultPoll)
		step.began = time.Now()
		step.pauses = &backoff.ExponentialBackOff{InitialInterval: min(firstPause, poll), MaxInterval: poll, Multiplier: 1.6, RandomizationFactor: 0.1}
		a.Progress(Event{Item: item, Step: step.Name})
	}
	return step.Do(ctx)
}
