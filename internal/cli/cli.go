// Package cli is the command line: it parses arguments, calls the engine and hands the results to render.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/billet/billet/internal/ansible"
	"github.com/billet/billet/internal/cli/admin"
	"github.com/billet/billet/internal/cli/render"
	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/sandbox"
)

// The values of -o.
const (
	textOutput     = "text"
	jsonOutput     = "json"
	markdownOutput = "markdown"
)

// Streams are the process's standard files.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// app is one run of the program.
type app struct {
	Streams
	ctx   context.Context
	kinds engine.Kinds

	output                 string
	yes, debug, useSandbox bool

	sandbox *sandbox.Sandbox
	// report is printed at the end in the JSON and Markdown formats, unless a command has printed something else.
	report  render.Report
	printed bool
	status  int
}

// Main runs the command in args and returns its exit status.
func Main(ctx context.Context, args []string, streams Streams, kinds engine.Kinds) int {
	a := &app{Streams: streams, ctx: ctx, kinds: kinds}
	root := a.rootCommand()
	root.SetArgs(args)
	// Even a fault in the arguments is reported in the format that they ask for.
	early := pflag.NewFlagSet("", pflag.ContinueOnError)
	early.SetOutput(io.Discard)
	early.ParseErrorsAllowlist.UnknownFlags = true
	early.AddFlag(root.PersistentFlags().Lookup("output"))
	_ = early.Parse(args)

	err := root.ExecuteContext(ctx)
	if a.sandbox != nil {
		err = errors.Join(err, a.sandbox.Close())
	}
	return a.finish(err)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "billet",
		Short:         "Stand up EMR clusters, CDP environments and ML workspaces, and Slurm tenancies, with no state file",
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			if !slices.Contains([]string{textOutput, jsonOutput, markdownOutput}, a.output) {
				return fmt.Errorf("unknown output format %q; use text, json or markdown", a.output)
			}
			a.announceSandbox()
			return nil
		},
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	flags := root.PersistentFlags()
	flags.StringVarP(&a.output, "output", "o", textOutput, "output format: text, json or markdown")
	flags.BoolVarP(&a.yes, "yes", "y", false, "go ahead without asking")
	flags.BoolVar(&a.useSandbox, "sandbox", false, "use built-in stand-ins kept in $"+sandboxVariable+" or "+defaultSandbox+", with no account and no network")
	flags.BoolVar(&a.debug, "debug", false, "log each API call to standard error")
	_ = root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{textOutput, jsonOutput, markdownOutput}, cobra.ShellCompDirectiveNoFileComp))

	for _, command := range []*cobra.Command{
		a.validateCommand(), a.planCommand(), a.applyCommand(), a.destroyCommand(), a.pauseCommand(true), a.pauseCommand(false),
		a.getCommand(), a.exportCommand(),
	} {
		for _, kind := range a.kinds {
			if kind.Flags != nil {
				kind.Flags(command.Name(), command.Flags())
			}
		}
		root.AddCommand(command)
	}
	root.AddCommand(a.initCommand(), a.explainCommand(), a.schemaCommand(), a.versionCommand(), ansible.Command(a.kinds))
	root.AddCommand(admin.Commands(a)...)
	return root
}

func (a *app) finish(err error) int {
	if err != nil {
		a.status, a.report.Error = 1, err.Error()
		for line := range strings.Lines(err.Error()) {
			if line = strings.TrimSpace(line); line != "" {
				a.say("billet: " + line)
			}
		}
	}
	switch {
	case a.printed || (err == nil && a.report.Resources == nil):
	case a.output == jsonOutput:
		if err := a.report.JSON(a.Out); err != nil {
			a.say("billet: " + err.Error())
			return 1
		}
	case a.output == markdownOutput:
		a.report.Markdown(a.Out)
	}
	return a.status
}

// say writes one line to standard error.
func (a *app) say(line string) { fmt.Fprintln(a.Err, diag.Printable(line)) }

// Print writes value as JSON if that was asked for, and otherwise the rows as a table.
func (a *app) Print(value any, rows [][]string) error {
	var table strings.Builder
	render.Table(&table, rows)
	return a.print(value, table.String())
}

func (a *app) print(value any, text string) error {
	a.printed = true
	if a.output == jsonOutput {
		return render.JSON(a.Out, value)
	}
	_, err := io.WriteString(a.Out, text)
	return err
}
