package site

import "github.com/billet/billet/internal/param"

// Drivers are the optional keys of mtconfig.json that real hardware needs.
type Drivers struct{}

func (d *Drivers) check(report *param.Report) {}

// Wiring is how a node is reached.
type Wiring struct {
	PowerURI string `json:"power_uri" doc:"Address of the node's BMC."`
}

func (w *Wiring) check(report *param.Report, path string) {}
