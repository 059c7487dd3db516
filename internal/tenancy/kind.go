// Package tenancy is the Tenancy kind: a Slurm cluster on bare metal, leased from a billet-server.
package tenancy

import (
	"net/http"
	"sync"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
	"github.com/billet/billet/internal/tenancy/client"
	"github.com/billet/billet/internal/tenancy/spec"
)

const kindName = "Tenancy"

const starter = `tenant: acme # The customer. It is created if it does not exist.
user: root # The account to log in to.
# Put your own key here: the one line of a .pub file.
pub_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBcKGyh3WLyChULQZjboPiWxCYZJlGrlmYcNj9nP468H replace-me
nodes:
  - shape: BareMetal # A shape in the site's node-mtshapes.json.
    count: 2
`

type resource = engine.Resource[v1.TenancySpec]

// Kinds returns the kinds that this package implements.
func Kinds() engine.Kinds {
	return engine.Kinds{engine.Define[v1.TenancySpec](&kind{files: newFiles(), network: sync.OnceValue(newNetwork)})}
}

type kind struct {
	files   *files
	network func() http.RoundTripper
}

// newNetwork keeps a connection for each call that the engine makes at once.
func newNetwork() http.RoundTripper {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 32
	return transport
}

func (k *kind) Info() engine.Info {
	return engine.Info{
		Name: kindName, Component: "slurm-tenancy", Module: "tenancy", Noun: "tenancy",
		Summary:   "An isolated Slurm cluster on bare-metal nodes, leased from a billet-server.",
		Outputs:   outputs(),
		Variables: []string{client.ServerVariable, client.TokenVariable},
		Endpoints: []string{client.ServerVariable},
		Starter:   starter,
		Flags:     k.files.bind,
		Files:     &engine.FileFormat{Suffixes: []string{".tf", ".tf.json"}, Read: k.files.read},
	}
}

func (k *kind) Check(r resource, report *param.Report) {
	spec.Check(r.Spec, report)
	k.files.check(r.Spec, report)
}

func (*kind) Identify(r resource) engine.Identity {
	return engine.Identity{Name: r.Spec.Name, Key: r.Spec.Name}
}

func (k *kind) Connect(access engine.Access) engine.Client[v1.TenancySpec] {
	return &connection{api: client.New(access, k.network()), files: k.files}
}
