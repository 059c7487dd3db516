package wire

import "time"

// The two places of a node that no tenancy has.
const (
	Quarantine = "Quarantine"
	Available  = "Available"
)

// The states of a node. The first three are in Quarantine.
const (
	NodeNew       = "new" // listed in the site's files, and untouched until it is enrolled
	NodeWiping    = "wiping"
	NodeFailed    = "failed"
	NodeAvailable = "available"
	NodeLeased    = "leased"
	NodeLeaving   = "leaving"
)

// Node is a bare-metal machine.
type Node struct {
	UID   string `json:"uid"`
	MAC   string `json:"mac"`
	Shape string `json:"shape"`
	// Tenancy is a name, Quarantine or Available.
	Tenancy string `json:"tenancy"`
	State   string `json:"state"`
	// Reason is why it stays in Quarantine.
	Reason string `json:"reason,omitempty"`
}

// Group is the nodes that differ only in their MACs.
type Group struct {
	Tenancy string   `json:"tenancy"`
	State   string   `json:"state"`
	Shape   string   `json:"shape"`
	Reason  string   `json:"reason,omitempty"`
	MACs    []string `json:"macs"`
}

// Nodes chooses nodes by MAC or UID.
type Nodes struct {
	Nodes []string `json:"nodes,omitempty"`
	// All chooses every node that is in the right state. AddNodes does not take it.
	All bool `json:"all,omitempty"`
}

// Site is the super-cluster in outline.
type Site struct {
	Version string `json:"version"`
	// Simulated is set if the server stands in for all hardware.
	Simulated bool `json:"simulated"`
	VMs       []VM `json:"vms"`
	// Shapes counts the nodes of each shape by state.
	Shapes map[string]map[string]int `json:"shapes"`
}

// Wipe is the record of one wipe.
type Wipe struct {
	ID  int64  `json:"id"`
	MAC string `json:"mac"`
	// Tenant and Tenancy name the lease that the wipe ended, if there was one.
	Tenant   string    `json:"tenant"`
	Tenancy  string    `json:"tenancy"`
	OK       bool      `json:"ok"`
	Reason   string    `json:"reason,omitempty"`
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished"`
	Disks    []Disk    `json:"disks"`
	Checks   []Check   `json:"checks"`
}

// Disk is one erased disk.
type Disk struct {
	Name     string `json:"name"`
	Serial   string `json:"serial"`
	Bytes    int64  `json:"bytes"`
	Method   string `json:"method"`
	Verified bool   `json:"verified"`
}
