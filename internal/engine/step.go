package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Step is one piece of work. It starts as soon as those it comes after are done.
type Step struct {
	// Name says what it does, such as "create role etl-ec2".
	Name  string
	After []*Step
	// Do makes one attempt and never waits for the service: it returns NotYet to be called again.
	Do func(ctx context.Context) error
	// Wait marks a step that only watches something slow. A run that does not wait ends there.
	Wait bool
	// Patience, if set, is how long NotYet may go on before it is a failure.
	Patience time.Duration

	done    bool
	began   time.Time
	pauses  *backoff.ExponentialBackOff
	waiting string
}

// Add appends a step. Nil steps in after are ignored, so that optional ones need no test.
func (p *Plan) Add(name string, do func(context.Context) error, after ...*Step) *Step {
	step := &Step{Name: name, Do: do, After: slices.DeleteFunc(slices.Clone(after), func(s *Step) bool { return s == nil })}
	p.Steps = append(p.Steps, step)
	return step
}

// Await appends a Wait step.
func (p *Plan) Await(name string, do func(context.Context) error, after ...*Step) *Step {
	step := p.Add(name, do, after...)
	step.Wait = true
	return step
}

// NotYet is the error of a step that should be tried again. The text says what it is waiting on.
func NotYet(format string, args ...any) error { return notYetError(fmt.Sprintf(format, args...)) }

type notYetError string

func (e notYetError) Error() string { return string(e) }
