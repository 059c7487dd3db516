package document

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/billet/billet/internal/diag"
)

// Limits on any one input.
const (
	MaxBytes = 16 << 20
	MaxDepth = 64
	// MaxAliased bounds the values that the YAML aliases of one file stand for, and
	// MaxAliasedBytes their text.
	MaxAliased      = 1_000_000
	MaxAliasedBytes = 64 << 20
)

var tooDeep = fmt.Sprintf("nested more than %d levels deep", MaxDepth)

// ReadAll reads r, but only so far past MaxBytes that Text can refuse it.
func ReadAll(r io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(r, MaxBytes+1)) }

// ReadText returns a file as Text does.
func ReadText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := ReadAll(file)
	if err != nil {
		return "", err
	}
	text, faults := Text(path, data)
	return string(text), faults.Err()
}

// Text turns a file's bytes into UTF-8 with LF line ends. A byte order mark selects UTF-16.
func Text(name string, data []byte) ([]byte, diag.List) {
	var faults diag.List
	if len(data) > MaxBytes {
		faults.Errorf(diag.Start(name), "the file is larger than the limit of %d MiB", MaxBytes>>20)
		return nil, faults
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		faults.Errorf(diag.Start(name), "cannot decode the file: %v", err)
		return nil, faults
	}
	for offset := 0; offset < len(text); {
		r, size := utf8.DecodeRune(text[offset:])
		if r == 0 || (r == utf8.RuneError && size == 1) {
			faults.Errorf(newCursor(name, text).at(offset), "this is not UTF-8 text; save the file as UTF-8")
			return nil, faults
		}
		offset += size
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), nil
}

// Parse returns the documents of a YAML or JSON file, less the empty ones.
// With faults it returns what could still be read.
func Parse(name string, data []byte) ([]*Node, diag.List) {
	text, faults := Text(name, data)
	if faults != nil {
		return nil, faults
	}
	if strings.HasSuffix(strings.ToLower(name), ".json") {
		return parseJSON(name, text)
	}
	// YAML is not quite a superset of JSON, which standard input has no suffix to announce.
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		if documents, faults := parseJSON(name, text); faults == nil {
			return documents, nil
		}
	}
	return parseYAML(name, text)
}

// cursor turns byte offsets, asked for in rising order, into positions.
type cursor struct {
	text   []byte
	offset int
	pos    diag.Pos
}

func newCursor(name string, text []byte) *cursor { return &cursor{text: text, pos: diag.Start(name)} }

func (c *cursor) at(offset int) diag.Pos {
	for ; c.offset < min(offset, len(c.text)); c.offset++ {
		switch b := c.text[c.offset]; {
		case b == '\n':
			c.pos.Line++
			c.pos.Column = 1
		case utf8.RuneStart(b):
			c.pos.Column++
		}
	}
	return c.pos
}

// keySet finds keys that a map gives twice.
type keySet map[string]diag.Pos

func (s keySet) add(key string, pos diag.Pos, faults *diag.List) bool {
	if first, seen := s[key]; seen {
		faults.Errorf(pos, "key %q is given twice; the first is on line %d", key, first.Line)
		return false
	}
	s[key] = pos
	return true
}
