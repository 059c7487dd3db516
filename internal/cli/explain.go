package cli

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/reference"
	"github.com/billet/billet/internal/version"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "init KIND [NAME]",
		Short:             "Write a commented starter manifest to standard output",
		Example:           "  billet init EMRCluster etl > etl.yaml",
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: a.completeKinds(""),
		RunE: func(_ *cobra.Command, args []string) error {
			kind, err := a.kinds.Lookup(args[0])
			if err != nil {
				return err
			}
			name := append(args, "example")[1]
			if err := engine.CheckName(name); err != nil {
				return err
			}
			starter := reference.Starter(kind, name)
			return a.print(map[string]string{"manifest": starter}, starter)
		},
	}
}

func (a *app) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "explain KIND[.FIELD]",
		Short:             "Describe a kind's parameters",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeParameters,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				var rows [][]string
				for _, kind := range a.kinds {
					rows = append(rows, []string{kind.Name, kind.Summary})
				}
				return a.Print(map[string]any{"kinds": a.kinds.Names()}, rows)
			}
			kindName, path, _ := strings.Cut(args[0], ".")
			kind, err := a.kinds.Lookup(kindName)
			if err != nil {
				return err
			}
			entries, err := reference.Entries(kind.Spec(), strings.TrimSuffix(strings.TrimPrefix(path+".", "spec."), "."))
			if err != nil {
				return err
			}
			text := fmt.Sprintf("%s: %s\n\n%s", kind.Name, kind.Summary, reference.Text(entries))
			if a.output == markdownOutput {
				text = reference.Table(entries)
			}
			return a.print(map[string]any{"kind": kind.Name, "parameters": entries}, text)
		},
	}
}

func (a *app) completeParameters(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	kindName, _, dotted := strings.Cut(typed, ".")
	kind, err := a.kinds.Lookup(kindName)
	if !dotted || err != nil {
		return a.completeKinds("")(command, args, typed)
	}
	entries, _ := reference.Entries(kind.Spec(), "")
	var paths []string
	for _, entry := range entries {
		paths = append(paths, kindName+"."+entry.Path)
	}
	return paths, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "schema [KIND]",
		Short:             "Print the JSON Schema of manifests, for editors",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeKinds(""),
		RunE: func(_ *cobra.Command, args []string) error {
			kinds := a.kinds
			if len(args) > 0 {
				kind, err := a.kinds.Lookup(args[0])
				if err != nil {
					return err
				}
				kinds = engine.Kinds{kind}
			}
			a.output = jsonOutput
			return a.print(reference.Schema(kinds), "")
		},
	}
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			return a.print(map[string]string{"version": version.Number, "go": runtime.Version(), "platform": platform},
				fmt.Sprintf("billet %s (%s, %s)\n", version.Number, runtime.Version(), platform))
		},
	}
}
