// Package emr is the EMRCluster kind: a cluster with its roles, security groups, S3 endpoint and DNS record.
//
// A plan is made in two moves. observe.go reads everything that bears on one cluster. Then each part
// (roles.go, groups.go, endpoint.go, launch.go, dns.go) compares what was seen with the spec, without
// a call, and adds its changes and the steps that make them.
package emr

import (
	"github.com/spf13/pflag"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/engine"
)

type (
	spec     = v1.EMRClusterSpec
	resource = engine.Resource[spec]
)

const kindName = "EMRCluster"

// Kinds returns the kinds that this package implements.
func Kinds() engine.Kinds { return engine.Kinds{engine.Define[spec](&kind{})} }

type kind struct {
	pool cloud.Pool
	// region is the CLI's --region, for commands that have no spec to take it from.
	region string
}

func (k *kind) Info() engine.Info {
	return engine.Info{
		Name: kindName, Component: "aws-emr", Module: "emr", Noun: "cluster",
		Summary: "An Amazon EMR cluster with its roles, security groups, S3 endpoint and DNS record.",
		Outputs: []engine.Output{
			{Name: "cluster_id", Doc: "EMR's id of the cluster."},
			{Name: "cluster_name", Doc: "Its name, which is the id made from the labels."},
			{Name: "master_public_dns", Doc: "The master node's host name; a private one in a private subnet."},
			{Name: "master_host", Doc: "The CNAME of the master node; empty without zone_id."},
			{Name: "master_security_group_id", Doc: "The group that admits clients to the master; empty if an existing one is used."},
			{Name: "slave_security_group_id", Doc: "The same for the core and task nodes."},
			{Name: "ec2_role", Doc: "Name of the nodes' role, to attach your own policies to; absent if an existing one is used."},
		},
		Variables: []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL"},
		Endpoints: []string{"AWS_ENDPOINT_URL"},
		Query:     engine.QueryOf[query]{Run: k.search},
		Flags: func(command string, flags *pflag.FlagSet) {
			if command == "get" || command == "export" || command == "destroy" {
				flags.StringVar(&k.region, "region", "", "AWS region in which to look for EMR clusters by name (default: the SDK's)")
			}
		},
		Starter: starter,
	}
}

const starter = `region: us-east-1
# The network must exist. For a public subnet, set subnet_type: public and drop the route table.
vpc_id: vpc-0123456789abcdef0
subnet_id: subnet-0123456789abcdef0
route_table_id: rtb-0123456789abcdef0
release_label: emr-7.12.0
applications: [Spark]
master_instance_group_instance_type: m5.xlarge
master_instance_group_ebs_size: 32
core_instance_group_instance_type: m5.xlarge
core_instance_group_instance_count: 2
core_instance_group_ebs_size: 32
# Who may connect to the master node:
# master_allowed_cidr_blocks: [10.0.0.0/16]
# End the cluster after an idle hour:
# auto_termination_idle_timeout: 3600
`

func (*kind) Identify(r resource) engine.Identity {
	return engine.Identity{Name: r.Name, Key: identify(r).key()}
}

func (k *kind) Connect(access engine.Access) engine.Client[spec] {
	return newClient(&k.pool, access, k.region)
}
