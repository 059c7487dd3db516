// Package cdp implements the kinds CDPEnvironment and MLWorkspace.
//
// A description from the control plane is read back into a spec (the _readback files). That spec is what
// export prints, and what the user's spec is compared with (compare.go). Each difference is then either
// given to a call that makes it, or refused (the _plan files). track.go turns calls into steps.
package cdp

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/spf13/pflag"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/cdp/controlplane"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

// The names of the kinds.
const (
	EnvironmentKind = "CDPEnvironment"
	WorkspaceKind   = "MLWorkspace"
)

// Kinds returns the kinds that this package implements.
func Kinds() engine.Kinds {
	common := &shared{}
	return engine.Kinds{engine.Define(environmentKind{common}), engine.Define(workspaceKind{common})}
}

func variables() []string {
	return []string{"CDP_ACCESS_KEY_ID", "CDP_PRIVATE_KEY", "CDP_ACCESS_TOKEN", "CDP_ENDPOINT_URL", "CDP_REGION", "CDP_CA_BUNDLE"}
}

func endpoints() []string { return []string{"CDP_ENDPOINT_URL", "CDP_CA_BUNDLE"} }

// shared is what the two kinds have in common for the life of the process.
type shared struct {
	dialer controlplane.Dialer
	// These come from flags, and serve where there is no spec to say.
	profile, region                         string
	cascade, force, keepStorage, noDatahubs bool
}

func (s *shared) addFlags(command string, flags *pflag.FlagSet) {
	if slices.Contains([]string{"destroy", "get", "export", "stop", "start"}, command) {
		flags.StringVar(&s.profile, "profile", "", "CDP only: use this `PROFILE` of ~/.cdp (for AWS, set AWS_PROFILE)")
		flags.StringVar(&s.region, "cdp-region", "", "CDP only: use the control plane in this `REGION`")
	}
	switch command {
	case "destroy":
		flags.BoolVar(&s.cascade, "cascade", false, "CDP only: delete an environment with everything in it")
		flags.BoolVar(&s.force, "force", false, "CDP only: go on past errors, which may leave cloud resources running")
		flags.BoolVar(&s.keepStorage, "keep-storage", false, "CDP only: keep the file system of an ML workspace")
	case "start":
		flags.BoolVar(&s.noDatahubs, "no-datahubs", false, "CDP only: leave an environment's Data Hubs stopped")
	}
}

// session is one run's clients, one for each connection that its specs name.
type session struct {
	*shared
	access  engine.Access
	clients sync.Map
}

func (s *session) client(connection v1.CDPConnection) (*controlplane.Client, error) {
	connection = s.withFlags(connection)
	connect, _ := s.clients.LoadOrStore(connection, sync.OnceValues(func() (*controlplane.Client, error) {
		return s.dialer.Connect(s.access, connection)
	}))
	return connect.(func() (*controlplane.Client, error))()
}

func (s *shared) withFlags(connection v1.CDPConnection) v1.CDPConnection {
	connection.Profile = cmp.Or(connection.Profile, s.profile)
	if connection.CDPRegion == controlplane.DefaultRegion {
		connection.CDPRegion = cmp.Or(s.region, connection.CDPRegion)
	}
	return connection
}

// flagged is the connection for a resource that has no spec.
func (s *shared) flagged() v1.CDPConnection { return s.withFlags(*param.Defaults[v1.CDPConnection]()) }

// checkCommon has the rules that both kinds share.
func checkCommon(state string, connection v1.CDPConnection, report *param.Report) {
	if state == "absent" {
		report.Errorf("state", "absent is for Ansible only; delete with `billet destroy`")
	}
	if connection.Strict {
		report.Warnf("strict", "has no effect: every error but \"not found\" is always fatal")
	}
}

// checkName refuses what would make ENV/NAME ambiguous.
func checkName(path, name string, report *param.Report) {
	reserved := func(r rune) bool { return (r == '/' && !controlplane.IsCRN(name)) || !unicode.IsPrint(r) }
	if strings.ContainsFunc(name, reserved) {
		report.Errorf(path, "%q must not contain / or control characters", name)
	}
}
