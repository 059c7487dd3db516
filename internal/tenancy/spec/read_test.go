package spec_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/param"
	"github.com/billet/billet/internal/tenancy/site"
	"github.com/billet/billet/internal/tenancy/spec"
	"github.com/billet/billet/internal/tenancy/tffile"
	"github.com/billet/billet/internal/testkit"
)

func example(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(testkit.Root(t, "examples", "tenancy", name))
	require.NoError(t, err)
	return string(data)
}

func loadSite(t testing.TB, dir string) *spec.Site {
	t.Helper()
	loaded, faults := site.Load(dir)
	require.Empty(t, faults)
	return spec.SiteOf(loaded)
}

func read(t testing.TB, text string, inputs ...tffile.Input) (*v1.TenancySpec, diag.List) {
	t.Helper()
	file := spec.File{Name: "main.tf", Data: []byte(text), Tenant: "acme", Tenancy: "lab", Inputs: inputs}
	return spec.FromFile(file, loadSite(t, testkit.Root(t, "examples", "site")))
}

func edited(t testing.TB, text string, pairs ...string) string {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		require.Contains(t, text, pairs[i])
		text = strings.Replace(text, pairs[i], pairs[i+1], 1)
	}
	return text
}

func TestExamples(t *testing.T) {
	for name, want := range map[string]map[string]int{"small.tf": {"BareMetal": 4}, "mixed.tf": {"BareMetal": 4, "GPU": 2}} {
		got, faults := read(t, example(t, name))
		require.Empty(t, faults)
		require.Equal(t, want, got.Counts())
		require.Len(t, got.VMs, 5)

		again, faults := spec.FromJSON([]byte(param.Encode(got).JSON()), nil)
		require.Empty(t, faults)
		require.Equal(t, got, again)
	}
}

// The vendor's page has a provider, a head node and compute nodes. The other four VMs are ours.
func TestVendorSample(t *testing.T) {
	page, err := os.ReadFile(testkit.Shared(t, "reference", "tenancy-file.txt"))
	require.NoError(t, err)
	_, text, _ := strings.Cut(example(t, "small.tf"), `resource "cw_vm_node" "login"`)
	text = `resource "cw_vm_node" "login"` + text
	for _, paragraph := range strings.Split(string(page), "\n\n") {
		if strings.HasSuffix(strings.TrimSpace(paragraph), "}") {
			text += paragraph + "\n"
		}
	}
	rules := loadSite(t, testkit.Shared(t, "tenancy", "site"))
	got, faults := spec.FromFile(spec.File{Name: "main.tf", Data: []byte(text), Tenant: "acme", Tenancy: "lab"}, rules)
	require.Len(t, faults, 1)
	require.Contains(t, faults.String(), "warning: pub_key: the key does not decode")
	require.Equal(t, map[string]int{"BareMetal": 20}, got.Counts())
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := example(t, "small.tf")
	want, _ := read(t, clean)
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		require.NoError(t, err)
		return text
	}
	heredoc := edited(t, clean, `"`+want.PubKey+`"`, "<<-EOT\n    "+want.PubKey+"\n  EOT")
	for name, text := range map[string]string{
		"BOM":              "\uFEFF" + clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"no-break space":   edited(t, clean, "ssh-ed25519 ", "ssh-ed25519\u00a0"),
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"tabs":             strings.ReplaceAll(clean, "  ", "\t"),
		"no last newline":  strings.TrimSpace(clean),
		"quoted numbers":   edited(t, clean, "count = 4", `count = "4"`, "= 128", `= "128"`),
		"decimal point":    edited(t, clean, "count = 4", "count = 4.0"),
		"letter case":      edited(t, clean, `"slurm"`, `"Slurm"`, `= "head"`, `= "HEAD"`, `= "compute"`, `= "Compute"`),
		"key in a heredoc": heredoc,
		"heredoc and CRLF": strings.ReplaceAll(heredoc, "\n", "\r\n"),
		"meta-arguments":   edited(t, clean, "count = 4", "count = 4\n provider = cw\n depends_on = [cw_vm_node.head]"),
		"a reference":      edited(t, clean, "count = 4", "count = cw_vm_node.head.vcpus"),
	} {
		got, faults := read(t, text)
		require.Empty(t, faults, name)
		require.Equal(t, want, got, name)
	}
}

func TestJSONSyntax(t *testing.T) {
	want, _ := read(t, example(t, "mixed.tf"))
	const text = `{
  "//": "a comment",
  "variable": {"gpus": {"type": "list(number)", "default": [1, 1]}, "note": {"default": "${not a template"}},
  "locals": {"vms": {"head": [4, 8, 128], "login": [4, 8, 128], "slurm": [4, 8, 64], "gateway": [2, 4, 32], "${\"sen\"}su": [2, 4, 64]}},
  "provider": {"cw": [{"scheduler": "slurm", "management": "full", "user": "research", "pub_key": %q}]},
  "resource": {
    "cw_vm_node": {"all": {"for_each": "${local.vms}", "role": "${each.key}",
      "vcpus": "${each.value[0]}", "ram_gb": "${each.value[1]}", "storage_gb": "${each.value[2]}"}},
    "cw_bare_metal_node": {
      "cpu": {"shape": "BareMetal", "role": "compute", "count": 4},
      "gpu": {"shape": "GPU", "role": "compute", "count": "${sum(var.gpus)}"}}}
}`
	got, faults := read(t, fmt.Sprintf(text, want.PubKey))
	require.Empty(t, faults)
	require.Equal(t, want, got)

	_, faults = read(t, edited(t, fmt.Sprintf(text, want.PubKey), "var.gpus", "var.gpu", `"BareMetal"`, `"Bare"`))
	require.Equal(t, `main.tf:10:15: cw_bare_metal_node.cpu.shape: "Bare" is not a shape of this site, which has BareMetal, GPU, HighMem
main.tf:11:66: var.gpu is not declared in this file; did you mean "var.gpus"?`, faults.String())
}

func TestEveryFaultAtOnce(t *testing.T) {
	got, faults := read(t, edited(t, example(t, "small.tf"),
		`"slurm"`, `"pbs"`, `"root"`, `"Root User"`, `"BareMetal"`, `"Baremetal"`, "count = 4", "count = 0",
		"vcpus      = 4", "vcpus      = 6", "ram_gb     = 8", "ram_gb     = var.ram", `= "sensu"`, `= "gateway"`))
	require.Nil(t, got)
	var lines []string
	for _, fault := range faults {
		lines = append(lines, fmt.Sprintf("%d:%d %.48s", fault.Line, fault.Column, fault.Message))
	}
	require.Equal(t, []string{
		`6:3 scheduler: "pbs" is not one of slurm`,
		`8:3 user: "Root User" must be a login name: a lower-`,
		`13:3 cw_bare_metal_node.compute.shape: "Baremetal" is`,
		`15:3 cw_bare_metal_node.compute.count: must be a whol`,
		`20:1 no VM has the role "sensu"; a tenancy has exactl`,
		`22:3 cw_vm_node.head.vcpus: must be 4 for the role he`,
		`23:16 var.ram is not declared in this file`,
		`49:3 cw_vm_node.sensu.role: a second VM has the role `,
		`52:3 cw_vm_node.sensu.storage_gb: must be 32 for the `,
	}, lines)
}

// Each edit breaks one rule, and must draw exactly one fault.
func TestRules(t *testing.T) {
	clean := example(t, "small.tf")
	key := func() string { got, _ := read(t, clean); return got.PubKey }()
	const count, first = "count = 4", `provider "cw" {`
	for _, c := range []struct{ from, to, want string }{
		{`  management = "full"` + "\n", "", `"management" is required`},
		{`"full"`, `"partial"`, `"partial" is not one of full`},
		{`"full"`, `""`, "management: must not be empty"},
		{`"root"`, "null", "user: must not be null"},
		{`"root"`, `["root"]`, "user: string required"},
		{`"root"`, `"root\n"`, "must be a login name"},
		{`"root"`, "root", `if it is text, write "root"`},
		{key, key + `\n` + key, "must be one line"},
		{key, `command=\"sh\" ` + key, "must be an SSH public key"},
		{key, "-----BEGIN OPENSSH PRIVATE KEY-----", "this is a private key"},
		{`"` + key + `"`, `file("/etc/passwd")`, "file() is not available"},
		{`"root"`, "path.cwd", "path.cwd is not available"},
		{`"root"`, `lowr("a")`, `did you mean "lower"?`},
		{count, "count = 1.5", "must be a whole number"},
		{count, "count = -1", "at least 1"},
		{count, "count = 1e12", "the limit of 50000"},
		{count, "count = 1/0", "must be a whole number"},
		{count, `count = "many"`, "a number is required"},
		{count, "count = count.index", "can be used only"},
		{count, count + "\n" + count, "Attribute redefined"},
		{count, count + "\nfor_each = {}", "not both"},
		{count, `for_each = ["a"]`, "toset()"},
		{count, "for_each = toset([1])", "set of strings"},
		{count, "for_each = {}", "at least one compute node"},
		{count, "cont = 4", `Did you mean "count"?`},
		{count, count + "\nlifecycle {\nignore_changes = all\n}", "Unsupported argument"},
		{`= "compute"`, `= "login"`, `"login" is not one of compute`},
		{`  role  = "compute"` + "\n", "", `"role" is required`},
		{`= "head"`, `= "haed"`, `did you mean "head"?`},
		{`= "head"`, "= \"head\"\ncount = 50000", `a second VM has the role "head"`},
		{`= "head"`, "= \"head\"\ncount = 0", `no VM has the role "head"`},
		{`= "head"`, "= \"head\"\ncount = var.n", "var.n is not declared"},
		{"= 128", "= 0", "must be at least 1"},
		{"= 128", "= 128.5", "whole number"},
		{"  storage_gb = 128\n", "", `"storage_gb" is required`},
		{first, "provider \"aws\" {}\n" + first, `unknown provider "aws"`},
		{first, "resource \"aws_instance\" \"a\" {}\n" + first, "unknown resource type"},
		{first, "module \"a\" {}\n" + first, "module blocks are not available"},
		{first, "locals {\na = local.b\nb = local.a\n}\n" + first, "depends on itself"},
		{first, "locals { a = 1 }\nlocals { a = 2 }\n" + first, "local.a is declared twice; the first is on line 5"},
		{first, "locals {\na = { b = 1, c = 2,\n\"b\" = 3 }\n}\n" + first, `key "b" is given twice; the first is on line 6`},
		{first, "variable \"a\" {}\n" + first, `the variable "a" has no value`},
		{first, "resource \"cw_bare_metal_node\" \"compute\" {\nshape = \"GPU\"\nrole = \"compute\"\n}\n" + first, "declared twice"},
	} {
		got, faults := read(t, edited(t, clean, c.from, c.to))
		require.Nil(t, got, c.to)
		require.Len(t, faults, 1, c.to)
		require.Contains(t, faults[0].Message, c.want)
		require.Positive(t, faults[0].Line, c.to)
	}
}

func TestDefaultCountAndProtection(t *testing.T) {
	got, faults := read(t, edited(t, example(t, "small.tf"), "count = 4", "lifecycle {\nprevent_destroy = true\n}"))
	require.Empty(t, faults)
	require.Equal(t, map[string]int{"BareMetal": 1}, got.Counts())
	require.Equal(t, v1.Some(true), got.Protected)

	const unprotected = "\nlifecycle {\nprevent_destroy = false\n}"
	text := edited(t, example(t, "small.tf"), "= 128", "= 128"+unprotected)
	got, _ = read(t, text)
	require.Equal(t, v1.Some(false), got.Protected)
	got, _ = read(t, edited(t, text, "count = 4", "lifecycle {\nprevent_destroy = true\n}"))
	require.Equal(t, v1.Some(true), got.Protected, "one resource protects the whole tenancy")
}

func TestWhatHasNoEffectDrawsAWarning(t *testing.T) {
	got, faults := read(t, "terraform {\nbackend \"s3\" {}\n}\noutput \"ip\" { value = cw_vm_node.head.ip }\n"+example(t, "small.tf"))
	require.NotNil(t, got)
	require.Regexp(t, `^main.tf:2:1: warning: backend has no effect.*\nmain.tf:4:1: warning: output "ip" has no effect.*$`, faults.String())
}

func TestVariables(t *testing.T) {
	mixed := example(t, "mixed.tf")
	set := func(text string) tffile.Input { return tffile.Input{Assignment: text} }
	file := tffile.Input{File: "a.tfvars", Data: []byte("\uFEFFgpu_nodes = 5\r\n")}
	for want, inputs := range map[int][]tffile.Input{
		3: {file, set("gpu_nodes=3")},
		5: {set("gpu_nodes=3"), file},
		4: {{File: "a.tfvars", Data: []byte("# old line ends\rgpu_nodes = 4\r")}},
		6: {{File: "a.tfvars.json", Data: []byte(`{"gpu_nodes": "6"}`)}},
	} {
		got, faults := read(t, mixed, inputs...)
		require.Empty(t, faults)
		require.Equal(t, map[string]int{"BareMetal": 2 * want, "GPU": want}, got.Counts())
	}
	for want, input := range map[string]tffile.Input{
		`did you mean "gpu_nodes"?`:    set("gpu_node=3"),
		"NAME=VALUE":                   set("gpu_nodes"),
		"a number is required":         set("gpu_nodes=many"),
		"at most 8 GPU nodes":          set("gpu_nodes=9"),
		"a.tfvars:1:1: warning":        {File: "a.tfvars", Data: []byte("region = 1")},
		"a.tfvars:1:13: Function call": {File: "a.tfvars", Data: []byte("gpu_nodes = max(1)")},
	} {
		_, faults := read(t, mixed, input)
		require.Len(t, faults, 1, want)
		require.Contains(t, faults.String(), want)
	}
}

func TestADescriptionThatTheServerCannotKeepIsAFault(t *testing.T) {
	for description, want := range map[string]string{strings.Repeat("x", 4097): "limit of 4096 bytes", `a\u0000b`: "no NUL"} {
		_, faults := spec.FromJSON([]byte(`{"name": "lab", "tenant": "acme", "user": "root", "pub_key": "ssh-rsa AAAA",
			"nodes": [{"shape": "GPU"}], "description": "`+description+`"}`), nil)
		require.ErrorContains(t, faults.Err(), want)
		require.Equal(t, "description", faults.Only(diag.Error)[0].Path)
	}
}

func TestNames(t *testing.T) {
	for _, name := range []string{"a", "Lab-2.x_y", strings.Repeat("z", 63)} {
		require.NoError(t, spec.CheckName(name))
	}
	for _, name := range []string{"", "2lab", "a b", "a/b", "a\nb", "é", "quarantine", "members", strings.Repeat("z", 64), strings.Repeat("a1", 16)} {
		require.Error(t, spec.CheckName(name), name)
	}
}

// Any file and variable file are either read or refused with a position, and always in the same way.
func FuzzFromFile(f *testing.F) {
	f.Add([]byte(example(f, "small.tf")), []byte(""))
	f.Add([]byte(example(f, "mixed.tf")), []byte("gpu_nodes = 3"))
	f.Add([]byte(`{"locals": {"a": ["${[for i in range(3): format(\"%3d\", i)]}", {"b": null}]}, "variable": {"v": {"type": "set(any)", "default": []}}}`), []byte(`{"v": [1]}`))
	f.Add([]byte("locals {\n a = <<-E\n %{for k, v in {b = [1.5]}}${try(v[*].c, k)}%{endfor}\n E\n}\n"), []byte(""))
	f.Add([]byte(`variable "v" { type = map(object({ a = optional(number, 1), "b" = list(any) })) }`), []byte(`v = { "k" = { b = [1, "x"] } }`))
	rules := loadSite(f, testkit.Root(f, "examples", "site"))
	f.Fuzz(func(t *testing.T, data, values []byte) {
		file := spec.File{Name: "main.tf", Data: data, Tenant: "acme", Tenancy: "lab", Inputs: []tffile.Input{{File: "a.tfvars", Data: values}}}
		got, faults := spec.FromFile(file, rules)
		require.Equal(t, got == nil, faults.HasErrors())
		for _, fault := range faults {
			require.Contains(t, []string{"main.tf", "a.tfvars"}, fault.File)
			require.Positive(t, fault.Line)
		}
		_, again := spec.FromFile(file, rules)
		require.Equal(t, faults.String(), again.String())
	})
}
