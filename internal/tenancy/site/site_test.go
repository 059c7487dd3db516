package site_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/tenancy/site"
	"github.com/billet/billet/internal/testkit"
)

// loadExample reads the example site after a change to the text of both its files.
func loadExample(t *testing.T, change func(string) string) (*site.Site, diag.List) {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{site.ConfigFile, site.NodesFile} {
		text, err := os.ReadFile(testkit.Root(t, "examples", "site", name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(change(string(text))), 0o600))
	}
	return site.Load(dir)
}

func TestSiteFilesAsPeopleSaveThem(t *testing.T) {
	want, _ := loadExample(t, strings.Clone)
	for name, change := range map[string]func(string) string{
		"BOM":  func(text string) string { return "\uFEFF" + text },
		"CRLF": strings.NewReplacer("\n", "\r\n").Replace,
		"UTF-16": func(text string) string {
			text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return text
		},
		"quoted numbers": strings.NewReplacer(": 128", `: "128"`).Replace,
		"MACs":           strings.NewReplacer("02:b1:11:e7:01:0a", "02-B1-11-E7-01-0A", "02:b1:11:e7:01:0b", "02b1.11e7.010b").Replace,
	} {
		got, faults := loadExample(t, change)
		require.Empty(t, faults, name)
		require.Equal(t, want.VMs, got.VMs, name)
		require.Equal(t, want.Nodes, got.Nodes, name)
	}
}

func TestFaultsInSiteFilesHaveAPosition(t *testing.T) {
	const second = `"02:b1:11:e7:01:02", "shape": "BareMetal"`
	for _, c := range []struct{ from, to, want string }{
		{`"login"`, `"head"`, `mtconfig.json:4:5: key "head" is given twice`},
		{`"login"`, `"login\n"`, `mtconfig.json:2:3: .*the role "login" has no size`},
		{`"storage_gb": 32`, `"storage_gb": 0`, `mtconfig.json:6:\d+: .*at least 1`},
		{`"storage_gb": 32}`, `"storage_gb": 32,}`, `mtconfig.json:6:\d+: invalid JSON`},
		{second, `"02:B1:11:E7:01:01", "shape": "BareMetal"`, `mtshapes.json:4:6: .*listed twice; the first is on line 3`},
		{second, `"02:b1:11:e7:01", "shape": "BareMetal"`, `mtshapes.json:4:6: .*not a MAC address`},
		{second, `"02:b1:11:e7:01:02", "shape\n": "BareMetal"`, `mtshapes.json:4:34: .*did you mean "shape"`},
		{second, `"02:b1:11:e7:01:02", "shape": "BareMetal\n"`, `mtshapes.json:4:34: .*no control characters`},
		{second, `"02:b1:11:e7:01:02", "shape": "Baremetal"`, `mtshapes.json:4:34: .*only in letter case`},
	} {
		got, faults := loadExample(t, strings.NewReplacer(c.from, c.to).Replace)
		require.Nil(t, got, c.to)
		require.Regexp(t, c.want, faults.String())
	}
}
