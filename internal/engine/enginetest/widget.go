// Package enginetest has a kind whose service is a map, for testing the engine and its front ends.
package enginetest

import (
	"context"
	"errors"
	"fmt"
	"sync"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

// Spec has a parameter for each way a change can go.
type Spec struct {
	Name     string    `json:"name" required:"true" role:"identity" doc:"Its name."`
	Zone     string    `json:"zone" default:"a" role:"identity" doc:"Where it is."`
	Size     int       `json:"size" aliases:"count" required:"true" min:"1" doc:"Changes in place."`
	Label    string    `json:"label" doc:"Changing it is disruptive."`
	Shape    string    `json:"shape" default:"round" choices:"round,square" doc:"Changing it needs a new widget."`
	Parent   string    `json:"parent" role:"identity" doc:"The widget that it needs."`
	Polls    int       `json:"polls" doc:"How many looks it takes to become ready."`
	Fault    string    `json:"fault" choices:"read,write,foreign" doc:"What goes wrong."`
	Password v1.Secret `json:"password" doc:"The service repeats it in errors."`
	Storage  bool      `json:"storage" default:"true" role:"delete" doc:"Whether deleting takes its data."`
	v1.Operated
}

// Widgets is the kind, its client and its service.
type Widgets struct {
	mutex  sync.Mutex
	live   map[string]Spec
	writes []string
}

// New returns an empty service and its kind.
func New() (*Widgets, engine.Kinds) {
	widgets := &Widgets{live: map[string]Spec{}}
	return widgets, engine.Kinds{engine.Define[Spec](widgets)}
}

// Writes lists what has been written, in order.
func (w *Widgets) Writes() []string {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return append([]string(nil), w.writes...)
}

// Info describes the kind.
func (*Widgets) Info() engine.Info {
	return engine.Info{Name: "Widget", Component: "widget", Summary: "A thing for tests.", Starter: "size: 1 # How many.\n"}
}

// Check has one rule that spans two parameters.
func (*Widgets) Check(r engine.Resource[Spec], report *param.Report) {
	if r.Spec.Shape == "square" && r.Spec.Size%2 == 1 {
		report.Errorf("size", "must be even for a square")
	}
}

// Identify tells apart widgets of one name by their zone.
func (*Widgets) Identify(r engine.Resource[Spec]) engine.Identity {
	return engine.Identity{Name: r.Name, Key: r.Spec.key(), Needs: []engine.Ref{{Kind: "Widget", Name: r.Spec.Zone + "/" + r.Spec.Parent}}}
}

func (s Spec) key() string { return s.Zone + "/" + s.Name }

// Connect ignores the access.
func (w *Widgets) Connect(engine.Access) engine.Client[Spec] { return w }

func (w *Widgets) look(key string) (Spec, engine.State) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	live, exists := w.live[key]
	switch {
	case !exists:
		return live, engine.State{Phase: engine.Absent}
	case live.Polls > 0:
		return live, engine.State{Phase: engine.Working, Status: "STARTING"}
	}
	return live, engine.State{Phase: engine.Ready, Status: "UP", Outputs: map[string]string{"label": live.Label}}
}

func (w *Widgets) plan(key string) (*engine.Plan, Spec) {
	live, state := w.look(key)
	return &engine.Plan{Action: engine.None, Where: "the test", State: state, Observe: func(context.Context) (engine.State, error) {
		_, state := w.look(key)
		return state, nil
	}}, live
}

func (w *Widgets) write(plan *engine.Plan, spec Spec) *engine.Step {
	return plan.Add(string(plan.Action), func(context.Context) error {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		if spec.Fault == "write" {
			return fmt.Errorf("rejected %q", spec.Password.Reveal())
		}
		w.live[spec.key()], w.writes = spec, append(w.writes, string(plan.Action)+" "+spec.key())
		if plan.Action == engine.Delete {
			delete(w.live, spec.key())
		}
		return nil
	})
}

// Plan compares size, label and shape.
func (w *Widgets) Plan(_ context.Context, r engine.Resource[Spec], options engine.Options) (*engine.Plan, error) {
	spec := *r.Spec
	plan, live := w.plan(spec.key())
	compare := func(path string, from, to any, effect engine.Effect) {
		if from != to {
			plan.Action, plan.Changes = engine.Update, append(plan.Changes, engine.Change{Path: path, From: from, To: to, Effect: effect})
		}
	}
	switch {
	case spec.Fault == "read":
		return nil, errors.New("access denied")
	case spec.Fault == "foreign" && !options.Adopt:
		plan.Refuse("it is someone else's")
	case plan.State.Phase == engine.Absent:
		plan.Action, plan.Changes = engine.Create, engine.Additions(param.Encode(r.Spec))
	default:
		compare("size", live.Size, spec.Size, engine.InPlace)
		compare("label", live.Label, spec.Label, engine.Disruptive)
		compare("shape", live.Shape, spec.Shape, engine.Replaces)
		if options.Replace || live.Shape != spec.Shape {
			plan.Action, plan.Losses = engine.Replace, []string{"its data"}
		}
	}
	var written *engine.Step
	if plan.Action != engine.None {
		written = w.write(plan, spec)
	}
	plan.Await("wait", func(context.Context) error {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		if live := w.live[spec.key()]; live.Polls > 0 {
			live.Polls--
			w.live[spec.key()] = live
			return engine.NotYet("STARTING")
		}
		return nil
	}, written)
	return plan, nil
}

// PlanDelete reads the key and storage.
func (w *Widgets) PlanDelete(_ context.Context, r engine.Resource[Spec]) (*engine.Plan, error) {
	plan, _ := w.plan(r.Spec.key())
	if plan.State.Phase != engine.Absent {
		plan.Action = engine.Delete
		w.write(plan, *r.Spec)
		if r.Spec.Storage {
			plan.Losses = []string{"its data"}
		}
	}
	return plan, nil
}

// Find takes a name or a key.
func (w *Widgets) Find(_ context.Context, name string) (found []engine.Found[Spec], _ error) {
	w.mutex.Lock()
	for key, live := range w.live {
		if name == "" || name == live.Name || name == key {
			found = append(found, engine.Found[Spec]{Resource: engine.Resource[Spec]{Meta: engine.Meta{Name: live.Name}, Spec: &live}})
		}
	}
	w.mutex.Unlock()
	for i := range found {
		_, found[i].State = w.look(found[i].Spec.key())
	}
	return found, nil
}

// Export returns the spec as it was written.
func (w *Widgets) Export(ctx context.Context, name string) (engine.Exported[Spec], error) {
	found, _ := w.Find(ctx, name)
	one, err := engine.One(engine.Ref{Kind: "Widget", Name: name}, found, func(f engine.Found[Spec]) string { return f.Spec.key() })
	return engine.Exported[Spec]{Resource: one.Resource}, err
}
