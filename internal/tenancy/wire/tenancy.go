package wire

import (
	"encoding/json"
	"time"

	"github.com/billet/billet/internal/diag"
)

// TenantFields are what can be set on a tenant. Its name never changes.
type TenantFields struct {
	Name        string  `json:"name,omitempty"`
	Description *string `json:"description,omitempty"`
}

// Tenant is a customer.
type Tenant struct {
	UID         string `json:"uid"`
	Name        string `json:"name"`
	Description string `json:"description"`
	// Tenancies are names, sorted.
	Tenancies []string `json:"tenancies"`
}

// The statuses of a tenancy. One that grows or shrinks is Provisioning again.
const (
	Provisioning = "provisioning"
	Ready        = "ready"
	Failed       = "failed"
	Deleting     = "deleting"
)

// Tenancy is one isolated cluster.
type Tenancy struct {
	UID         string `json:"uid"`
	Name        string `json:"name"`
	Tenant      string `json:"tenant"`
	Description string `json:"description"`
	Protected   bool   `json:"protected"`
	Status      string `json:"status"`
	// Reason is why it failed or, while it is Deleting, why the last try at that did.
	Reason string `json:"reason"`
	// Step is what is being done to it now.
	Step    string    `json:"step,omitempty"`
	Created time.Time `json:"created"`
	// Revision rises with every change to its spec.
	Revision int `json:"revision"`
	// Counts is how many nodes it has of each shape, less those that are leaving.
	Counts map[string]int `json:"counts"`
	Login  *Login         `json:"login,omitempty"`

	// Spec is the spec of the Tenancy kind that describes it as it is now.
	Spec  json.RawMessage `json:"spec,omitzero"`
	VMs   []VM            `json:"vms,omitzero"`
	Nodes []Member        `json:"nodes,omitzero"`
}

// Login is where a tenancy's user connects with SSH.
type Login struct {
	User    string `json:"user"`
	Host    string `json:"host"`
	Port    int    `json:"port"`
	HostKey string `json:"host_key"`
}

// VM is one of a tenancy's five infrastructure machines.
type VM struct {
	Role      string `json:"role"`
	VCPUs     int    `json:"vcpus"`
	RAMGB     int    `json:"ram_gb"`
	StorageGB int    `json:"storage_gb"`
}

// Member is a node of a tenancy.
type Member struct {
	MAC   string `json:"mac"`
	Shape string `json:"shape"`
	// Index counts from 1, and stays the same while the node is in the tenancy.
	Index int `json:"index"`
	// Leaving is set while a shrink drains it.
	Leaving bool `json:"leaving,omitempty"`
}

// TenancyFields are what can be set on a tenancy without a whole spec.
type TenancyFields struct {
	Description *string `json:"description,omitempty"`
	Protected   *bool   `json:"protected,omitempty"`
}

// Change asks for a tenancy to be made, or made to match a spec.
type Change struct {
	// Spec is the spec of the Tenancy kind, as in a manifest.
	Spec json.RawMessage `json:"spec"`
	// Revision, if given, must still be the tenancy's.
	Revision int `json:"revision,omitempty"`
	Approval
}

// Approval is consent to a shrink, which is refused without it.
type Approval struct {
	// Wipe lists the MACs of exactly the nodes that are to leave: those of a Preview,
	// or any others of the same shapes.
	Wipe []string `json:"wipe,omitempty"`
}

// Preview is what a Change would meet. Making one writes nothing.
type Preview struct {
	// Current is null if there is no tenancy of that name.
	Current *Tenancy `json:"current"`
	// Diagnostics are the faults of the spec on this site. Those of a Change have a path and no file.
	Diagnostics diag.List  `json:"diagnostics"`
	Shortages   []Shortage `json:"shortages"`
	// Refusal is any other reason for which the change would be refused.
	Refusal string `json:"refusal,omitempty"`
	// ReplacementRefusal is why the spec would be refused as a new tenancy, were Current deleted first.
	ReplacementRefusal string `json:"replacement_refusal,omitempty"`
	// Counts is how many nodes of each shape the spec asks for.
	Counts map[string]int `json:"counts"`
	// Wipe is the nodes that would leave.
	Wipe []Member `json:"wipe"`
	// TenantMissing is set if the spec names a tenant that has yet to be created.
	TenantMissing bool `json:"tenant_missing,omitempty"`
}

// Count is how many nodes of a shape a tenancy should have in all.
type Count struct {
	// Shape may be left out if the tenancy has only one.
	Shape string `json:"shape,omitempty"`
	Count int    `json:"count"`
}

// Request is a Count that awaits the superadministrator. A later one for the same shape replaces it.
type Request struct {
	UID     string    `json:"uid"`
	Tenancy string    `json:"tenancy"`
	Shape   string    `json:"shape"`
	Count   int       `json:"count"`
	Current int       `json:"current"`
	Created time.Time `json:"created"`
	// Wipe is the MACs of the nodes that would leave.
	Wipe []string `json:"wipe"`
}

// Power is "on" or "off", or in a request also "cycle".
type Power struct {
	Power string `json:"power"`
}

// Check is the result of one health check.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail,omitempty"`
}
