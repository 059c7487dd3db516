package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/billet/billet/internal/cli/render"
	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/manifest"
)

func (a *app) validateCommand() *cobra.Command {
	var paths files
	command := &cobra.Command{
		Use:   "validate -f PATH...",
		Short: "Check manifests offline, and report every fault",
		RunE: func(_ *cobra.Command, args []string) error {
			targets, err := a.load(paths, args, manifest.Validate)
			if err != nil {
				return err
			}
			run := &engine.Run{}
			for _, target := range targets {
				run.Items = append(run.Items, &engine.Item{Target: target, Plan: &engine.Plan{}, State: engine.State{Status: "valid"}})
			}
			a.describe(run)
			if a.output == textOutput {
				a.report.Statuses(a.Out)
				for _, skipped := range a.report.Skipped {
					fmt.Fprintln(a.Out, "skipped:", diag.Printable(skipped))
				}
			}
			return nil
		},
	}
	paths.bind(command)
	return command
}

// planOptions are the flags that plan and apply share.
type planOptions struct {
	paths   files
	replace []string
	consent engine.Consent
}

func (o *planOptions) bind(command *cobra.Command) {
	o.paths.bind(command)
	flags := command.Flags()
	flags.StringArrayVar(&o.replace, "replace", nil, "delete this `KIND/NAME` and make it anew")
	flags.BoolVar(&o.consent.Disruption, "allow-disruption", false, "allow updates that restart services or wipe nodes")
	flags.BoolVar(&o.consent.Adopt, "adopt", false, "take over same-named things that have no owner")
}

func (a *app) planCommand() *cobra.Command {
	var options planOptions
	var detailed bool
	command := &cobra.Command{
		Use:   "plan -f PATH...",
		Short: "Show what apply would do; write nothing",
		RunE: func(_ *cobra.Command, args []string) error {
			run, err := a.plan(options, args)
			if err != nil {
				return err
			}
			for _, item := range run.Items {
				if blocked := item.Blocked(); blocked != nil && blocked.Need == engine.NeedsPerson {
					item.Err = blocked
				}
			}
			a.showPlan(run)
			if detailed && run.Changes() {
				a.status = 2
			}
			return run.Err()
		},
	}
	options.bind(command)
	command.Flags().BoolVar(&detailed, "detailed-exitcode", false, "exit with 2 when there are changes")
	return command
}

func (a *app) plan(options planOptions, args []string) (*engine.Run, error) {
	targets, err := a.load(options.paths, args, manifest.Apply)
	if err != nil {
		return nil, err
	}
	consent := options.consent
	consent.RetryFailed = true // A person is asking again, so this is no loop.
	for _, ref := range options.replace {
		target, err := a.declared(targets, ref)
		if err != nil {
			return nil, fmt.Errorf("--replace: %w", err)
		}
		consent.Replace = append(consent.Replace, target)
	}
	eng, err := a.engine()
	if err != nil {
		return nil, err
	}
	run := eng.Plan(a.ctx, targets, consent)
	if a.report.Leftovers, err = eng.Leftovers(a.ctx, targets); err != nil && run.Err() == nil {
		a.say("warning: could not look for resources that no file mentions: " + err.Error())
	}
	return run, nil
}

func (a *app) showPlan(run *engine.Run) {
	a.describe(run)
	a.report.Digest = run.Digest()
	if a.output == textOutput {
		a.report.Plan(a.Out)
	}
}

// describe puts the run, as it stands, into the report.
func (a *app) describe(run *engine.Run) {
	named := map[engine.Ref]int{}
	for _, item := range run.Items {
		named[item.Ref()]++
	}
	a.report.Resources = make([]render.Resource, len(run.Items))
	for i, item := range run.Items {
		a.report.Resources[i] = render.Describe(item)
		if blocked := item.Blocked(); blocked != nil {
			ref := item.Ref()
			if named[ref] > 1 {
				ref = item.KeyRef()
			}
			a.report.Resources[i].Blocked = blocked.Reason + map[engine.Need]string{
				engine.NeedsReplace:    "; to allow that, pass --replace " + ref.String(),
				engine.NeedsDisruption: "; to allow that, pass --allow-disruption",
			}[blocked.Need]
		}
	}
}
