package v1

// TenancySpec is a Slurm cluster on bare-metal nodes leased from a billet-server.
// Its keys are those of the tenancy file.
type TenancySpec struct {
	Name        string         `json:"name" required:"true" role:"identity" doc:"Name of the tenancy, unique on its server: a letter, then up to 62 letters, digits, dots, hyphens and underscores."`
	Tenant      string         `json:"tenant" required:"true" doc:"The customer that owns it. A tenant that does not exist yet is created."`
	Description Opt[string]    `json:"description" doc:"Free text. If not given, whatever the server has is kept."`
	Scheduler   string         `json:"scheduler" default:"slurm" choices:"slurm" doc:"The workload manager."`
	Management  string         `json:"management" default:"full" choices:"full" doc:"How much of the cluster is set up for the customer."`
	User        string         `json:"user" required:"true" pattern:"[a-z_][a-z0-9_.-]{0,31}" must:"be a login name: a lower-case letter or underscore, then up to 31 lower-case letters, digits, dots, hyphens and underscores" doc:"The account that the customer logs in to over SSH. It may be root. Changing it needs a new tenancy."`
	PubKey      string         `json:"pub_key" required:"true" doc:"That account's SSH public key, as the one line of a .pub file. Changing it needs a new tenancy."`
	Nodes       []TenancyNodes `json:"nodes" aliases:"cw_bare_metal_node" required:"true" doc:"The compute nodes. Entries of one shape add up. Raising a count grows the tenancy in place; lowering it wipes the nodes that leave."`
	VMs         []TenancyVM    `json:"vms" aliases:"cw_vm_node" doc:"The five infrastructure VMs, one for each role. The site fixes their sizes, so they may be left out; if given, they must agree with it."`
	Protected   Opt[bool]      `json:"protected" doc:"Whether the server refuses to delete the tenancy. If not given, whatever the server has is kept."`
	Operated
}

// TenancyNodes asks for compute nodes of one shape.
type TenancyNodes struct {
	Shape string `json:"shape" required:"true" doc:"A shape listed in the site's node-mtshapes.json."`
	Role  string `json:"role" default:"compute" choices:"compute" doc:"What the nodes are for."`
	Count int    `json:"count" default:"1" min:"1" max:"50000" doc:"How many."`
}

// TenancyVM is one infrastructure VM.
type TenancyVM struct {
	Role      string `json:"role" required:"true" choices:"head,gateway,slurm,sensu,login" doc:"What the VM does."`
	VCPUs     int    `json:"vcpus" required:"true" min:"1" doc:"Virtual CPUs, as in the site's mtconfig.json."`
	RAMGB     int    `json:"ram_gb" required:"true" min:"1" doc:"Memory in GiB, as in the site's mtconfig.json."`
	StorageGB int    `json:"storage_gb" required:"true" min:"1" doc:"Disk in GiB, as in the site's mtconfig.json."`
}

// Counts returns the number of compute nodes of each shape.
func (s *TenancySpec) Counts() map[string]int {
	counts := map[string]int{}
	for _, nodes := range s.Nodes {
		counts[nodes.Shape] += nodes.Count
	}
	return counts
}
