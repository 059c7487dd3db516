// Package spec holds the rules of a tenancy. Files, manifests and the server's API all pass through it.
package spec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/param"
	"github.com/billet/billet/internal/tenancy/site"
	"github.com/billet/billet/internal/tenancy/wire"
)

// Site is what a site asks of its tenancies.
type Site struct {
	VMs    map[string]site.Size
	Shapes []string
}

// SiteOf summarises a site's files. It reads every node, so keep the result.
func SiteOf(s *site.Site) *Site { return &Site{VMs: s.VMs, Shapes: s.Shapes()} }

// Check reports what the tags of the spec cannot express, and tidies the key.
func Check(spec *v1.TenancySpec, report *param.Report) {
	if err := CheckName(spec.Name); err != nil {
		report.Errorf("name", "%v", err)
	}
	if err := CheckName(spec.Tenant); err != nil {
		report.Errorf("tenant", "%v", err)
	}
	if err := CheckDescription(spec.Description.Value); err != nil {
		report.Errorf("description", "%v", err)
	}
	spec.PubKey = tidyKey(spec.PubKey)
	switch err := checkKey(spec.PubKey); {
	case errors.Is(err, errUndecodable):
		report.Warnf("pub_key", "%v", err)
	case err != nil:
		report.Errorf("pub_key", "%v", err)
	}
	if spec.VMs != nil {
		checkRoles(spec.VMs, report)
	}
}

func checkRoles(vms []v1.TenancyVM, report *param.Report) {
	first, readable := map[string]string{}, true
	for i, vm := range vms {
		path := fmt.Sprintf("vms[%d]", i)
		switch {
		case vm.Role == "":
			readable = false
		case first[vm.Role] != "":
			report.Errorf(path+".role", "a second VM has the role %q; the first is on line %d", vm.Role, report.Pos(first[vm.Role]).Line)
		default:
			first[vm.Role] = path
		}
	}
	for _, role := range site.Roles() {
		// A role that could not be read may be the missing one.
		if first[role] == "" && readable {
			report.Diagnostics = append(report.Diagnostics, diag.Diagnostic{
				Pos: report.Pos("vms"), Severity: diag.Error, Path: "vms",
				Message: fmt.Sprintf("no VM has the role %q; a tenancy has exactly five, one for each of %s", role, strings.Join(site.Roles(), ", ")),
			})
		}
	}
}

// Check reports where a spec disagrees with the site.
func (s *Site) Check(spec *v1.TenancySpec, report *param.Report) {
	for i, vm := range spec.VMs {
		want, known := s.VMs[vm.Role]
		compare := func(field string, got, want int) {
			if known && got != want {
				report.Errorf(fmt.Sprintf("vms[%d].%s", i, field), "must be %d for the role %s, as in %s, not %d", want, vm.Role, site.ConfigFile, got)
			}
		}
		compare("vcpus", vm.VCPUs, want.VCPUs)
		compare("ram_gb", vm.RAMGB, want.RAMGB)
		compare("storage_gb", vm.StorageGB, want.StorageGB)
	}
	for i, nodes := range spec.Nodes {
		if nodes.Shape != "" && !slices.Contains(s.Shapes, nodes.Shape) {
			report.Errorf(fmt.Sprintf("nodes[%d].shape", i), "%.80q is not a shape of this site, which has %s%s",
				nodes.Shape, strings.Join(s.Shapes, ", "), diag.DidYouMean(nodes.Shape, s.Shapes))
		}
	}
}

// CheckDescription says why text cannot describe a tenancy or a tenant.
func CheckDescription(text string) error {
	const maxBytes = 4096
	switch {
	case len(text) > maxBytes:
		return fmt.Errorf("is longer than the limit of %d bytes", maxBytes)
	case strings.ContainsRune(text, 0):
		return errors.New("must have no NUL character")
	}
	return nil
}

// CheckName says why text cannot name a tenancy or a tenant.
func CheckName(name string) error {
	const letters, digits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
	switch {
	case name == "" || len(name) > 63 || !strings.Contains(letters, name[:1]) || strings.Trim(name, letters+digits+"._-") != "":
		return fmt.Errorf("%.80q must be a letter, then up to 62 letters, digits, dots, hyphens and underscores", name)
	case slices.ContainsFunc(wire.ReservedNames(), func(reserved string) bool { return strings.EqualFold(reserved, name) }):
		return fmt.Errorf("%q is reserved", name)
	case len(name) == 32 && strings.Trim(name, digits+"abcdef") == "":
		return fmt.Errorf("%q would be taken for a UID", name)
	}
	return nil
}
