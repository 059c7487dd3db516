package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/engine"
)

func (a *app) getCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "get [KIND[/NAME]]",
		Short:             "Show status and outputs; with no name, list everything of ours",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeKinds(""),
		RunE: func(_ *cobra.Command, args []string) error {
			kinds, name := a.kinds, ""
			if len(args) > 0 {
				kind, named, err := a.parseRef(args[0], false)
				if err != nil {
					return err
				}
				kinds, name = engine.Kinds{kind}, named
			}
			items, err := a.find(kinds, name)
			a.describe(&engine.Run{Items: items})
			switch {
			case err == nil && name != "" && len(items) == 0:
				return fmt.Errorf("%s/%s: %w", kinds[0].Name, name, engine.ErrNotFound)
			case a.output != textOutput:
			case name != "":
				a.report.Statuses(a.Out)
			case len(items) > 0:
				a.report.List(a.Out)
			case err == nil:
				a.say("nothing found")
			}
			return err
		},
	}
}

// find asks the kinds concurrently. It passes over those without credentials, unless that is all of them.
func (a *app) find(kinds engine.Kinds, name string) ([]*engine.Item, error) {
	eng, err := a.engine()
	if err != nil {
		return nil, err
	}
	found, failures := make([][]*engine.Item, len(kinds)), make([]error, len(kinds))
	var group sync.WaitGroup
	for i, kind := range kinds {
		group.Go(func() {
			if found[i], failures[i] = eng.Find(a.ctx, kind, name); failures[i] != nil {
				failures[i] = fmt.Errorf("%s: %w", kind.Name, failures[i])
			}
		})
	}
	group.Wait()
	configured := func(err error) bool { return !errors.Is(err, engine.ErrNotConfigured) }
	if slices.ContainsFunc(failures, configured) {
		for i, err := range failures {
			if !configured(err) {
				a.say("not listed: " + err.Error())
				a.report.Skipped, failures[i] = append(a.report.Skipped, err.Error()), nil
			}
		}
	}
	return slices.Concat(found...), errors.Join(failures...)
}

func (a *app) exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "export KIND/NAME",
		Short:             "Print a manifest for something that exists",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeKinds("/"),
		RunE: func(_ *cobra.Command, args []string) error {
			kind, name, err := a.parseRef(args[0], true)
			if err != nil {
				return err
			}
			eng, err := a.engine()
			if err != nil {
				return err
			}
			target, notes, err := eng.Export(a.ctx, kind, name)
			if err != nil {
				return err
			}
			var text strings.Builder
			for _, note := range notes {
				a.say("note: " + note)
				text.WriteString("# " + diag.Printable(note) + "\n")
			}
			if err := target.Manifest().WriteYAML(&text); err != nil {
				return err
			}
			return a.print(target.Manifest(), text.String())
		},
	}
}
