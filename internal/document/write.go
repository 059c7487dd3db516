package document

import (
	"encoding/json"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"
)

// MarshalJSON writes the tree with its keys in order. A literal that JSON cannot spell, such as 0123, becomes text.
func (n *Node) MarshalJSON() ([]byte, error) { return n.appendJSON(nil), nil }

// JSON returns the tree as compact JSON text.
func (n *Node) JSON() string { return string(n.appendJSON(nil)) }

func (n *Node) appendJSON(out []byte) []byte {
	switch {
	case n.IsNull():
		return append(out, "null"...)
	case n.Kind == List:
		out = append(out, '[')
		for i, item := range n.Items {
			out = item.appendJSON(separate(out, i))
		}
		return append(out, ']')
	case n.Kind == Map:
		out = append(out, '{')
		for i, entry := range n.Entries {
			out = entry.Value.appendJSON(append(appendString(separate(out, i), entry.Key), ':'))
		}
		return append(out, '}')
	case n.Literal && json.Valid([]byte(strings.ToLower(n.Text))):
		return append(out, strings.ToLower(n.Text)...)
	}
	return appendString(out, n.Text)
}

func separate(out []byte, index int) []byte {
	if index > 0 {
		return append(out, ',')
	}
	return out
}

func appendString(out []byte, text string) []byte {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return append(out, strings.TrimSuffix(quoted.String(), "\n")...)
}

// WriteYAML writes the tree as one document. Text that any YAML reader could take for
// something else is quoted.
func (n *Node) WriteYAML(w io.Writer) error {
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(n.yamlNode()); err != nil {
		return err
	}
	return encoder.Close()
}

func (n *Node) yamlNode() *yaml.Node {
	out := &yaml.Node{Kind: yaml.ScalarNode}
	switch {
	case n.IsNull():
		out.Value = "null"
	case n.Kind == List:
		out.Kind = yaml.SequenceNode
		for _, item := range n.Items {
			out.Content = append(out.Content, item.yamlNode())
		}
	case n.Kind == Map:
		out.Kind = yaml.MappingNode
		for _, entry := range n.Entries {
			out.Content = append(out.Content, String(entry.Key).yamlNode(), entry.Value.yamlNode())
		}
	case n.Literal:
		out.Value = n.Text
	default:
		out.Tag, out.Value = "!!str", n.Text
		if _, boolean := ParseBool(n.Text); boolean || n.Text == "<<" {
			out.Style = yaml.DoubleQuotedStyle
		}
	}
	return out
}

// ParseBool reads the spellings of a boolean that YAML 1.1 and Ansible accept, in any letter case.
func ParseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "y", "t", "1":
		return true, true
	case "false", "no", "off", "n", "f", "0":
		return false, true
	}
	return false, false
}
