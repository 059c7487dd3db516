package document

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/billet/billet/internal/diag"
)

// yamlReader resolves aliases and merge keys itself, to keep positions and to bound their cost.
type yamlReader struct {
	name    string
	faults  diag.List
	anchors map[*yaml.Node]anchored
	// total counts values as if every alias were written out; aliased is the aliases' share.
	total, aliased size
	// deepest is the greatest depth reached within the value being read.
	deepest int
	refused bool
}

type size struct{ values, bytes int }

type anchored struct {
	node   *Node
	size   size
	height int
}

func (s *size) add(other size) { s.values += other.values; s.bytes += other.bytes }

func parseYAML(name string, text []byte) ([]*Node, diag.List) {
	r := yamlReader{name: name}
	// The parser refuses this directive, yet the version changes nothing in how we read.
	if rest, found := bytes.CutPrefix(text, []byte("%YAML 1.2")); found {
		text = append([]byte("%YAML 1.1"), rest...)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var documents []*Node
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			if !errors.Is(err, io.EOF) {
				r.syntaxFault(err, text)
			}
			return documents, r.faults
		}
		r.anchors = map[*yaml.Node]anchored{}
		for _, root := range document.Content {
			node := r.value(root, 0)
			if r.refused {
				return nil, r.faults
			}
			if !node.IsNull() {
				documents = append(documents, node)
			}
		}
	}
}

func (r *yamlReader) syntaxFault(err error, text []byte) {
	pos, message := diag.Start(r.name), err.Error()
	if failure, ok := errors.AsType[*yaml.LoadError](err); ok {
		pos.Line, pos.Column = max(failure.Mark.Line, 1), max(failure.Mark.Column, 1)
		message = strings.TrimSpace(failure.Message + " " + failure.ContextMsg)
	}
	lines := strings.Split(string(text), "\n")
	at := min(pos.Line, len(lines))
	line := strings.TrimLeft(lines[at-1], " ")
	switch {
	case strings.HasPrefix(line, "\t"):
		message = "a tab is used as indentation; use spaces"
	case strings.HasPrefix(line, "```"):
		message = "this is a Markdown fence; remove it"
	case strings.ContainsRune(line+lines[max(at-2, 0)], '\u00a0'):
		message = "this line or the one before has a no-break space, as text from a web page may; use a plain space"
	case strings.Contains(message, "unknown anchor"):
		// The parser quotes the name, which may be a password that starts with a star.
		message = "no anchor has this name; quote text that starts with *"
	}
	r.faults.Errorf(pos, "invalid YAML: %s", message)
}

func (r *yamlReader) refuse(pos diag.Pos, format string, args ...any) *Node {
	if !r.refused {
		r.faults.Errorf(pos, format, args...)
	}
	r.refused = true
	return &Node{Pos: pos}
}

func (r *yamlReader) value(source *yaml.Node, depth int) *Node {
	node := &Node{Pos: diag.Pos{File: r.name, Line: source.Line, Column: source.Column}}
	if depth > MaxDepth || r.refused {
		return r.refuse(node.Pos, "%s", tooDeep)
	}
	if source.Kind == yaml.AliasNode {
		return r.alias(source, node.Pos, depth)
	}
	if source.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(source.Tag, "!!") {
		r.faults.Errorf(node.Pos, "YAML tags are not supported; quote text that starts with !")
	}
	before, outerDeepest := r.total, r.deepest
	r.deepest = depth
	r.total.add(size{1, len(source.Value)})
	switch tag := source.ShortTag(); {
	case source.Kind == yaml.SequenceNode:
		node.Kind = List
		for _, item := range source.Content {
			node.Items = append(node.Items, r.value(item, depth+1))
		}
	case source.Kind == yaml.MappingNode:
		node.Kind = Map
		r.entries(source, node, depth+1)
	case tag != "!!null":
		node.Kind, node.Text = Scalar, source.Value
		node.Literal = tag == "!!int" || tag == "!!float" || tag == "!!bool"
	}
	if source.Anchor != "" {
		r.anchors[source] = anchored{node, size{r.total.values - before.values, r.total.bytes - before.bytes}, r.deepest - depth}
	}
	r.deepest = max(r.deepest, outerDeepest)
	return node
}

func (r *yamlReader) alias(source *yaml.Node, pos diag.Pos, depth int) *Node {
	target, finished := r.anchors[source.Alias]
	r.total.add(target.size)
	r.aliased.add(target.size)
	r.deepest = max(r.deepest, depth+target.height)
	switch {
	case !finished:
		return r.refuse(pos, "an alias must name a finished value earlier in the same document")
	case r.deepest > MaxDepth:
		return r.refuse(pos, "%s", tooDeep)
	case r.aliased.values > MaxAliased || r.aliased.bytes > MaxAliasedBytes:
		return r.refuse(pos, "aliases expand past the limit of %d values or %d MiB", MaxAliased, MaxAliasedBytes>>20)
	}
	return target.node
}

func (r *yamlReader) entries(source *yaml.Node, node *Node, depth int) {
	keys := keySet{}
	var merged []*Node
	for i := 0; i+1 < len(source.Content); i += 2 {
		key, value := r.value(source.Content[i], depth), r.value(source.Content[i+1], depth)
		text := key.Text
		if key.Kind == Null {
			text = source.Content[i].Value
		}
		switch {
		case source.Content[i].ShortTag() == "!!merge" && value.Kind == List:
			merged = append(merged, value.Items...)
		case source.Content[i].ShortTag() == "!!merge":
			merged = append(merged, value)
		case key.Kind == List || key.Kind == Map:
			r.faults.Errorf(key.Pos, "a key must be text, not %s; quote a value that starts with {{", key.Kind)
		case keys.add(text, key.Pos, &r.faults):
			node.Entries = append(node.Entries, Entry{Key: text, Pos: key.Pos, Value: value})
		}
	}
	for _, from := range merged {
		if from.Kind != Map && !r.refused {
			r.faults.Errorf(from.Pos, "<< merges maps, not %s", from.Kind)
		}
		for _, entry := range from.Entries {
			if _, overridden := keys[entry.Key]; !overridden {
				keys[entry.Key] = entry.Pos
				node.Entries = append(node.Entries, entry)
			}
		}
	}
}
