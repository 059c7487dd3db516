package tffile

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
)

// parseFile returns nil if the file has a fault of syntax or is past a limit.
func (r *reader) parseFile(name string, data []byte) hcl.Body {
	text, faults := document.Text(name, data)
	// To HCL a lone CR ends no line, so a comment would swallow the rest of the file.
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	// An upload's name may say nothing, and no file in the native syntax starts with a brace.
	isJSON := strings.HasSuffix(strings.ToLower(name), ".json") || bytes.HasPrefix(bytes.TrimSpace(text), []byte("{"))
	switch {
	case len(data) > MaxBytes:
		faults = nil
		faults.Errorf(diag.Start(name), "the file is larger than the limit of %d KiB", MaxBytes>>10)
	case faults == nil && isJSON:
		// HCL's own parser has no limit on nesting.
		_, faults = document.ParseJSON(name, text)
	}
	if r.faults = append(r.faults, faults...); faults != nil {
		return nil
	}
	var file *hcl.File
	var found hcl.Diagnostics
	switch {
	case isJSON:
		file, found = hcljson.Parse(text, name)
	case r.parsable(hclsyntax.LexConfig(text, name, hcl.InitialPos)):
		file, found = hclsyntax.ParseConfig(text, name, hcl.InitialPos)
	}
	if !r.add(found) || file == nil {
		return nil
	}
	return file.Body
}

// parseExpression reads text that stands at a place as an expression, or returns nil.
func (r *reader) parseExpression(text string, at hcl.Range) hclsyntax.Expression {
	if r.parsable(hclsyntax.LexExpression([]byte(text), at.Filename, at.Start)) {
		if expr, found := hclsyntax.ParseExpression([]byte(text), at.Filename, at.Start); r.add(found) {
			return expr
		}
	}
	return nil
}

func (r *reader) parseTemplate(text string, at hcl.Range) hclsyntax.Expression {
	at.Start.Column++ // The opening quote.
	if r.parsable(hclsyntax.LexTemplate([]byte(text), at.Filename, at.Start)) {
		if expr, found := hclsyntax.ParseTemplate([]byte(text), at.Filename, at.Start); r.add(found) {
			return expr
		}
	}
	return nil
}

// parsable checks the limits that keep the parser, which recurses on every bracket and most
// operators, within bounds. Faults of syntax are left for the parser to describe.
func (r *reader) parsable(tokens hclsyntax.Tokens, _ hcl.Diagnostics) bool {
	type level struct {
		closer hclsyntax.TokenType
		// outer is the length of the chain where the level opened.
		outer int
	}
	levels, chain := []level{{closer: hclsyntax.TokenNil}}, 0
	for _, token := range tokens {
		top := levels[len(levels)-1]
		switch closer, opens := closerOf(token.Type); {
		case opens:
			chain++
			levels = append(levels, level{closer, chain})
		case token.Type == top.closer:
			levels, chain = levels[:len(levels)-1], top.outer
			if token.Type == hclsyntax.TokenCBrace || token.Type == hclsyntax.TokenCQuote {
				chain-- // Blocks and their labels follow one another with no separator.
			}
		case token.Type == hclsyntax.TokenComma, token.Type == hclsyntax.TokenEqual:
			chain = top.outer
		case token.Type == hclsyntax.TokenIdent, token.Type == hclsyntax.TokenNumberLit:
			if len(token.Bytes) > MaxWord {
				r.errorf(token.Range, "this name or number is longer than the limit of %d characters", MaxWord)
				return false
			}
		case token.Type != hclsyntax.TokenNewline && token.Type != hclsyntax.TokenComment:
			chain++
		}
		switch {
		case len(levels) > MaxDepth+1:
			r.errorf(token.Range, "nested deeper than the limit of %d levels", MaxDepth)
			return false
		case chain > MaxChain:
			r.errorf(token.Range, "this expression has more than the limit of %d operators or pieces of text", MaxChain)
			return false
		}
	}
	return true
}

func closerOf(opener hclsyntax.TokenType) (hclsyntax.TokenType, bool) {
	switch opener {
	case hclsyntax.TokenOBrace:
		return hclsyntax.TokenCBrace, true
	case hclsyntax.TokenOBrack:
		return hclsyntax.TokenCBrack, true
	case hclsyntax.TokenOParen:
		return hclsyntax.TokenCParen, true
	case hclsyntax.TokenOQuote:
		return hclsyntax.TokenCQuote, true
	case hclsyntax.TokenOHeredoc:
		return hclsyntax.TokenCHeredoc, true
	case hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
		return hclsyntax.TokenTemplateSeqEnd, true
	default:
		return hclsyntax.TokenNil, false
	}
}

// native returns an expression of either syntax as a tree that can be metered, or nil.
// A JSON string is a template, except where only a constant is allowed.
func (r *reader) native(expr hcl.Expression, constant bool) hclsyntax.Expression {
	if tree, isNative := expr.(hclsyntax.Expression); isNative {
		return tree
	}
	sound := true
	child := func(expr hcl.Expression) hclsyntax.Expression {
		tree := r.native(expr, constant)
		sound = sound && tree != nil
		return tree
	}
	var tree hclsyntax.Expression
	if items, notList := hcl.ExprList(expr); notList == nil {
		tuple := &hclsyntax.TupleConsExpr{SrcRange: expr.Range(), OpenRange: expr.StartRange()}
		for _, item := range items {
			tuple.Exprs = append(tuple.Exprs, child(item))
		}
		tree = tuple
	} else if pairs, notMap := hcl.ExprMap(expr); notMap == nil {
		object := &hclsyntax.ObjectConsExpr{SrcRange: expr.Range(), OpenRange: expr.StartRange()}
		for _, pair := range pairs {
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: child(pair.Key), ValueExpr: child(pair.Value)})
		}
		tree = object
	} else if value, _ := expr.Value(nil); constant || value.Type() != cty.String || !strings.Contains(value.AsString(), "{") {
		tree = &hclsyntax.LiteralValueExpr{Val: value, SrcRange: expr.Range()}
	} else {
		tree = r.parseTemplate(value.AsString(), expr.Range())
	}
	if !sound {
		return nil
	}
	return tree
}

// checkKeys refuses a key that an object spells out twice. HCL would keep the last, and say nothing.
func (r *reader) checkKeys(object *hclsyntax.ObjectConsExpr) {
	lines := map[string]int{}
	for _, item := range object.Items {
		key := hcl.ExprAsKeyword(item.KeyExpr)
		if written, is := item.KeyExpr.(*hclsyntax.ObjectConsKeyExpr); is {
			if quoted, is := written.Wrapped.(*hclsyntax.TemplateExpr); is && quoted.IsStringLiteral() {
				text, _ := quoted.Value(nil)
				key = text.AsString()
			}
		}
		if at := item.KeyExpr.Range(); lines[key] == 0 {
			lines[key] = at.Start.Line
		} else if key != "" {
			r.errorf(at, "key %.80q is given twice; the first is on line %d", key, lines[key])
		}
	}
}

// inOrder returns attributes as they were written, so that a file always runs out of steps at the same place.
func inOrder(attributes hcl.Attributes) []*hcl.Attribute {
	return slices.SortedFunc(maps.Values(attributes), func(a, b *hcl.Attribute) int {
		return cmp.Compare(a.Range.Start.Byte, b.Range.Start.Byte)
	})
}

// content returns what a body has of a schema, and reports anything else. A name that ends in "!" is required.
func (r *reader) content(body hcl.Body, attributes []string, blocks ...hcl.BlockHeaderSchema) *hcl.BodyContent {
	schema := &hcl.BodySchema{Blocks: blocks}
	for _, name := range attributes {
		name, required := strings.CutSuffix(name, "!")
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: name, Required: required})
	}
	content, found := body.Content(schema)
	r.add(found)
	return content
}

func blockType(name string, labels ...string) hcl.BlockHeaderSchema {
	return hcl.BlockHeaderSchema{Type: name, LabelNames: labels}
}
