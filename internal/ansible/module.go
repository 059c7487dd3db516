package ansible

import (
	"context"
	"slices"

	"github.com/billet/billet/internal/ansible/collection"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

const (
	present = "present"
	absent  = "absent"
)

// infoOptions are what every module takes besides its kind's parameters.
type infoOptions struct {
	Debug bool `json:"debug" aliases:"debug_endpoints" doc:"Return a log of requests and steps as sdk_out and sdk_out_lines."`
}

// manageOptions stand in for the CLI's flags and a manifest's metadata.
// A kind that declares a parameter of the same name acts on it itself.
type manageOptions struct {
	infoOptions
	Wait            bool `json:"wait" default:"true" doc:"Wait until the change is complete."`
	Timeout         int  `json:"timeout" min:"1" doc:"Seconds after which waiting is a failure."`
	Replace         bool `json:"replace" doc:"Allow deleting the resource and making a new one when a change needs that."`
	AllowDisruption bool `json:"allow_disruption" doc:"Allow an update that restarts services or wipes nodes."`
	Adopt           bool `json:"adopt" doc:"Allow taking over something that exists and has no owner."`
	Metadata        struct {
		Name      string `json:"name" doc:"The manifest's metadata.name; by default the name option."`
		Namespace string `json:"namespace" default:"default" doc:"The manifest's metadata.namespace."`
	} `json:"metadata" doc:"The owner, for a resource that was made from a manifest and records its metadata."`
}

// nameQuery is what the _info module of a kind without a Query takes.
type nameQuery struct {
	Name string `json:"name" doc:"Return only what has this name."`
}

// module is one of a kind's two modules.
type module struct {
	kind *engine.Definition
	info bool
}

func modulesOf(kinds engine.Kinds) []module {
	var modules []module
	for _, kind := range kinds {
		modules = append(modules, module{kind: kind}, module{kind: kind, info: true})
	}
	return modules
}

func (m module) name() string {
	if m.info {
		return m.kind.Module + "_info"
	}
	return m.kind.Module
}

func (m module) fullName() string { return collection.Name + "." + m.name() }

// resultKey is where the module returns the service's documents.
func (m module) resultKey() string {
	if m.info {
		return engine.Info{Name: m.kind.Noun}.Plural()
	}
	return m.kind.Noun
}

// parameters are the options that the kind acts on.
func (m module) parameters() *param.Type {
	if m.info {
		return m.query().Parameters()
	}
	return m.kind.Spec()
}

// options are all that a task may give.
func (m module) options() *param.Type {
	parameters := m.parameters()
	fields := slices.Clone(parameters.Fields)
	own := param.TypeOf[infoOptions]()
	if !m.info {
		own = param.TypeOf[manageOptions]()
		fields = append(slices.DeleteFunc(fields, func(f *param.Field) bool { return f.Name == "state" }), m.stateOption())
	}
	for _, field := range own.Fields {
		if parameters.Field(field.Name) == nil {
			fields = append(fields, field)
		}
	}
	return &param.Type{Kind: param.Object, Fields: fields}
}

// stateOption adds absent to the states that the kind knows.
func (m module) stateOption() *param.Field {
	state := &param.Field{
		Name: "state", Type: &param.Type{Kind: param.Text}, Default: document.String(present), Choices: []string{present},
		Doc: "Whether it should exist. With absent, only the options that name it or say how to delete it are needed.",
	}
	if declared := m.kind.Spec().Field("state"); declared != nil {
		state.Choices = slices.DeleteFunc(slices.Clone(declared.Choices), func(choice string) bool { return choice == absent })
	}
	state.Choices = append(state.Choices, absent)
	return state
}

func (m module) query() engine.Query {
	if m.kind.Query != nil {
		return m.kind.Query
	}
	return engine.QueryOf[nameQuery]{Run: func(ctx context.Context, access engine.Access, query *nameQuery) ([]engine.State, error) {
		items, err := engine.New(access).Find(ctx, m.kind, query.Name)
		states := make([]engine.State, len(items))
		for i, item := range items {
			states[i] = item.State
		}
		return states, err
	}}
}
