package tffile_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/tenancy/tffile"
)

func local(expression string) string { return "locals {\n  x = " + expression + "\n}\n" }

// chain declares l0 as first, and each later local as step, in which @ is the one before.
func chain(first, step string, n int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "locals {\n  l0 = %s\n", first)
	for i := range n {
		fmt.Fprintf(&text, "  l%d = %s\n", i+1, strings.ReplaceAll(step, "@", fmt.Sprint("local.l", i)))
	}
	return text.String() + "}\n"
}

func nest(before, core, after string, n int) string {
	return strings.Repeat(before, n) + core + strings.Repeat(after, n)
}

func variable(constraint, value string) string {
	return "variable \"v\" {\n  type = " + constraint + "\n  default = " + value + "\n}\n"
}

func explosiveFiles() map[string]string {
	const ten = "[0,1,2,3,4,5,6,7,8,9]"
	long := chain(`"aaaaaaaaaaaaaaaa"`, `"${@}${@}"`, 13) // local.l13 has 128 KiB
	loops := nest("[for i in "+ten+": ", `"a"`, "]", 12)
	thousands := func(element string) string {
		return "flatten([for i in range(4): [for j in range(1000): " + element + "]])"
	}
	return map[string]string{
		"size":                 strings.Repeat("#\n", tffile.MaxBytes),
		"brackets":             local(nest("[", "", "]", 200_000)),
		"unclosed":             local(strings.Repeat("(]", 200_000)),
		"blocks":               nest("a {\n", "", "}\n", 50_000),
		"strings":              local(nest(`"${`, "1", `}"`, 50_000)),
		"negation":             local(strings.Repeat("!", 400_000) + "true"),
		"sum":                  local(strings.Repeat("1+", 200_000) + "1"),
		"sum of strings":       local(strings.Repeat(`"1"+{}+`, 50_000) + "1"),
		"conditionals":         local(strings.Repeat("a?1:", 100_000) + "1"),
		"splats":               local("a" + strings.Repeat("[*]", 100_000)),
		"indexes":              local("a" + strings.Repeat("[a]", 100_000)),
		"directives":           local(`"` + strings.Repeat("%{if a}", 50_000) + `"`),
		"heredoc":              local("<<E\n" + strings.Repeat("a\n", 200_000) + "E"),
		"long number":          local(strings.Repeat("9", 400_000)),
		"JSON brackets":        `{"locals": {"x": ` + nest("[", "", "]", 200_000) + "}}",
		"JSON template":        `{"locals": {"x": "${` + nest("(", "1", ")", 200_000) + `}"}}`,
		"JSON type":            `{"variable": {"v": {"type": "` + nest("list(", "any", ")", 50_000) + `"}}}`,
		"JSON loops":           `{"locals": {"x": "${` + strings.ReplaceAll(loops, `"`, `\"`) + `}"}}`,
		"loops":                local(loops),
		"loops making nothing": local(nest("[for i in "+ten+": 1 if ", "true", " == []]", 12)),
		"loops of faults":      local(nest("[for i in "+ten+": ", "[][0]", "]", 12)),
		"loops in try":         local("try(" + loops + ", 1)"),
		"loops in a default":   variable("any", loops),
		"loops in a type":      variable("object({a = optional(any, "+loops+")})", "{}"),
		"nested try":           local(nest("try(", "1", ")", 50)),
		"doubled text":         chain(`"a"`, `"${@}${@}"`, 60),
		"doubled list":         chain("1", "[@, @]", 60),
		"doubled type":         chain("[]", "true ? null : [@, @]", 60),
		"deep value":           chain("1", "[@]", 10_000),
		"deep conversion":      local("true ? " + nest("[", "1", "]", 40) + " : " + nest("[[], ", `"a"`, "]", 40)),
		"squared number":       chain("10", "@ * @", 60),
		"exponent":             local(`"a${1e600000000}"`),
		"small exponent":       local(`"a${1e-600000000}"`),
		"exponent in text":     local(`"1e600000000" + 1`),
		"exponent in a key":    local(`[1]["1e600000000"]`),
		"exponent in JSON":     local(`jsondecode("1e600000000")`),
		"printed fractions":    local(`[for i in range(1000): [for j in range(1000): "a${j / 7}"]]`),
		"printed numbers":      local(`[for i in range(1000): [for j in range(1000): "a${j}"]]`),
		"width":                local(`format("%2000000000s", "")`),
		"precision":            local(`format("%.2000000000f", 1)`),
		"verbs":                long + local(`format(replace(local.l10, "a", "%[1]s"), local.l13)`),
		"formatlist":           long + local(`formatlist("%s%s", range(1000), local.l13)`),
		"indent":               local(`indent(2000000000, "a\nb")`),
		"join":                 long + local("join(local.l13, range(1000))"),
		"replace":              long + local(`replace(local.l13, "", local.l13)`),
		"replace by pattern":   long + local(`replace(local.l8, "/.*/", replace(local.l13, "a", "$0"))`),
		"pattern":              long + local(`regex("`+strings.Repeat("a{999}", 500)+`b", local.l13)`),
		"pattern of ranges":    local(`regex("(?i)` + strings.Repeat(`[B-\\x{1E900}]`, 5000) + `", "")`),
		"trim":                 long + local(`trim(local.l13, "${replace(local.l13, "a", "é")}a")`),
		"parseint":             long + local(`parseint("${local.l13}${local.l13}", 62)`),
		"jsondecode":           local(`jsondecode("` + nest("[", "", "]", 9000) + `")`),
		"csvdecode":            long + local(`csvdecode("${local.l13}${replace(local.l12, "a", "\nb")}")`),
		"setproduct":           local("setproduct(range(1000), range(1000), range(1000))"),
		"colliding numbers":    local("toset(" + thousands("1e20 + 1000 * i + j") + ")"),
		"colliding fractions":  local("toset([for i in range(1000): 1e20 + i / 3])"),
		"search":               chain(thousands(`"a"`), "[@]", 1) + local("[for i in range(50): contains(local.l0, local.l1)]"),
		"long label":           `variable "` + strings.Repeat("a", 100_000) + `" {}` + "\n" + local("["+strings.Repeat("var."+strings.Repeat("b", 200)+",", 1000)+"]"),
		"distinct":             local("distinct(" + thousands(`"${i}-${j}"`) + ")"),
		"unification":          local("tolist([" + strings.Repeat(`1,"",`, 50_000) + "])"),
		"sets of sets":         chain("toset([])", "toset([@])", 40),
		"type of sets of sets": variable(nest("set(", "any", ")", 40), nest("[[], ", "[]", "]", 39)),
		"defaults of defaults": variable(nest("list(object({a = optional(", "list(object({}))", ", [{},{},{},{},{},{},{},{}])}))", 12), "[{}]"),
		"count":                `resource "cw_bare_metal_node" "a" {` + "\ncount = 1e9\n}",
		"instances": `resource "cw_bare_metal_node" "a" {` +
			"\ncount = 50000\nrole = \"compute\"\nshape = \"a${length([for i in range(1000): count.index])}\"\n}",
	}
}

func TestExplosiveFilesAreRefused(t *testing.T) {
	for name, text := range explosiveFiles() {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, faults := tffile.Read("main.tf", []byte(text), nil)
			runtime.ReadMemStats(&after)
			require.Regexp(t, `main\.tf:\d+:\d+: .*(limit of|too large|more than 64 levels)`, faults.String())
			// All that was allocated, most of it soon garbage, is a measure of work that does not depend on the machine.
			require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(512<<20))
		})
	}
}

func TestARefusalIsAlwaysTheSame(t *testing.T) {
	text := []byte(explosiveFiles()["doubled text"])
	_, first := tffile.Read("main.tf", text, nil)
	require.Len(t, first, 1)
	for range 3 {
		_, again := tffile.Read("main.tf", text, nil)
		require.Equal(t, first, again)
	}
}

func TestLargeHonestFilesAreRead(t *testing.T) {
	var blocks strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&blocks, "resource \"cw_bare_metal_node\" \"n%d\" {\n  shape = \"GPU\"\n  role  = \"compute\"\n}\n", i)
	}
	metal := func(lines string) string {
		return "resource \"cw_bare_metal_node\" \"b\" {\nrole = \"compute\"\n" + lines + "\n}\n"
	}
	for name, text := range map[string]string{
		"3,000 blocks":      blocks.String(),
		"the largest count": metal("count = 50000\nshape = \"GPU\""),
		"20,000 instances":  metal("count = 20000\nshape = count.index < 4 ? \"GPU\" : \"CPU\""),
		"1,000 keys":        metal("for_each = toset([for i in range(1000): format(\"n%04d\", i)])\nshape = \"GPU\""),
		"1,000 look-ups":    local(`[for i in range(1000): "GPU"]`) + metal("count = length(local.x)\nshape = local.x[count.index]"),
		"a long chain":      chain("1", "@ + 1", 10_000),
		"a checked key":     local(`can(regex("^(ssh-rsa|ssh-ed25519) [A-Za-z0-9+/=]+( .*)?$", "ssh-rsa ` + strings.Repeat("A", 716) + `"))`),
	} {
		_, faults := tffile.Read("main.tf", []byte(text+fmt.Sprintf(rest, `"root"`)), nil)
		require.Empty(t, faults, name)
	}
}

func TestVeryManyFaultsAreCutShort(t *testing.T) {
	_, faults := tffile.Read("main.tf", []byte(strings.Repeat("a {}\n", 1000)+fmt.Sprintf(rest, `"root"`)), nil)
	require.Len(t, faults, tffile.MaxFaults+1)
	require.Equal(t, "main.tf:201:1: and 800 more from here on", faults[tffile.MaxFaults].String())
}
