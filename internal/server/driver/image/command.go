// Package image builds the system that every VM and node boots.
package image

import (
	"errors"

	"github.com/spf13/cobra"
)

// Command is `billet-server image`.
func Command() *cobra.Command {
	return &cobra.Command{
		Use:   "image DIR",
		Short: "Build the image that VMs and nodes boot, from Debian's packages",
		RunE:  func(*cobra.Command, []string) error { return errors.ErrUnsupported },
	}
}
