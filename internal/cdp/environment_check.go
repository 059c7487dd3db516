package cdp

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/param"
)

const (
	aws   = "aws"
	azure = "azure"
	gcp   = "gcp"
)

// foreign lists the parameters for which a cloud's requests have no field.
func foreign(cloud string) []string {
	switch cloud {
	case aws:
		return []string{"s3_guard_name", "zones", "public_ip", "project", "resource_gp", "use_single_resource_group"}
	case azure:
		return []string{"s3_guard_name", "public_key_id", "project"}
	case gcp:
		return []string{"s3_guard_name", "public_key_id", "network_cidr", "inbound_cidr", "resource_gp", "use_single_resource_group"}
	}
	return []string{"s3_guard_name"}
}

// environmentSettings returns the parameters of an encoded spec that describe an environment on cloud.
func environmentSettings(spec *document.Node, cloud string) *document.Node {
	ignored := foreign(cloud)
	if unusedResourceGroup(spec) {
		ignored = append(ignored, "resource_gp")
	}
	given := settings[environmentSpec](spec)
	given.Entries = slices.DeleteFunc(given.Entries, func(entry document.Entry) bool { return slices.Contains(ignored, entry.Key) })
	return given
}

// unusedResourceGroup reports that there is no existing VNet to look for in resource_gp, and nothing to put there.
func unusedResourceGroup(spec *document.Node) bool {
	return spec.TextOf("resource_gp") != "" && spec.TextOf("network_cidr") != "" && spec.TextOf("use_single_resource_group") != "true"
}

func checkEnvironment(spec *environmentSpec, report *param.Report) {
	checkCommon(spec.State, spec.CDPConnection, report)
	rules := environmentRules{param.Encode(spec), report}
	for _, name := range foreign(spec.Cloud) {
		if rules.has(name) && name == "s3_guard_name" {
			report.Warnf(name, "has no effect: CDP no longer uses S3Guard")
		} else if rules.has(name) {
			report.Warnf(name, "has no effect on %s", spec.Cloud)
		}
	}
	if spec.Cloud == azure && unusedResourceGroup(rules.spec) {
		report.Warnf("resource_gp", "has no effect with network_cidr, unless use_single_resource_group is true")
	}
	rules.exclusive("network_cidr", "vpc_id", "subnet_ids")
	rules.exclusive("public_key_id", "public_key_text")
	rules.exclusive("inbound_cidr", "default_sg", "knox_sg")
	rules.together("vpc_id", "subnet_ids")
	rules.together("default_sg", "knox_sg")
	for block := range strings.SplitSeq(spec.InboundCIDR, ",") {
		if _, err := netip.ParsePrefix(strings.TrimSpace(block)); err != nil && spec.InboundCIDR != "" {
			report.Errorf("inbound_cidr", "%.80q is not a CIDR block such as 10.0.0.0/16", block)
		}
	}
	if strings.Contains(spec.PublicKeyText, "PRIVATE KEY") {
		report.Errorf("public_key_text", "this is a private key; give the public one")
	}
	if spec.SubnetIDs != nil && len(spec.SubnetIDs) == 0 && spec.VPCID != "" {
		report.Errorf("subnet_ids", "must not be empty")
	}
	if spec.Cloud != "" {
		rules.creation(spec)
		return
	}
	checkName("name", spec.Name, report)
	if (spec.State == "" || spec.State == "present") && !report.Faulty("state") {
		rules.need("state", "present needs cloud, to create the environment, or credential", "cloud", "credential")
	}
}

// environmentRules checks how parameters go together. An empty value counts as not given.
type environmentRules struct {
	spec   *document.Node
	report *param.Report
}

func (r environmentRules) has(name string) bool {
	value := r.spec.Get(name)
	return value != nil && (value.Kind != document.List || value.Items != nil)
}

func (r environmentRules) exclusive(name string, others ...string) {
	for _, other := range others {
		if r.has(name) && r.has(other) {
			r.report.Errorf(other, "cannot be given with %s", name)
		}
	}
}

func (r environmentRules) together(a, b string) {
	for name, other := range map[string]string{a: b, b: a} {
		if r.has(name) {
			r.need(name, "needs "+other, other)
		}
	}
}

// need reports at path unless one of the parameters is given, or was given and is faulty.
func (r environmentRules) need(path, message string, oneOf ...string) {
	if !slices.ContainsFunc(oneOf, func(name string) bool { return r.has(name) || r.report.Faulty(name) }) {
		r.report.Errorf(path, "%s", message)
	}
}

// creation checks that the spec is enough to create an environment.
func (r environmentRules) creation(spec *environmentSpec) {
	name := spec.Name
	if len(name) < 5 || len(name) > 28 || name[0] == '-' || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		r.report.Errorf("name", "%.80q must be 5 to 28 lower-case letters, digits and hyphens, and not start with a hyphen", name)
	}
	needs := [][]string{{"region"}, {"credential"}, {"log_location"}, {"log_identity"}}
	var schemes []string
	switch network, access := []string{"vpc_id", "network_cidr"}, []string{"inbound_cidr", "default_sg", "knox_sg"}; spec.Cloud {
	case aws:
		needs, schemes = append(needs, []string{"public_key_id", "public_key_text"}, network, access), []string{"s3a", "s3"}
	case azure:
		needs, schemes = append(needs, []string{"public_key_text"}, network, access), []string{"abfs", "abfss"}
		if spec.VPCID != "" || spec.UseSingleResourceGroup.Value {
			needs = append(needs, []string{"resource_gp"})
		}
	case gcp:
		needs, schemes = append(needs, []string{"public_key_text"}, []string{"vpc_id"}), []string{"gs"}
	}
	for _, oneOf := range needs {
		r.need("cloud", spec.Cloud+" needs "+strings.Replace(strings.Join(oneOf, " or "), "default_sg or", "default_sg and", 1), oneOf...)
	}
	for _, path := range []string{"log_location", "backup_location"} {
		location := r.spec.TextOf(path)
		if scheme, rest, _ := strings.Cut(location, "://"); location != "" && (rest == "" || !slices.Contains(schemes, scheme)) {
			r.report.Errorf(path, "on %s this must be a URL that starts with %s://, not %.80q", spec.Cloud, schemes[0], location)
		}
	}
}
