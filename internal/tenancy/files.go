package tenancy

import (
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
	// site is nil without --site.
	site    func() (*spec.Site, diag.List)
	unnamed int
}

func newFiles() *files {
	f := &files{commands: map[string]*pflag.FlagSet{}}
	f.site = sync.OnceValues(func() (*spec.Site, diag.List) {
		if f.siteDir == "" {
			return nil, nil
		}
		loaded, faults := site.Load(f.siteDir)
		if loaded == nil {
			return nil, faults
		}
		return spec.SiteOf(loaded), faults
	})
	return f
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
	if cmp.Or(f.name, tenancy.Name) != tenancy.Name || cmp.Or(f.tenant, tenancy.Tenant) != tenancy.Tenant {
		report.Warnf("", "--name and --tenant apply only to .tf files, so this is still the tenancy %s of %s", tenancy.Name, tenancy.Tenant)
	}
}

func (f *files) read(path string, data []byte) (*document.Node, diag.List) {
	file := spec.File{Name: path, Data: data, Tenant: f.tenant, Tenancy: f.name, Inputs: f.inputs}
	rules, faults := f.site()
	if file.Tenant == "" || file.Tenancy == "" {
		if !f.running("validate") && (file.Tenancy == "" || !f.running("destroy")) {
			faults.Errorf(diag.Start(path), "a tenancy file names neither its tenancy nor its tenant; add --tenant NAME --name NAME")
		}
		f.unnamed++
		file.Tenancy, file.Tenant = cmp.Or(file.Tenancy, fmt.Sprint("unnamed-", f.unnamed)), cmp.Or(file.Tenant, "unnamed")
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
		found = append(found, f.unreadVarFiles(path)...)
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
