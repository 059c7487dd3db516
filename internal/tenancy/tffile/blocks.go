package tffile

import (
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
)

const providerName = "cw"

// evaluateFile declares everything first, since blocks may refer to later ones. It then evaluates
// all of it, used or not, so that no fault goes unreported.
func (r *reader) evaluateFile(body hcl.Body, inputs []Input) {
	blocks := r.content(body, nil,
		blockType("terraform"), blockType("provider", "name"), blockType("resource", "type", "name"),
		blockType("variable", "name"), blockType("locals"), blockType("output", "name"),
		blockType("data", "type", "name"), blockType("module", "name"),
	).Blocks
	variables := map[string]*variable{}
	var addresses []string
	var resources []*resource
	for _, block := range blocks {
		switch block.Type {
		case "variable":
			if v := r.declareVariable(block); v != nil {
				variables[v.name], addresses = v, append(addresses, "var."+v.name)
			}
		case "locals":
			addresses = append(addresses, r.declareLocals(block)...)
		case "resource":
			if one := r.declareResource(block); one != nil {
				resources, addresses = append(resources, one), append(addresses, one.address)
			}
		case "terraform":
			settings, _, _ := block.Body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{blockType("backend", "type"), blockType("cloud")}})
			for _, setting := range settings.Blocks {
				r.faults.Warnf(position(setting.DefRange), "%s has no effect: there is no state to keep", setting.Type)
			}
		case "output":
			r.faults.Warnf(position(block.DefRange), "output %q has no effect; `billet get` shows a tenancy's outputs", block.Labels[0])
		case "data", "module":
			r.errorf(block.DefRange, "%s blocks are not available: a tenancy file can use nothing outside itself", block.Type)
		}
	}
	r.assign(variables, inputs)
	for _, address := range addresses {
		r.resolve(address, hcl.Range{})
	}
	for _, block := range blocks.OfType("variable") {
		if v := variables[block.Labels[0]]; v != nil && v.at == block.DefRange {
			for _, validation := range v.content.Blocks {
				r.verify(validation, "var."+v.name)
			}
		}
	}
	r.readProvider(blocks.OfType("provider"))
	r.listResources(resources)
}

func (r *reader) declareLocals(block *hcl.Block) (addresses []string) {
	attributes, found := block.Body.JustAttributes()
	r.add(found)
	for _, attribute := range inOrder(attributes) {
		address := "local." + attribute.Name
		if r.declare(address, attribute.NameRange, func() (cty.Value, bool) { return r.value(r.compile(attribute.Expr, ""), nil) }) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func (r *reader) readProvider(blocks hcl.Blocks) {
	var provider *hcl.Block
	for _, block := range blocks {
		switch {
		case block.Labels[0] != providerName:
			r.errorf(block.LabelRanges[0], "unknown provider %q; the only one is %q", block.Labels[0], providerName)
		case provider != nil:
			r.errorf(block.DefRange, "provider %q is declared twice; the first is on line %d", providerName, provider.DefRange.Start.Line)
		default:
			provider = block
		}
	}
	r.reported["user"], r.reported["pub_key"] = true, true
	if provider == nil {
		r.faults.Errorf(diag.Start(r.file), "there is no provider %q block, with scheduler, management, pub_key and user", providerName)
		return
	}
	for _, attribute := range inOrder(r.content(provider.Body, []string{"scheduler!", "management!", "pub_key!", "user!"}).Attributes) {
		if value, ok := r.argument(attribute, r.compile(attribute.Expr, ""), nil, cty.String); ok {
			r.Spec.Entries = append(r.Spec.Entries, entry(attribute.Name, value, attribute.Range))
			r.reported[attribute.Name] = false
		}
	}
}

// argument evaluates an argument that the file must give. To a manifest, empty text would mean the default.
func (r *reader) argument(attribute *hcl.Attribute, e *expression, instance map[string]cty.Value, want cty.Type) (cty.Value, bool) {
	value, ok := r.primitive(attribute.Name, e, instance, want)
	if ok && want == cty.String && strings.TrimSpace(value.AsString()) == "" {
		r.errorf(attribute.Range, "%s: must not be empty", attribute.Name)
		return cty.NilVal, false
	}
	return value, ok
}

// entry turns a string, number or bool into a key of the spec.
func entry(key string, value cty.Value, at hcl.Range) document.Entry {
	node := &document.Node{Kind: document.Scalar, Pos: position(at), Literal: value.Type() != cty.String}
	switch value.Type() {
	case cty.String:
		node.Text = value.AsString()
	case cty.Number:
		node.Text = value.AsBigFloat().Text('g', 17)
	default:
		node.Text = strconv.FormatBool(value.True())
	}
	return document.Entry{Key: key, Pos: node.Pos, Value: node}
}
