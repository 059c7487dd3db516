// Package site reads the two files that describe a super-cluster.
package site

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/param"
)

// The files of a site's folder.
const (
	ConfigFile = "mtconfig.json"
	NodesFile  = "node-mtshapes.json"
)

// Roles returns the roles of a tenancy's five VMs.
func Roles() []string { return []string{"head", "gateway", "slurm", "sensu", "login"} }

// Site is a super-cluster as its administrator describes it.
type Site struct {
	// Dir is the folder, against which paths in the files are resolved.
	Dir string
	Config
	Inventory
}

// Config is mtconfig.json.
type Config struct {
	VMs map[string]Size `json:"vm_nodes" required:"true" doc:"The size of each of the five VM roles."`
	Drivers
}

// Size is the size of one VM.
type Size struct {
	VCPUs     int `json:"vcpus" required:"true" min:"1" doc:"Virtual CPUs."`
	RAMGB     int `json:"ram_gb" required:"true" min:"1" doc:"Memory in GiB."`
	StorageGB int `json:"storage_gb" required:"true" min:"1" doc:"Disk in GiB."`
}

// Inventory is node-mtshapes.json.
type Inventory struct {
	Nodes []Node `json:"nodes" required:"true" doc:"The bare-metal machines that may be leased."`
}

// Node is one bare-metal machine.
type Node struct {
	MAC   string `json:"mac" required:"true" doc:"MAC address of the interface it boots from."`
	Shape string `json:"shape" required:"true" doc:"The name by which tenancy files ask for this type of machine."`
	Wiring
}

// Load reads and checks a site's folder. The site is nil if there are errors.
func Load(dir string) (*Site, diag.List) {
	site := &Site{Dir: dir}
	faults := slices.Concat(
		read(filepath.Join(dir, ConfigFile), &site.Config, site.checkConfig),
		read(filepath.Join(dir, NodesFile), &site.Inventory, site.checkNodes),
	)
	if faults.HasErrors() {
		return nil, faults
	}
	return site, faults
}

// Shapes returns the names of the shapes, sorted.
func (s *Site) Shapes() []string {
	shapes := map[string]bool{}
	for _, node := range s.Nodes {
		shapes[node.Shape] = true
	}
	return slices.Sorted(maps.Keys(shapes))
}

// CanonicalMAC spells a MAC address in lower case with colons.
func CanonicalMAC(text string) (string, error) {
	mac, err := net.ParseMAC(text)
	if err != nil || len(mac) != 6 {
		return "", fmt.Errorf("%.40q is not a MAC address such as 52:54:00:00:00:01", text)
	}
	return mac.String(), nil
}

func read(path string, into any, check func(*param.Report)) (faults diag.List) {
	data, err := os.ReadFile(path)
	if err != nil {
		faults.Errorf(diag.Pos{}, "%v", err)
		return faults
	}
	root, faults := document.ParseJSON(path, data)
	if root == nil {
		return faults
	}
	report := param.Decode(root, into, param.Options{})
	check(report)
	return report.Diagnostics.Sorted()
}

func (s *Site) checkConfig(report *param.Report) {
	for role := range s.VMs {
		if !slices.Contains(Roles(), role) {
			report.Warnf("vm_nodes."+role, "no VM has this role%s", diag.DidYouMean(role, Roles()))
		}
	}
	for _, role := range Roles() {
		if _, sized := s.VMs[role]; !sized {
			report.Errorf("vm_nodes", "the role %q has no size", role)
		}
	}
	s.check(report)
}

func (s *Site) checkNodes(report *param.Report) {
	first := map[string]string{}
	for i := range s.Nodes {
		node, path := &s.Nodes[i], fmt.Sprintf("nodes[%d]", i)
		mac, err := CanonicalMAC(node.MAC)
		switch {
		case err != nil:
			report.Errorf(path+".mac", "%v", err)
		case first[mac] != "":
			report.Errorf(path+".mac", "%s is listed twice; the first is on line %d", mac, report.Pos(first[mac]).Line)
		default:
			node.MAC, first[mac] = mac, path
		}
	}
	s.checkShapes(report)
	s.checkWiring(report)
}

// checkShapes finds the slips that would give a node a shape of its own that looks like another.
func (s *Site) checkShapes(report *param.Report) {
	spellings := map[string]string{}
	for i, node := range s.Nodes {
		path, folded := fmt.Sprintf("nodes[%d].shape", i), strings.ToLower(node.Shape)
		switch first, seen := spellings[folded]; {
		case node.Shape != strings.TrimSpace(node.Shape) || strings.ContainsFunc(node.Shape, unicode.IsControl):
			report.Errorf(path, "%.80q must have no control characters, and no space at either end", node.Shape)
		case !seen:
			spellings[folded] = node.Shape
		case first != node.Shape:
			report.Errorf(path, "%.80q differs from the shape %.80q only in letter case", node.Shape, first)
		}
	}
}
