package document_test

import (
	"bytes"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/billet/billet/internal/document"
)

func utf16(t *testing.T, order unicode.Endianness, text string) string {
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "a: café\nb: |\n  one\n  two\nc: {d: 1.10}\n"
	for name, text := range map[string]string{
		"clean":           clean,
		"BOM":             "\ufeff" + clean,
		"directive":       "%YAML 1.2\n---\n" + clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16LE":        utf16(t, unicode.LittleEndian, strings.ReplaceAll(clean, "\n", "\r\n")),
		"UTF-16BE":        utf16(t, unicode.BigEndian, clean),
		"empty documents": "---\n---\n# nothing\n---\n" + clean + "---\n",
		"merge keys":      "a: café\nb: \"one\\ntwo\\n\"\nc: {<<: [&x {d: 1.10}, {d: 2}, *x]}\n",
		"JSON with tabs":  "{\n\t\"a\": \"caf\\u00e9\",\n\t\"b\": \"one\\ntwo\\n\",\n\t\"c\": {\"d\": 1.10}\n}",
	} {
		documents, faults := document.Parse("-", []byte(text))
		require.Empty(t, faults, name)
		require.Len(t, documents, 1, name)
		require.Equal(t, `{"a":"café","b":"one\ntwo\n","c":{"d":1.10}}`, documents[0].JSON(), name)
	}
}

func TestFaultsHaveTheirPosition(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10))
	}
	deep := strings.Repeat("[", 40) + "%s" + strings.Repeat("]", 40)
	for _, c := range []struct{ name, text, want string }{
		{"f.yaml", "a: 1\nb: 2\na: 3\n", `f.yaml:3:1: key "a" is given twice; the first is on line 1`},
		{"f.json", "{\"a\": 1,\n \"a\": 2}", `f.json:2:2: key "a" is given twice`},
		{"f.yaml", "a:\n\tb: 1\n", "f.yaml:2:1: invalid YAML: a tab is used as indentation"},
		{"f.yaml", "a:\n  b: 1\n\tc: 2\n", "f.yaml:3:1: invalid YAML: a tab is used as indentation"},
		{"f.yaml", "```yaml\na: 1\n```\n", "f.yaml:1:1: invalid YAML: this is a Markdown fence"},
		{"f.yaml", "a:\u00a01\nb: 2\n", "f.yaml:2:2: invalid YAML: this line or the one before has a no-break space"},
		{"f.yaml", "a: 1\nb: caf\xe9\n", "f.yaml:2:7: this is not UTF-8"},
		{"f.yaml", "a\x00:\x00", "f.yaml:1:2: this is not UTF-8"},
		{"f.yaml", "a: *hunter2\n", "f.yaml:1:4: invalid YAML: no anchor has this name"},
		{"f.yaml", "a: !hunter2\n", "f.yaml:1:4: YAML tags are not supported"},
		{"f.yaml", "a: {{ name }}\n", "f.yaml:1:5: a key must be text"},
		{"f.yaml", "a: &a [*a]\n", "f.yaml:1:8: an alias must name a finished value"},
		{"f.json", "{\"é\": [1,\n  2,]}", "f.json:2:5: invalid JSON"},
		{"f.json", `{"a": [`, "f.json:1:8: invalid JSON: unexpected EOF"},
		{"f.yaml", bomb, "aliases expand past the limit"},
		{"f.yaml", "a: &a " + fmt.Sprintf(deep, "1") + "\nb: " + fmt.Sprintf(deep, "*a"), "f.yaml:2:44: nested more than 64"},
		{"f.json", strings.Repeat("[", 1<<20), "f.json:1:65: invalid JSON: nested more than 64"},
		{"f.yaml", strings.Repeat("[", 1<<20), "f.yaml:1:"},
		{"f.yaml", strings.Repeat("#", document.MaxBytes+1), "f.yaml:1:1: the file is larger than the limit of 16 MiB"},
	} {
		_, faults := document.Parse(c.name, []byte(c.text))
		require.ErrorContains(t, faults.Err(), c.want)
		require.NotContains(t, faults.String(), "hunter2")
	}
}

func TestTextSurvivesWritingAndReading(t *testing.T) {
	tricky := rapid.SampledFrom([]string{"", "0123", "1.10", "NO", "null", "~", "<<", "*a", "a: b", " x ", "a\r\nb", "\n x\n", "\t\n", "2001-01-01", "😀"})
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(tricky, rapid.String()).Draw(t, "text")
		node := document.NewMap().With(text, document.String(text))
		var yaml bytes.Buffer
		require.NoError(t, node.WriteYAML(&yaml))
		for _, written := range []string{yaml.String(), node.JSON()} {
			documents, faults := document.Parse("-", []byte(written))
			require.Empty(t, faults, written)
			require.Equal(t, node.JSON(), documents[0].JSON(), written)
		}
	})
}
