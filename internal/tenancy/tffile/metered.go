package tffile

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// use is what is about to be done with a value.
type use int

const (
	passed use = iota
	indexed
	converted
	compared
)

// metered is an expression that pays for its value. HCL has no hook for this, so every node of a
// tree is wrapped in one. It embeds parentheses because only HCL's own types can be nodes.
type metered struct {
	*hclsyntax.ParenthesesExpr
	meter *meter
	use   use
	// own is the price of the node itself.
	own float64
}

// Value implements hcl.Expression.
func (e *metered) Value(context *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	e.meter.spend(e.own)
	value, found := e.Expression.Value(context)
	for _, fault := range found {
		e.meter.spend(8 + float64(len(fault.Detail))/bytesPerStep)
	}
	switch e.use {
	case passed:
		e.meter.weigh(value)
	case indexed:
		e.meter.spend(0)
	case converted:
		e.meter.spend(e.meter.weigh(value).converting())
	case compared:
		e.meter.spend(e.meter.weigh(value).comparing())
	}
	return value, found
}

// instrument meters a tree, in place, and reports the functions in it that do not exist.
func (r *reader) instrument(expr hclsyntax.Expression, how use) hclsyntax.Expression {
	return &metered{
		ParenthesesExpr: &hclsyntax.ParenthesesExpr{Expression: expr, SrcRange: expr.Range()},
		meter:           &r.meter, use: how, own: r.instrumentParts(expr),
	}
}

// instrumentParts meters the children of a node, and returns the node's own price.
func (r *reader) instrumentParts(expr hclsyntax.Expression) float64 {
	const callPrice = 6
	wrap := func(how use, children ...*hclsyntax.Expression) {
		for _, child := range children {
			if *child != nil {
				*child = r.instrument(*child, how)
			}
		}
	}
	wrapAll := func(how use, children []hclsyntax.Expression) {
		for i := range children {
			wrap(how, &children[i])
		}
	}
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr, *hclsyntax.AnonSymbolExpr:
	case *hclsyntax.ScopeTraversalExpr:
		return r.traversalPrice(e.Traversal)
	case *hclsyntax.RelativeTraversalExpr:
		wrap(passed, &e.Source)
		return r.traversalPrice(e.Traversal)
	case *hclsyntax.IndexExpr:
		// Picking from something that was paid for when it was named does not read all of it.
		if _, named := e.Collection.(*hclsyntax.ScopeTraversalExpr); named {
			wrap(indexed, &e.Collection)
		} else {
			wrap(passed, &e.Collection)
		}
		wrap(passed, &e.Key)
	case *hclsyntax.FunctionCallExpr:
		r.checkFunction(e)
		wrapAll(argumentUse(e.Name), e.Args)
		return callPrice
	case *hclsyntax.ConditionalExpr:
		wrap(passed, &e.Condition)
		wrap(compared, &e.TrueResult, &e.FalseResult)
	case *hclsyntax.BinaryOpExpr:
		if e.Op == hclsyntax.OpEqual || e.Op == hclsyntax.OpNotEqual {
			wrap(compared, &e.LHS, &e.RHS)
		} else {
			wrap(passed, &e.LHS, &e.RHS)
		}
		return callPrice
	case *hclsyntax.UnaryOpExpr:
		wrap(passed, &e.Val)
		return callPrice
	case *hclsyntax.ParenthesesExpr:
		wrap(passed, &e.Expression)
	case *hclsyntax.TupleConsExpr:
		wrapAll(passed, e.Exprs)
	case *hclsyntax.ObjectConsExpr:
		r.checkKeys(e)
		for i := range e.Items {
			wrap(passed, &e.Items[i].KeyExpr, &e.Items[i].ValueExpr)
		}
	case *hclsyntax.ObjectConsKeyExpr:
		// HCL tells a bare key from a reference by the type of this child, so it stays unwrapped.
		return r.instrumentParts(e.Wrapped)
	case *hclsyntax.ForExpr:
		wrap(passed, &e.CollExpr, &e.KeyExpr, &e.ValExpr, &e.CondExpr)
	case *hclsyntax.SplatExpr:
		wrap(passed, &e.Source, &e.Each)
	case *hclsyntax.TemplateExpr:
		wrapAll(passed, e.Parts)
	case *hclsyntax.TemplateWrapExpr:
		wrap(passed, &e.Wrapped)
	case *hclsyntax.TemplateJoinExpr:
		wrap(passed, &e.Tuple)
	default:
		r.meter.refuse("this kind of expression (%T) is not supported", expr)
	}
	return 1
}

// traversalPrice covers constant keys, as in a["b"], which are not expressions of their own.
func (r *reader) traversalPrice(traversal hcl.Traversal) float64 {
	steps := float64(len(traversal))
	for _, step := range traversal {
		if index, isIndex := step.(hcl.TraverseIndex); isIndex {
			steps += r.meter.weigh(index.Key).steps
		}
	}
	return steps
}
