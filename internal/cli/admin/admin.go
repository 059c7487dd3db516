// Package admin holds the commands for the administrator of a tenancy server.
package admin

import (
	"github.com/spf13/cobra"

	"github.com/billet/billet/internal/engine"
)

// Host is what the commands need from the CLI around them.
type Host interface {
	// Access opens the sandbox if it is on.
	Access() (engine.Access, error)
	// Confirm returns nil if --yes was given or the user agrees at a terminal.
	Confirm(question string) error
	// Print writes value if -o json was given, and otherwise the rows as a table under the first.
	Print(value any, rows [][]string) error
}

// Commands returns `billet tenant`, `billet node` and their like.
func Commands(host Host) []*cobra.Command { return nil }
