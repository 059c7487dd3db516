// Package engine turns specs into plans, and carries plans out. It knows no cloud.
//
// A kind reads the live service and returns a Plan: the changes, and the steps that make them.
// The engine decides whether a plan may run, orders resources and steps, and does all waiting.
package engine

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/param"
)

// Kind is one sort of resource, whose spec is the struct S. A Kind lives as long as the
// process and is used concurrently. Only its Client touches the network.
type Kind[S any] interface {
	Info() Info
	// Check reports the faults that the tags of S cannot express. It also runs on a spec that failed to decode.
	Check(r Resource[S], report *param.Report)
	// Identify reads only the metadata and the identity parameters, and never fails.
	Identify(r Resource[S]) Identity
	// Connect makes no call. Faults such as missing credentials come from the Client's methods.
	Connect(access Access) Client[S]
}

// Client serves one run, concurrently, and may share reads across it. None of its methods writes.
type Client[S any] interface {
	// Plan compares the live resource with the spec.
	Plan(ctx context.Context, r Resource[S], options Options) (*Plan, error)
	// PlanDelete reads only the identity and delete parameters; the rest of the spec may be invalid.
	PlanDelete(ctx context.Context, r Resource[S]) (*Plan, error)
	// Find returns everything of ours that name fits, or all that exists if name is empty.
	Find(ctx context.Context, name string) ([]Found[S], error)
	// Export returns a spec that plans no change. It refuses a name that fits several things (see One).
	Export(ctx context.Context, name string) (Exported[S], error)
}

// Surveyor is a Client that gains from seeing all of a run's resources together.
type Surveyor[S any] interface {
	// Expect comes before any Plan or PlanDelete, so that their reads can be batched.
	Expect(all []Resource[S])
	// Leftovers describes, a line each, what we own beside these resources that they do not mention.
	Leftovers(ctx context.Context, all []Resource[S]) ([]string, error)
}

// Pauser is a Client whose resources can be stopped and started.
type Pauser[S any] interface {
	PlanPause(ctx context.Context, r Resource[S], stop bool) (*Plan, error)
}

// Info is what front ends need to present a kind.
type Info struct {
	// Name is the kind, such as "EMRCluster".
	Name string
	// Component is its KubeVela component type, such as "aws-emr".
	Component string
	// Module is its Ansible module, such as "emr", and Noun the key that module returns, such as "cluster".
	Module, Noun string
	// Summary is one sentence.
	Summary string
	Outputs []Output
	// Variables are the environment variables that carry its credentials and endpoint.
	Variables []string
	// Endpoints are those of the Variables that say where requests go, or whom to trust there.
	Endpoints []string
	// Starter is the commented spec that `billet init` writes, not indented.
	Starter string
	// Flags, if set, adds the kind's own flags to the CLI command of that name.
	Flags func(command string, flags *pflag.FlagSet)
	// Files, if set, is a file format of the kind's own.
	Files *FileFormat
	// Query, if set, serves the kind's _info module in place of Find.
	Query Query
}

// Output documents one key of State.Outputs.
type Output struct{ Name, Doc string }

// FileFormat translates files that are neither YAML nor plain JSON.
type FileFormat struct {
	Suffixes []string
	// Read returns the file as a manifest, or nil if it has errors.
	Read func(name string, data []byte) (*document.Node, diag.List)
}

// Meta is a resource's metadata.
type Meta struct {
	Name string
	// Namespace is never empty; it is DefaultNamespace unless given.
	Namespace string
}

// DefaultNamespace is the namespace of a resource that names none.
const DefaultNamespace = "default"

// Resource is a spec with its metadata.
type Resource[S any] struct {
	Meta
	Spec *S
}

// Identity says which thing a resource means.
type Identity struct {
	// Name is what users see and type after "KIND/", such as "etl" or "ENV/NAME".
	Name string
	// Key is the same exactly when two resources of a kind mean one thing. Find accepts it as a name.
	Key string
	// Needs lists what must be applied first, and deleted last, if it is in the same run.
	Needs []Ref
}

// Ref is a kind with the Key or Name of a resource.
type Ref struct{ Kind, Name string }

func (r Ref) String() string { return r.Kind + "/" + r.Name }

// Found is something that exists. Its spec has the identity parameters, and defaults for the rest.
type Found[S any] struct {
	Resource[S]
	State State
}

// Exported is a resource read back from its service.
type Exported[S any] struct {
	Resource[S]
	// Notes say what could not be read back.
	Notes []string
}

// Options are what the user has agreed to for one resource.
type Options struct {
	// Replace asks for a new resource even if no change needs one.
	Replace bool
	// Adopt allows taking over something that exists and has no owner.
	Adopt bool
	// RetryFailed allows a new attempt at a resource that never came up.
	RetryFailed bool
}
