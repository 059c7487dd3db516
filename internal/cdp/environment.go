package cdp

import (
	"context"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/cdp/controlplane"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

type (
	environmentSpec = v1.CDPEnvironmentSpec
	environment     = controlplane.Description[controlplane.Environment]
)

const environmentStarter = `cloud: aws                 # or azure, gcp
region: us-east-1
credential: my-credential  # already registered in CDP
log_location: s3a://my-bucket/logs
log_identity: arn:aws:iam::123456789012:instance-profile/cdp-logs
public_key_id: my-key-pair
vpc_id: vpc-0123456789abcdef0
subnet_ids: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]
inbound_cidr: 10.0.0.0/8   # or default_sg and knox_sg, to use your own security groups
# state: stopped           # left out, a stopped environment stays stopped
`

type environmentKind struct{ *shared }

func (k environmentKind) Info() engine.Info {
	return engine.Info{
		Name: EnvironmentKind, Component: "cdp-environment", Module: "env", Noun: "environment",
		Summary: "A Cloudera Data Platform environment on AWS, Azure or GCP.",
		Outputs: []engine.Output{
			{Name: "crn", Doc: "The environment's Cloudera resource name."},
			{Name: "cloud", Doc: "AWS, AZURE or GCP."},
			{Name: "region", Doc: "The cloud's region."},
			{Name: "freeipa_domain", Doc: "DNS domain of the environment's hosts."},
		},
		// The flags serve workspaces too.
		Variables: variables(), Endpoints: endpoints(), Starter: environmentStarter, Flags: k.addFlags,
		Query: engine.QueryOf[environmentQuery]{Run: k.query},
	}
}

func environmentOutputs(live *environment) map[string]string {
	return map[string]string{"crn": live.CRN, "cloud": live.Details.CloudPlatform, "region": live.Details.Region, "freeipa_domain": live.Details.FreeIPA.Domain}
}

func (environmentKind) Check(r engine.Resource[environmentSpec], report *param.Report) {
	checkEnvironment(r.Spec, report)
}

func (environmentKind) Identify(r engine.Resource[environmentSpec]) engine.Identity {
	return engine.Identity{Name: r.Spec.Name, Key: r.Spec.Name}
}

func (k environmentKind) Connect(access engine.Access) engine.Client[environmentSpec] {
	return environments{&session{shared: k.shared, access: access}}
}

type environmentQuery struct {
	Name        string `json:"name" aliases:"environment" doc:"Name or CRN of one environment. Without it, all are returned."`
	Descendants bool   `json:"descendants" doc:"Whether to add what runs in each: lists under datahub, de, df, dw, ml and opdb."`
	v1.CDPConnection
}

func (k environmentKind) query(ctx context.Context, access engine.Access, query *environmentQuery) ([]engine.State, error) {
	client, err := k.dialer.Connect(access, query.CDPConnection)
	if err != nil {
		return nil, err
	}
	found, err := client.Environments().Find(ctx, controlplane.Ref{Name: query.Name})
	if err == nil && query.Descendants {
		err = client.AddDescendants(ctx, found)
	}
	return states(found, environmentOutputs), err
}

// environments is the engine.Client and engine.Pauser for environments.
type environments struct{ *session }

func (e environments) find(ctx context.Context, name string) ([]*environment, v1.CDPConnection, error) {
	connection := e.flagged()
	client, err := e.client(connection)
	if err != nil {
		return nil, connection, err
	}
	found, err := client.Environments().Find(ctx, controlplane.Ref{Name: name})
	return found, connection, err
}

func (e environments) Find(ctx context.Context, name string) ([]engine.Found[environmentSpec], error) {
	all, connection, err := e.find(ctx, name)
	found := make([]engine.Found[environmentSpec], len(all))
	for i, live := range all {
		spec := param.Defaults[environmentSpec]()
		spec.Name, spec.CDPConnection = live.Name, connection
		found[i].Name, found[i].Spec, found[i].State = live.Name, spec, state(live, environmentOutputs)
	}
	return found, err
}

func (e environments) Export(ctx context.Context, name string) (exported engine.Exported[environmentSpec], err error) {
	all, connection, err := e.find(ctx, name)
	if err != nil {
		return exported, err
	}
	live, err := engine.One(engine.Ref{Kind: EnvironmentKind, Name: name}, all, func(live *environment) string { return live.Name })
	if err != nil {
		return exported, err
	}
	exported.Name = live.Name
	exported.Spec, exported.Notes = exportEnvironment(live)
	exported.Spec.CDPConnection = connection
	return exported, nil
}
