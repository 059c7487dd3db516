package lifecycle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/billet/billet/internal/cli/render"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/kinds"
	"github.com/billet/billet/internal/manifest"
	"github.com/billet/billet/internal/sandbox/cdpsim"
)

// object is part of a manifest.
type object = map[string]any

// resource is one document of a manifest.
type resource struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   object `json:"metadata"`
	Spec       object `json:"spec"`
}

func newResource(kind, name string, spec object) resource {
	return resource{"billet.dev/v1", kind, object{"name": name}, spec}
}

func (r resource) name() string { return r.Metadata["name"].(string) }

// command is what a process does with the scenario's file.
type command func(p *process, e *engine.Engine, targets []*engine.Target) error

// start runs a command in a process that shares no memory with any other.
func (s *scenario) start(id int, f fault, do command) (*process, error) {
	p := &process{scenario: s, id: id, fault: f}
	p.ctx, p.kill = context.WithCancelCause(s.Context())
	defer p.kill(nil)
	var file bytes.Buffer
	for _, r := range s.resources {
		text, _ := json.Marshal(r)
		fmt.Fprintf(&file, "---\n%s\n", text)
	}
	set := manifest.Load([]string{manifest.Stdin}, &file, kinds.All(), manifest.Apply)
	if set.Diagnostics.HasErrors() {
		return p, set.Diagnostics.Err()
	}
	access := s.services.Access()
	access.Transport, access.Debug = p, &s.output
	// A token spares the signatures, which would cost more than all the rest.
	access.Vars["CDP_ACCESS_KEY_ID"], access.Vars["CDP_PRIVATE_KEY"], access.Vars["CDP_ACCESS_TOKEN"] = "", "", cdpsim.Token
	err := do(p, engine.New(access), set.Targets)
	fmt.Fprintln(&s.output, err)
	return p, err
}

// show prints a run in every form that the CLI has.
func (p *process) show(run *engine.Run) {
	var report render.Report
	for _, item := range run.Items {
		report.Resources = append(report.Resources, render.Describe(item))
		_ = render.JSON(&p.output, item.State.Document)
	}
	report.Plan(&p.output)
	report.Markdown(&p.output)
	report.Statuses(&p.output)
	_ = report.JSON(&p.output)
}

// carryOut waits as the CLI does or, in some scenarios, comes back later as the operator does.
func (p *process) carryOut(run *engine.Run) error {
	p.show(run)
	defer p.show(run)
	options := engine.ApplyOptions{Mode: p.mode, Progress: render.Log(&p.output)}
	if p.fault.hasty {
		options.Mode = engine.NoWait
	}
	for {
		err := run.Apply(p.ctx, options)
		waiting := slices.IndexFunc(run.Items, func(item *engine.Item) bool { return item.Resume > 0 })
		if err != nil || waiting < 0 || p.fault.hasty {
			return err
		}
		time.Sleep(run.Items[waiting].Resume)
	}
}

func apply(p *process, e *engine.Engine, targets []*engine.Target) error {
	consent := engine.Consent{OnlyIfNeeded: true, Disruption: true, RetryFailed: true}
	if p.mayReplace {
		consent.Replace = targets
	}
	return p.carryOut(e.Plan(p.ctx, targets, consent))
}

func destroy(p *process, e *engine.Engine, targets []*engine.Target) error {
	return p.carryOut(e.PlanDelete(p.ctx, targets))
}

func destroyByName(p *process, e *engine.Engine, targets []*engine.Target) error {
	var found []*engine.Target
	for _, target := range targets {
		items, err := e.Find(p.ctx, target.Kind, target.Key)
		if err != nil {
			return err
		}
		for _, item := range items {
			found = append(found, item.Target)
		}
	}
	return destroy(p, e, found)
}

func planNothing(p *process, e *engine.Engine, targets []*engine.Target) error {
	p.readOnly = true
	run := e.Plan(p.ctx, targets, engine.Consent{RetryFailed: true})
	p.show(run)
	for _, item := range run.Items {
		if item.Plan.Action != engine.None || item.Blocked() != nil {
			described, _ := json.Marshal([]any{item.Ref(), item.Plan.Changes, item.Plan.Refusals})
			return fmt.Errorf("the plan is not empty: %s", described)
		}
	}
	return run.Err()
}

func export(p *process, e *engine.Engine, targets []*engine.Target) (failures error) {
	p.readOnly = true
	for _, target := range targets {
		exported, notes, err := e.Export(p.ctx, target.Kind, target.Key)
		if err == nil {
			err = render.JSON(&p.output, []any{exported.Manifest(), notes})
		}
		failures = errors.Join(failures, err)
	}
	return failures
}
