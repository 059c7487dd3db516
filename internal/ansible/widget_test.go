package ansible

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

// widgetSpec belongs to a kind that this package has never heard of.
type widgetSpec struct {
	Name     string            `json:"name" aliases:"widget" required:"true" role:"identity"`
	Colour   string            `json:"colour" required:"true"`
	Size     int               `json:"size" default:"1"`
	Shape    string            `json:"shape"`
	Shiny    bool              `json:"shiny"`
	Parts    []string          `json:"parts"`
	Labels   map[string]string `json:"labels"`
	Settings map[string]string `json:"settings" text:"json"`
	Password v1.Secret         `json:"password"`
	Purge    bool              `json:"purge" default:"true" role:"delete"`
	v1.Operated
}

// shelf is the kind, its client, and a service that holds one widget. Colour changes in place,
// size is disruptive, and shape needs a new one.
type shelf struct {
	widget       *widgetSpec
	owner        engine.Meta
	reads, waits int
	slow         bool
	// writeErr fails writes; with lostReply they take effect all the same.
	writeErr  error
	lostReply bool
}

func (*shelf) Info() engine.Info {
	return engine.Info{Name: "Widget", Module: "widget", Noun: "widget", Summary: "A widget.", Starter: "colour: red\n"}
}
func (*shelf) Check(engine.Resource[widgetSpec], *param.Report)  {}
func (s *shelf) Connect(engine.Access) engine.Client[widgetSpec] { return s }

func (*shelf) Identify(r engine.Resource[widgetSpec]) engine.Identity {
	return engine.Identity{Name: r.Spec.Name, Key: r.Spec.Name}
}

func (s *shelf) state() engine.State {
	s.reads++
	if s.widget == nil {
		return engine.State{Phase: engine.Absent}
	}
	return engine.State{
		Phase: engine.Ready, Outputs: map[string]string{"id": s.widget.Name},
		Document: map[string]any{"colour": s.widget.Colour, "log": []string{"set " + s.widget.Password.Reveal()}},
	}
}

func (s *shelf) change(plan *engine.Plan, action engine.Action, to *widgetSpec) *engine.Plan {
	plan.Action = action
	plan.Observe = func(context.Context) (engine.State, error) { return s.state(), nil }
	write := plan.Add("write", func(context.Context) error {
		if s.writeErr == nil || s.lostReply {
			s.widget = to
		}
		return s.writeErr
	})
	wait := plan.Await("settle", func(context.Context) error {
		if s.waits++; s.slow {
			return engine.NotYet("still drying")
		}
		return nil
	}, write)
	plan.Add("polish", func(context.Context) error { return nil }, wait)
	return plan
}

func (s *shelf) Plan(_ context.Context, r engine.Resource[widgetSpec], options engine.Options) (*engine.Plan, error) {
	plan := &engine.Plan{Action: engine.None, State: s.state()}
	s.owner = r.Meta
	if s.widget == nil || options.Replace {
		plan.Changes = engine.Additions(param.Encode(r.Spec))
		return s.change(plan, engine.Create, r.Spec), nil
	}
	for _, change := range []engine.Change{
		{Path: "colour", From: s.widget.Colour, To: r.Spec.Colour},
		{Path: "size", From: s.widget.Size, To: r.Spec.Size, Effect: engine.Disruptive},
		{Path: "shape", From: s.widget.Shape, To: r.Spec.Shape, Effect: engine.Replaces},
	} {
		if change.From != change.To {
			plan.Changes = append(plan.Changes, change)
		}
	}
	switch {
	case plan.Paths(engine.Replaces) != nil:
		s.change(plan, engine.Replace, r.Spec)
	case plan.Changes != nil:
		s.change(plan, engine.Update, r.Spec)
	}
	return plan, nil
}

func (s *shelf) PlanDelete(context.Context, engine.Resource[widgetSpec]) (*engine.Plan, error) {
	plan := &engine.Plan{Action: engine.None, State: s.state()}
	if s.widget != nil {
		s.change(plan, engine.Delete, nil).Losses = []string{"its parts"}
	}
	return plan, nil
}

func (s *shelf) Find(_ context.Context, name string) ([]engine.Found[widgetSpec], error) {
	if s.widget == nil || (name != "" && name != s.widget.Name) {
		return nil, nil
	}
	return []engine.Found[widgetSpec]{{Resource: engine.Resource[widgetSpec]{Spec: s.widget}, State: s.state()}}, nil
}

func (*shelf) Export(context.Context, string) (engine.Exported[widgetSpec], error) {
	return engine.Exported[widgetSpec]{}, errors.ErrUnsupported
}

// reply is a module's result as Ansible reads it.
type reply struct {
	Changed, Failed bool
	Msg             string
	Warnings        []string
	SDKOutLines     []string `json:"sdk_out_lines"`

	raw map[string]json.RawMessage
}

func (r reply) get(key string) string { return string(r.raw[key]) }

func (r *reply) UnmarshalJSON(data []byte) error {
	type fields reply
	return errors.Join(json.Unmarshal(data, (*fields)(r)), json.Unmarshal(data, &r.raw))
}

// call runs a module with arguments, the inside of a JSON object.
func (s *shelf) call(t *testing.T, module, arguments string) (got reply) {
	t.Helper()
	task, err := readTask(engine.Kinds{engine.Define[widgetSpec](s)}, []byte(`{"_billet_module": "billet.cloud.`+module+`", `+arguments+`}`))
	out := newResult()
	if err == nil {
		err = task.run(t.Context(), engine.Access{Isolated: true}, out)
	}
	out.fail(err)
	printed, err := json.Marshal(out)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(printed, &got))
	return got
}

const redWidget = `"name": "w", "colour": "red"`

func stocked() *shelf { return &shelf{widget: &widgetSpec{Name: "w", Colour: "red", Size: 1}} }
