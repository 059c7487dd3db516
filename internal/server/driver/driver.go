// Package driver is the line between the tenancy server, which decides, and the hardware, which obeys.
package driver

import (
	"context"
	"net/http"

	"github.com/billet/billet/internal/tenancy/wire"
)

// Hardware builds tenancies and cleans nodes. Every method may be cut short at any point and
// called again, by this process or another. Calls for one tenancy, or one node, never overlap,
// except for Power, SetPower and Health.
type Hardware interface {
	// Admit refuses, before anything is reserved, a tenancy that cannot be built: its key does
	// not decode, or there is no room for its VMs beside those of the tenancies that exist.
	// It is quick, and calls no machine. It returns the VMs with their hypervisors chosen.
	// A tenancy that is about to grow comes with no VMs, since those have their room.
	Admit(tenancy Tenancy, used map[string]Capacity) ([]VM, error)
	// Build brings up the network, VMs and nodes that are missing, and leaves the rest running.
	// It returns once a job has run on every node. Growing is a Build with more nodes.
	Build(ctx context.Context, tenancy Tenancy, progress func(step string)) (Login, error)
	// Shrink drains the leaving nodes, takes them out of Slurm, powers them off and cuts them
	// off the network. The tenancy lists only the nodes that stay.
	Shrink(ctx context.Context, tenancy Tenancy, leaving []Node, progress func(step string)) error
	// Teardown powers off and cuts off the nodes, and removes the VMs, their disks and the network.
	Teardown(ctx context.Context, tenancy Tenancy, progress func(step string)) error
	// Wipe erases a node, verifies that, and checks its health. It must refuse, before touching
	// the node, one whose port is on any tenancy's network: Shrink and Teardown leave none there.
	Wipe(ctx context.Context, node Node) (WipeRecord, error)

	Power(ctx context.Context, node Node) (on bool, err error)
	SetPower(ctx context.Context, node Node, on bool) error
	// Health returns what the tenancy's own monitoring says of its machines.
	Health(ctx context.Context, tenancy Tenancy) ([]wire.Check, error)
}

// Service is Hardware that has something to run for as long as the server does, such as a boot service.
type Service interface {
	// Run returns when ctx ends. tenancyAPI holds the only routes that tenancies may reach.
	Run(ctx context.Context, tenancyAPI http.Handler) error
}

// Tenancy is what a driver knows of one tenancy.
type Tenancy struct {
	UID, Name string
	// Network counts from 1, and is the tenancy's alone until Teardown has succeeded.
	// Drivers derive VNIs, VLANs, addresses and ports from it.
	Network      int
	User, PubKey string
	VMs          []VM
	Nodes        []Node
	// Seed is 32 secret bytes that stay the same for the tenancy's life.
	// Drivers derive its munge key, host keys and other secrets from them.
	Seed []byte
	// Token lets automation inside the tenancy call the tenancy API.
	Token string
}

// Capacity is a VM's size, or a sum of sizes.
type Capacity struct{ VCPUs, RAMGB, StorageGB int }

// VM is one of a tenancy's five infrastructure machines.
type VM struct {
	Role string
	Capacity
	Hypervisor string
}

// Node is a bare-metal machine. Drivers find its BMC and port in the site's files, by MAC.
type Node struct {
	MAC, Shape string
	// Index counts from 1 within a tenancy, and stays the same while the node is in it.
	Index int
}

// Login is where a tenancy's user connects with SSH.
type Login struct {
	Host    string
	Port    int
	HostKey string
}

// WipeRecord is the evidence of one wipe, fit to show to the departing customer.
type WipeRecord struct {
	Disks  []wire.Disk  `json:"disks"`
	Checks []wire.Check `json:"checks"`
}
