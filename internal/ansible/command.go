// Package ansible is the front end that Ansible runs, and the installer of its collection.
package ansible

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/billet/billet/internal/engine"
)

// Command returns `billet ansible`.
func Command(kinds engine.Kinds) *cobra.Command { return &cobra.Command{Use: "ansible"} }

// RunModule runs one task if Ansible started this process with args, and reports whether it did.
func RunModule(args []string, stdin io.Reader, stdout io.Writer) (status int, ran bool) {
	return 0, false
}
