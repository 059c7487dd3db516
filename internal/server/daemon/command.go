// Package daemon is the billet-server program: its flags, files, listener and metrics.
package daemon

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/billet/billet/internal/server/database"
	"github.com/billet/billet/internal/server/driver/image"
	"github.com/billet/billet/internal/version"
)

// Main runs billet-server until it is done or ctx ends, and returns its exit status.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := serveCommand()
	root.AddCommand(backupCommand(), restoreCommand(), image.Command(), &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { fmt.Fprintln(stdout, "billet-server", version.Number) },
	})
	root.SetArgs(append([]string{}, args...))
	root.SetOut(stdout)
	root.SetErr(stderr)
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(stderr, "billet-server:", err)
		return 1
	}
	return 0
}

// databaseVariable keeps a password off the command line.
const databaseVariable = "BILLET_DB"

// state is where a server keeps what it must not lose.
type state struct {
	db, secrets string
}

func (s *state) flags(command *cobra.Command) {
	command.Flags().StringVar(&s.db, "db", "", "SQLite file, or postgres:// URL (default: "+databaseVariable+", or else billet.db)")
	command.Flags().StringVar(&s.secrets, "secrets", "", `folder for the admin token and the key to tenancies' secrets (default: the database's name + ".secrets")`)
}

func (s *state) address() database.Address {
	return database.Address(cmp.Or(s.db, os.Getenv(databaseVariable), "billet.db"))
}

func (s *state) folder() (secrets, error) {
	name, err := s.address().Name()
	return secrets(cmp.Or(s.secrets, name+".secrets")), err
}

type serveOptions struct {
	state
	site, listen, driver string
	simDelay             time.Duration
	certificate, key     string
}

func serveCommand() *cobra.Command {
	var options serveOptions
	command := &cobra.Command{
		Use:   "billet-server --site DIR",
		Short: "Lease bare-metal nodes as isolated Slurm clusters",
		Long: "Lease bare-metal nodes as isolated Slurm clusters.\n\n" +
			"The superadministrator's token is " + adminTokenVariable + " or, without that, is made at the first start\n" +
			"and written to admin-token in the --secrets folder.",
		Version: version.Number, Args: cobra.NoArgs, SilenceErrors: true, SilenceUsage: true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(command *cobra.Command, _ []string) error {
			return options.run(command.Context(), slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil)))
		},
	}
	options.flags(command)
	flags := command.Flags()
	flags.StringVar(&options.site, "site", "", "folder that holds mtconfig.json and node-mtshapes.json")
	flags.StringVar(&options.listen, "listen", "127.0.0.1:8080", "address to serve on")
	flags.StringVar(&options.driver, "driver", "", `"sim" stands in for all hardware (default: the drivers that the site's files name)`)
	flags.DurationVar(&options.simDelay, "sim-delay", 0, "how long each simulated step takes")
	flags.StringVar(&options.certificate, "tls-cert", "", "PEM file of the certificate chain; serves HTTPS")
	flags.StringVar(&options.key, "tls-key", "", "PEM file of the certificate's key")
	_ = command.MarkFlagRequired("site")
	command.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return command
}
