package cli

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/manifest"
)

// runOptions are the flags of every command that changes something.
type runOptions struct {
	noWait  bool
	timeout time.Duration
	expect  string
}

func (o *runOptions) bind(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&o.noWait, "no-wait", false, "return at the first slow wait; running the command again goes on from there")
	flags.Func("timeout", "give up waiting for a resource after this `duration`, such as 30m", func(text string) (err error) {
		if _, err := strconv.Atoi(text); err == nil {
			text += "s" // As in the timeout parameter.
		}
		if o.timeout, err = time.ParseDuration(text); err == nil && o.timeout <= 0 {
			err = errors.New("must be more than zero")
		}
		return err
	})
	flags.Func("expect", "refuse unless the plan has this `digest`", func(text string) error {
		if o.expect = text; text == "" {
			return errors.New("the digest is empty") // An unset variable in a script must not turn the check off.
		}
		return nil
	})
}

func (a *app) applyCommand() *cobra.Command {
	var planning planOptions
	var running runOptions
	command := &cobra.Command{
		Use:   "apply -f PATH...",
		Short: "Show the plan, ask, carry it out and wait",
		RunE: func(_ *cobra.Command, args []string) error {
			run, err := a.plan(planning, args)
			if err != nil {
				return err
			}
			return a.carryOut(run, running, "Apply these changes?")
		},
	}
	planning.bind(command)
	running.bind(command)
	return command
}

func (a *app) destroyCommand() *cobra.Command {
	var paths files
	var running runOptions
	command := &cobra.Command{
		Use:               "destroy {-f PATH... | KIND/NAME...}",
		Short:             "Show what will go, ask, and delete it",
		ValidArgsFunction: a.completeKinds("/"),
		RunE: func(_ *cobra.Command, args []string) error {
			eng, err := a.engine()
			if err != nil {
				return err
			}
			var targets []*engine.Target
			if len(paths) == 0 && len(args) > 0 {
				targets, err = a.existing(eng, args)
			} else {
				targets, err = a.load(paths, args, manifest.Delete)
			}
			if err != nil {
				return err
			}
			return a.carryOut(eng.PlanDelete(a.ctx, targets), running, "Delete all this? It cannot be undone.")
		},
	}
	paths.bind(command)
	running.bind(command)
	return command
}

func (a *app) pauseCommand(stop bool) *cobra.Command {
	var running runOptions
	command := &cobra.Command{
		Use:               "start KIND/NAME...",
		Short:             "Start a resource that was stopped",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: a.completeKinds("/"),
		RunE: func(_ *cobra.Command, args []string) error {
			eng, err := a.engine()
			if err != nil {
				return err
			}
			targets, err := a.existing(eng, args)
			if err != nil {
				return err
			}
			return a.carryOut(eng.PlanPause(a.ctx, targets, stop), running, "Go ahead?")
		},
	}
	if stop {
		command.Use, command.Short = "stop KIND/NAME...", "Stop a resource that can be paused, and keep its data"
	}
	running.bind(command)
	return command
}

// carryOut shows a run's plan and, if nothing stands in the way and the user agrees, applies it.
func (a *app) carryOut(run *engine.Run, options runOptions, question string) error {
	a.showPlan(run)
	if options.expect != "" && options.expect != a.report.Digest {
		return errors.Join(run.Err(), fmt.Errorf("nothing was changed: the plan has changed; its digest is %s, not %s", a.report.Digest, options.expect))
	}
	if !run.Gate() {
		for i, resource := range a.report.Resources {
			if resource.Blocked != "" {
				run.Items[i].Err, a.report.Resources[i].Error = errors.New(resource.Blocked), resource.Blocked
			}
		}
		return errors.Join(run.Err(), errors.New("nothing was changed"))
	}
	if run.Writes() {
		if _, asking := terminal(a.In); asking && !a.yes && a.output != textOutput {
			a.report.Plan(a.Err)
		}
		if err := a.Confirm(question); err != nil {
			return errors.Join(run.Err(), err)
		}
	}
	apply := engine.ApplyOptions{Timeout: options.timeout}
	if options.noWait {
		apply.Mode = engine.NoWait
	}
	var finish func()
	apply.Progress, finish = a.progress()
	err := run.Apply(a.ctx, apply)
	finish()
	a.describe(run)
	if a.output == textOutput {
		fmt.Fprintln(a.Out)
		a.report.Statuses(a.Out)
	}
	return errors.Join(err, stillThere(run))
}

// stillThere says what a run that was interrupted, or failed, has left in the cloud.
func stillThere(run *engine.Run) error {
	var lines []error
	for _, item := range run.Items {
		switch {
		case item.Err == nil:
		case item.State.Phase == engine.Working && !item.State.Idle:
			lines = append(lines, fmt.Errorf("%s is still running in the cloud (%s); run the command again to go on, or `billet destroy %s` to remove it",
				item.Ref(), item.State.Status, item.KeyRef()))
		case item.Touched:
			lines = append(lines, fmt.Errorf("%s is partly done, and what exists of it stays in the cloud; run the command again to go on", item.Ref()))
		}
	}
	return errors.Join(lines...)
}
