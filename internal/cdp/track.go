package cdp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/billet/billet/internal/cdp/controlplane"
	"github.com/billet/billet/internal/engine"
)

const (
	// maxSends bounds the times that one write is sent, unless it was only throttled.
	maxSends = 4
	// doubt is how long a write with an unknown outcome is given to show, before it is taken to have failed.
	doubt = 2 * time.Second
	// linger is how long the old status may outlast the write that replaces it.
	linger = 30 * time.Second
	// maxFailedLooks bounds a run of failed reads while waiting.
	maxFailedLooks = 15
)

// tracker builds the steps for one resource, which run one after another, and holds what they have seen.
// A description is nil when there is no resource.
type tracker[T any] struct {
	plan    *engine.Plan
	client  *controlplane.Client
	catalog func(*controlplane.Client) controlplane.Catalog[T]
	outputs func(*controlplane.Description[T]) map[string]string
	ref     controlplane.Ref

	// crn pins the resource that was planned for. Another of the same name is not it.
	crn  string
	last *controlplane.Description[T]
	// looked is when a step read last, unless there has been a write since.
	looked time.Time
	// fresh is set while the next step can do with last.
	fresh, deleting bool
	failedLooks     int
	// The latest write: when it was taken, the status before it (until that changes), and its operation id.
	wrote                  time.Time
	statusBefore, progress string
}

// write is a call that changes a resource.
type write[T any] struct {
	name      string
	operation controlplane.Operation
	request   func(live *controlplane.Description[T]) controlplane.Object
	// done reports whether its effect is there, or on its way, whoever caused it.
	done func(live *controlplane.Description[T]) bool
	// eager writes are sent even while another operation is under way.
	eager bool
	// hold, if set, may name something else to wait for. It is told whether the service has refused the write.
	hold func(ctx context.Context, refused bool) string
	// explain, if set, adds advice to the error that ends the step.
	explain func(error) error
}

func (t *tracker[T]) then(name string, do func(context.Context) error) *engine.Step {
	return t.plan.Add(name, do, t.plan.Steps[max(len(t.plan.Steps)-1, 0):]...)
}

// look describes the resource. A failure that may pass is NotYet, so that a wait outlives an outage.
func (t *tracker[T]) look(ctx context.Context) (*controlplane.Description[T], error) {
	if t.fresh {
		return t.last, nil
	}
	catalog := t.catalog(t.client.Immediate())
	get := catalog.Get
	if t.deleting && t.last != nil && !t.last.Partial && (t.last.Class == controlplane.Deleting || !t.wrote.IsZero()) {
		get = catalog.GetDeparting
	}
	live, err := get(ctx, t.ref)
	if err != nil {
		if t.failedLooks++; controlplane.Throttled(err) || (controlplane.Uncertain(err) && t.failedLooks < maxFailedLooks) {
			err = engine.NotYet("%v", err)
		}
		return nil, err
	}
	if live != nil && t.crn != "" && live.CRN != t.crn {
		live = nil
	}
	if live != nil && live.Status != t.statusBefore {
		t.statusBefore = ""
	}
	t.see(live)
	t.looked, t.fresh, t.failedLooks = time.Now(), true, 0
	return live, nil
}

func (t *tracker[T]) notYet(format string, args ...any) error {
	t.fresh = false
	return engine.NotYet(format, args...)
}

// send adds the step that makes a write. It looks before every attempt, so that it joins
// whatever is under way and never repeats a write that took effect.
func (t *tracker[T]) send(w write[T]) *engine.Step {
	attempts := &sending[T]{tracker: t, write: w}
	return t.then(w.name, attempts.try)
}

type sending[T any] struct {
	*tracker[T]
	write[T]
	sends    int
	failure  error
	failedAt time.Time
	// cleared is set when what may have caused the failure has been waited out.
	cleared bool
}

func (s *sending[T]) try(ctx context.Context) error {
	// The plan has just looked for what is to be created, and the service keeps names unique.
	creating := s.plan.Action == engine.Create && s.crn == ""
	var live *controlplane.Description[T]
	if !creating || s.failure != nil {
		var err error
		switch live, err = s.look(ctx); {
		case err != nil:
			return err
		case live == nil && !creating && !s.deleting:
			return errGone
		case s.done(live):
			return nil
		}
	}
	if reason := s.obstacle(ctx, live); reason != "" {
		s.cleared = true
		return s.notYet("%s", reason)
	}
	if s.failure != nil {
		if err := s.afterFailure(); err != nil {
			return err
		}
	}
	s.looked, s.fresh, s.cleared = time.Time{}, false, false
	if s.progress, s.failure = s.client.Write(ctx, s.operation, s.request(live)); s.failure != nil {
		// What it was busy with may have ended by the next look.
		s.cleared = live != nil && live.Class.Busy() && controlplane.HasStatus(s.failure, http.StatusConflict)
		if s.failedAt = time.Now(); !controlplane.Throttled(s.failure) {
			s.sends++
		}
		return s.notYet("%v", s.failure)
	}
	if s.wrote = time.Now(); live != nil {
		s.statusBefore = live.Status
	}
	return nil
}

func (s *sending[T]) obstacle(ctx context.Context, live *controlplane.Description[T]) string {
	refused := controlplane.Rejected(s.failure)
	switch {
	case s.failure != nil && !refused && !controlplane.Uncertain(s.failure):
		return ""
	case live != nil && live.Class.Busy() && (!s.eager || refused):
		return "it is " + live.Status
	case s.hold != nil:
		return s.hold(ctx, refused)
	}
	return ""
}

// afterFailure returns nil if a write that failed, and has shown no effect, is to be sent again.
func (s *sending[T]) afterFailure() error {
	conflict := controlplane.HasStatus(s.failure, http.StatusConflict)
	// A status can lag behind the operation that the service says is in the way.
	again := s.cleared || controlplane.Interrupted(s.failure) || (conflict && !s.eager)
	switch {
	case controlplane.Throttled(s.failure):
		return nil
	case (conflict || controlplane.Uncertain(s.failure)) && time.Since(s.failedAt) < doubt:
		return s.notYet("%v", s.failure)
	case again && s.sends < maxSends:
		return nil
	case s.explain != nil:
		return s.explain(s.failure)
	}
	return s.failure
}

var errGone = errors.New("it no longer exists")

// await adds a step that waits for goal, and fails as soon as the resource does.
func (t *tracker[T]) await(name string, goal func(live *controlplane.Description[T]) bool) {
	t.then(name, func(ctx context.Context) error {
		live, err := t.look(ctx)
		recent := time.Since(t.wrote) < linger
		switch {
		case err != nil:
			return err
		case live == nil && recent:
			return t.notYet("it is not listed")
		case live == nil:
			return errGone
		case live.Class == controlplane.Deleting || (live.Class.Failure() && (live.Status != t.statusBefore || !recent)):
			return errors.New(condition(live))
		case !goal(live):
			return t.unfinished(ctx, live)
		}
		t.crn = live.CRN
		return nil
	}).Wait = true
}

// unfinished is NotYet, unless the operation has failed without a trace in the status.
func (t *tracker[T]) unfinished(ctx context.Context, live *controlplane.Description[T]) error {
	if t.progress != "" && live.Class.AtRest() {
		if progress := t.client.Immediate().Progress(ctx, live.Name, t.progress); progress.Failed() {
			return fmt.Errorf("operation %s ended as %s, and %s", t.progress, progress.OperationStatus, condition(live))
		}
	}
	return t.notYet("%s", live.Status)
}

// awaitGone adds the step that waits for a deletion. With persist it waits through a failed status.
func (t *tracker[T]) awaitGone(persist bool) {
	t.then("wait until it is gone", func(ctx context.Context) error {
		live, err := t.look(ctx)
		switch {
		case err != nil || live == nil:
			return err
		case live.Class.Failure() && !persist && (live.Status != t.statusBefore || time.Since(t.wrote) >= linger):
			return errors.New(condition(live))
		}
		return t.notYet("%s", live.Status)
	}).Wait = true
}

// condition says what state a resource is in, and why.
func condition[T any](live *controlplane.Description[T]) string {
	if live.Reason == "" {
		return "it is " + live.Status
	}
	return "it is " + live.Status + ": " + controlplane.OneLine(live.Reason)
}
