package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/billet/billet/internal/diag"
)

// ParseJSON reads data that holds exactly one JSON value. The node is nil if there are faults.
func ParseJSON(name string, data []byte) (*Node, diag.List) {
	text, faults := Text(name, data)
	if faults != nil {
		return nil, faults
	}
	values, faults := parseJSON(name, text)
	switch {
	case faults != nil:
	case len(values) == 0:
		faults.Errorf(diag.Start(name), "invalid JSON: there is no value")
	case len(values) > 1:
		faults.Errorf(values[1].Pos, "invalid JSON: more follows the first value")
	default:
		return values[0], nil
	}
	return nil, faults
}

// FromValue returns the tree of anything that encoding/json can encode. Its positions name no file.
func FromValue(value any) (*Node, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	node, faults := ParseJSON("", data)
	return node, faults.Err()
}

type jsonReader struct {
	*json.Decoder
	*cursor
	faults diag.List
}

func parseJSON(name string, text []byte) ([]*Node, diag.List) {
	r := jsonReader{Decoder: json.NewDecoder(bytes.NewReader(text)), cursor: newCursor(name, text)}
	r.UseNumber()
	var values []*Node
	for len(bytes.TrimSpace(text[r.InputOffset():])) > 0 {
		value, err := r.value(0)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			r.faults.Errorf(r.pos, "invalid JSON: %v", err)
			break
		}
		values = append(values, value)
	}
	return values, r.faults
}

// token reads the next token and moves the cursor to where it starts.
func (r *jsonReader) token() (json.Token, error) {
	rest := bytes.TrimLeft(r.text[r.InputOffset():], " \t\r\n,:")
	r.at(len(r.text) - len(rest))
	return r.Token()
}

func (r *jsonReader) value(depth int) (*Node, error) {
	token, err := r.token()
	if err != nil {
		return nil, err
	}
	node := &Node{Pos: r.pos}
	switch token := token.(type) {
	case json.Delim:
		if depth >= MaxDepth {
			return nil, errors.New(tooDeep)
		}
		if token == '[' {
			err = r.items(node, depth+1)
		} else {
			err = r.entries(node, depth+1)
		}
		if err == nil {
			_, err = r.token()
		}
	case string:
		node.Kind, node.Text = Scalar, token
	case json.Number, bool:
		node.Kind, node.Text, node.Literal = Scalar, fmt.Sprint(token), true
	}
	return node, err
}

func (r *jsonReader) items(node *Node, depth int) error {
	node.Kind = List
	for r.More() {
		item, err := r.value(depth)
		if err != nil {
			return err
		}
		node.Items = append(node.Items, item)
	}
	return nil
}

func (r *jsonReader) entries(node *Node, depth int) error {
	node.Kind = Map
	keys := keySet{}
	for r.More() {
		key, err := r.value(depth)
		if err != nil {
			return err
		}
		value, err := r.value(depth)
		if err != nil {
			return err
		}
		if keys.add(key.Text, key.Pos, &r.faults) {
			node.Entries = append(node.Entries, Entry{Key: key.Text, Pos: key.Pos, Value: value})
		}
	}
	return nil
}
