package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/manifest"
)

// files is the value of -f.
type files []string

func (f *files) bind(command *cobra.Command) {
	command.Flags().StringArrayVarP((*[]string)(f), "file", "f", nil, "manifest `path`: a file, a folder, or - for standard input; more paths may follow")
}

// load reads the paths given with -f and after it, and reports their faults.
func (a *app) load(paths files, more []string, purpose manifest.Purpose) ([]*engine.Target, error) {
	if len(paths) == 0 {
		return nil, errors.New("no manifests; name a file or folder with -f")
	}
	set := manifest.Load(slices.Concat(paths, more), a.In, a.kinds, purpose)
	a.report.Diagnostics, a.report.Skipped = set.Diagnostics, set.Skipped
	if len(set.Diagnostics) > 0 {
		fmt.Fprintln(a.Err, set.Diagnostics)
	}
	if set.Diagnostics.HasErrors() {
		return nil, errors.New("the input has faults; nothing was changed")
	}
	return set.Targets, nil
}

// parseRef splits KIND/NAME. The name may itself hold slashes.
func (a *app) parseRef(text string, needsName bool) (*engine.Definition, string, error) {
	kindName, name, _ := strings.Cut(text, "/")
	kind, err := a.kinds.Lookup(kindName)
	if err == nil && needsName && (name == "" || strings.HasSuffix(name, "/")) {
		err = fmt.Errorf("%q names no resource; write %s/NAME", text, kind.Name)
	}
	return kind, name, err
}

// existing finds the one thing that each KIND/NAME means.
func (a *app) existing(eng *engine.Engine, refs []string) ([]*engine.Target, error) {
	var targets []*engine.Target
	for _, ref := range refs {
		kind, name, err := a.parseRef(ref, true)
		if err != nil {
			return nil, err
		}
		found, err := eng.Find(a.ctx, kind, name)
		if err != nil {
			return nil, fmt.Errorf("%s/%s: %w", kind.Name, name, err)
		}
		item, err := engine.One(engine.Ref{Kind: kind.Name, Name: name}, found, func(item *engine.Item) string { return item.Key })
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(targets, func(t *engine.Target) bool { return t.KeyRef() == item.KeyRef() }) {
			targets = append(targets, item.Target)
		}
	}
	return targets, nil
}

// declared picks the one target in the manifests that KIND/NAME means.
func (a *app) declared(targets []*engine.Target, ref string) (*engine.Target, error) {
	kind, name, err := a.parseRef(ref, true)
	if err != nil {
		return nil, err
	}
	matches := slices.DeleteFunc(slices.Clone(targets), func(t *engine.Target) bool { return t.Kind != kind || (t.Name != name && t.Key != name) })
	if len(matches) == 0 {
		return nil, fmt.Errorf("%s/%s is in none of these files", kind.Name, name)
	}
	return engine.One(engine.Ref{Kind: kind.Name, Name: name}, matches, func(t *engine.Target) string { return t.Key })
}

// completeKinds offers the kinds, each followed by suffix.
func (a *app) completeKinds(suffix string) cobra.CompletionFunc {
	names, directive := a.kinds.Names(), cobra.ShellCompDirectiveNoFileComp
	for i := range names {
		names[i] += suffix
	}
	if suffix != "" {
		directive |= cobra.ShellCompDirectiveNoSpace
	}
	return cobra.FixedCompletions(names, directive)
}
