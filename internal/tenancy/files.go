package tenancy

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/pflag"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/param"
	"github.com/billet/billet/internal/tenancy/site"
	"github.com/billet/billet/internal/tenancy/spec"
	"github.com/billet/billet/internal/tenancy/tffile"
)

// files turns tenancy files into manifests, with the flags that say what a file cannot.
type files struct {
	tenant, name, siteDir string
	inputs                []tffile.Input
	// commands has the flags of each command, of which only the one that is running has been parsed.
	commands map[string]*pflag.FlagSet
	// rules is nil without --site.
	rules    *spec.Site
	loadSite sync.Once
	// paths are the tenancy files read so far.
	paths []string
	// reports has the *param.Report of each tenancy, by name, in a run of the CLI.
	reports sync.Map
}

func newFiles() *files { return &files{commands: map[string]*pflag.FlagSet{}} }

// site returns the faults of the site's own files only to its first caller, so that they are reported once.
func (f *files) site() (rules *spec.Site, faults diag.List) {
	f.loadSite.Do(func() {
		var loaded *site.Site
		if f.siteDir != "" {
			loaded, faults = site.Load(f.siteDir)
		}
		if loaded != nil {
			f.rules = spec.SiteOf(loaded)
		}
	})
	return f.rules, faults
}

func (f *files) bind(command string, flags *pflag.FlagSet) {
	if !slices.Contains([]string{"validate", "plan", "apply", "destroy"}, command) {
		return
	}
	f.commands[command], f.inputs = flags, nil
	flags.StringVar(&f.tenant, "tenant", "", "for a .tf file: the `tenant` that owns the tenancy")
	flags.StringVar(&f.name, "name", "", "for a .tf file: the tenancy's `name`")
	flags.Func("var", "for a .tf file: set a variable, as `NAME=VALUE`; may be repeated", func(text string) error {
		f.inputs = append(f.inputs, tffile.Input{Assignment: cmp.Or(text, " ")})
		return nil
	})
	flags.Func("var-file", "for a .tf file: set variables from a .tfvars `file`; may be repeated", f.addVarFile)
	if command == "validate" {
		flags.StringVar(&f.siteDir, "site", "", "also check tenancies against the site whose files are in this `folder`")
	}
}

func (f *files) addVarFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := document.ReadAll(file)
	f.inputs = append(f.inputs, tffile.Input{File: path, Data: data})
	return err
}

func (f *files) running(command string) bool {
	return f.commands[command] != nil && f.commands[command].Parsed()
}

// check runs on every tenancy, whether it came from a tenancy file or a manifest.
func (f *files) check(tenancy *v1.TenancySpec, report *param.Report) {
	rules, faults := f.site()
	if report.Diagnostics = append(report.Diagnostics, faults...); rules != nil {
		rules.Check(tenancy, report)
	}
	if f.running("plan") || f.running("apply") {
		f.reports.Store(tenancy.Name, report)
	}
	if cmp.Or(f.name, tenancy.Name) != tenancy.Name || cmp.Or(f.tenant, tenancy.Tenant) != tenancy.Tenant {
		report.Warnf("", "--name and --tenant apply only to .tf files, so this is still the tenancy %s of %s", tenancy.Name, tenancy.Tenant)
	}
	if f.inputs != nil && !slices.Contains(f.paths, report.Pos("").File) {
		report.Warnf("", "--var and --var-file apply only to .tf files")
	}
}

// locate gives a fault that the server found in a spec the place where the user wrote it, if that is known.
func (f *files) locate(name string, fault diag.Diagnostic) string {
	report, known := f.reports.Load(name)
	if !known {
		return fault.Message
	}
	fault.Pos = report.(*param.Report).Pos(fault.Path)
	return fault.String()
}

// standInName is what validate calls the tenancy of the last file read: the file's own name, if that will do.
func (f *files) standInName() string {
	last := len(f.paths) - 1
	name := filepath.Base(f.paths[last])
	if spec.CheckName(name) != nil || slices.ContainsFunc(f.paths[:last], func(path string) bool { return filepath.Base(path) == name }) {
		return fmt.Sprint("file-", last+1)
	}
	return name
}

func (f *files) read(path string, data []byte) (*document.Node, diag.List) {
	file := spec.File{Name: path, Data: data, Tenant: f.tenant, Tenancy: f.name, Inputs: f.inputs}
	f.paths = append(f.paths, path)
	rules, faults := f.site()
	if file.Tenant == "" || file.Tenancy == "" {
		if !f.running("validate") && (file.Tenancy == "" || !f.running("destroy")) {
			faults.Errorf(diag.Start(path), "a tenancy file names neither its tenancy nor its tenant; add --tenant NAME --name NAME")
		}
		file.Tenancy, file.Tenant = cmp.Or(file.Tenancy, f.standInName()), cmp.Or(file.Tenant, "unnamed")
	}
	node, _, found := spec.ReadFile(file, rules)
	switch {
	case f.running("destroy"):
		// Deleting needs only the name. The tenant, if it was given, guards against a slip.
		found = nil
		if f.tenant == "" {
			node = node.With("tenant", nil)
		}
	case !found.HasErrors():
		// The spec's own warnings come again when the manifest is decoded.
		found = slices.DeleteFunc(found, func(fault diag.Diagnostic) bool { return fault.Path != "" })
		found = append(found, slices.Concat(f.unreadVarFiles(path), f.unreadEnvironment(path, data))...)
	}
	if faults = slices.Concat(faults, found); faults.HasErrors() {
		return nil, faults
	}
	root := &document.Node{Kind: document.Map, Pos: diag.Start(path)}
	return root.With("apiVersion", document.String(v1.APIVersion)).With("kind", document.String(kindName)).
		With("metadata", root.With("name", node.Get("name"))).With("spec", node), faults
}

// unreadVarFiles warns of the files that Terraform would load unasked. The server never sees them, so neither does this.
func (f *files) unreadVarFiles(path string) (warnings diag.List) {
	entries, _ := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), ".json")
		given := slices.ContainsFunc(f.inputs, func(input tffile.Input) bool { return filepath.Base(input.File) == entry.Name() })
		if !given && (name == "terraform.tfvars" || strings.HasSuffix(name, ".auto.tfvars")) {
			warnings.Warnf(diag.Start(path), "%s is not read unless it is given with --var-file", entry.Name())
		}
	}
	return warnings
}

// unreadEnvironment warns of the variables that Terraform would take from the environment, if the file names them.
func (f *files) unreadEnvironment(path string, data []byte) (warnings diag.List) {
	for _, entry := range os.Environ() {
		assignment, isTerraforms := strings.CutPrefix(entry, "TF_VAR_")
		name, _, _ := strings.Cut(assignment, "=")
		given := slices.ContainsFunc(f.inputs, func(input tffile.Input) bool { return strings.HasPrefix(input.Assignment, name+"=") })
		if isTerraforms && !given && bytes.Contains(data, []byte(`"`+name+`"`)) {
			warnings.Warnf(diag.Start(path), "TF_VAR_%s is not read; set the variable with --var or --var-file", name)
		}
	}
	return warnings
}
