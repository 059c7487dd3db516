package image

import (
	"fmt"

	"github.com/spf13/cobra"
)

// Command is `billet-server image`.
func Command() *cobra.Command {
	var options Options
	command := &cobra.Command{
		Use:   "image DIR",
		Short: "Build the image that VMs and nodes boot, from Debian's packages",
		Long: "Builds a kernel, an initramfs and a root file system for amd64 into DIR.\n" +
			"It needs root, mmdebstrap and squashfs-tools, and does nothing if DIR was built from the same recipe.",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			image, err := Build(command.Context(), args[0], options, command.ErrOrStderr())
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(command.OutOrStdout(), "image %s is in %s\n", image.ID, image.Dir)
			return err
		},
	}
	flags := command.Flags()
	flags.StringSliceVar(&options.Packages, "package", nil, "add a Debian package, such as a compiler or firmware")
	flags.StringArrayVar(&options.Mirrors, "mirror", nil, "a mirror's URL or an apt source line (default: Debian's own)")
	flags.BoolVar(&options.Virtual, "virtual", false, "make a smaller image, with drivers for virtual machines only")
	flags.BoolVar(&options.Refresh, "refresh", false, "build again from the same recipe, to get Debian's updates")
	return command
}
