package ansible

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/manifest"
)

// task is one call of a module.
type task struct {
	module
	checkMode, diffMode bool
	// environment is the task's `environment:`, which the action plugin keeps off the command line.
	environment map[string]string
	// arguments are the options as the playbook gave them.
	arguments *document.Node
}

// readTask reads one object that holds the options, Ansible's _ansible_ keys and the action plugin's _billet_ keys.
func readTask(kinds engine.Kinds, input []byte) (*task, error) {
	root, faults := document.ParseJSON("", input)
	if root == nil {
		return nil, fmt.Errorf("cannot read the task's arguments: %w", faults.Err())
	}
	t := &task{environment: map[string]string{}, arguments: document.NewMap()}
	for _, entry := range root.Entries {
		var err error
		switch {
		case entry.Key == "_ansible_check_mode":
			t.checkMode, err = readSwitch(entry)
		case entry.Key == "_ansible_diff":
			t.diffMode, err = readSwitch(entry)
		case entry.Key == "_billet_environment":
			for _, variable := range entry.Value.Entries {
				t.environment[variable.Key] = variable.Value.Text
			}
		case entry.Key != "_billet_module" && !strings.HasPrefix(entry.Key, "_ansible_"):
			t.arguments.Entries = append(t.arguments.Entries, entry)
		}
		if err != nil {
			return nil, err
		}
	}
	name := root.TextOf("_billet_module")
	for _, t.module = range modulesOf(kinds) {
		if t.name() == name[strings.LastIndex(name, ".")+1:] {
			return t, nil
		}
	}
	return nil, fmt.Errorf("this billet has no module %q; install the collection again", name)
}

// readSwitch refuses what it does not understand: taking check mode for off would change things.
func readSwitch(entry document.Entry) (bool, error) {
	on, ok := document.ParseBool(entry.Value.Text)
	if !ok && !entry.Value.IsNull() {
		return false, fmt.Errorf("%s: expected true or false", entry.Key)
	}
	return on, nil
}

// run leaves what it did in out, also when it fails.
func (t *task) run(ctx context.Context, access engine.Access, out result) error {
	call, faults := t.decode(manifest.ReadSecret)
	for _, warning := range faults.Only(diag.Warning) {
		out.warn(call.scrub(warning.Message))
	}
	if faults.HasErrors() {
		return errors.New(call.scrub(faults.Err().Error()))
	}
	if call.options.Debug {
		log := new(debugLog)
		access.Debug = log
		defer func() { out.addLog(call.scrub(log.String())) }()
	}
	if t.info {
		return call.find(ctx, access, out)
	}
	return call.manage(ctx, access, out)
}
