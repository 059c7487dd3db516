package tffile

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/billet/billet/internal/diag"
)

// symbol is a variable, a local or a resource. It is evaluated once, when first needed.
type symbol struct {
	at       hcl.Range
	evaluate func() (cty.Value, bool)

	begun, ended, ok bool
	value            cty.Value
}

// declare returns false if the address is taken, or could not be written in a reference.
func (r *reader) declare(address string, at hcl.Range, evaluate func() (cty.Value, bool)) bool {
	if _, name, _ := strings.Cut(address, "."); len(name) > MaxWord || !hclsyntax.ValidIdentifier(name) {
		r.errorf(at, "%.80q must be a letter or underscore, then letters, digits, underscores and hyphens, up to the limit of %d", name, MaxWord)
		return false
	}
	if first := r.symbols[address]; first != nil {
		r.errorf(at, "%s is declared twice; the first is on line %d", address, first.at.Start.Line)
		return false
	}
	r.symbols[address] = &symbol{at: at, evaluate: evaluate}
	return true
}

// resolve returns the value of a symbol that is referred to at a place. A fault is reported only where it arose.
func (r *reader) resolve(address string, at hcl.Range) (cty.Value, bool) {
	s := r.symbols[address]
	switch {
	case s == nil:
		r.meter.spend(float64(len(r.symbols) * len(address)))
		r.errorf(at, "%s is not declared in this file%s", address, diag.DidYouMean(address, slices.Sorted(maps.Keys(r.symbols))))
		return cty.NilVal, false
	case !s.begun:
		s.begun = true
		s.value, s.ok = s.evaluate()
		s.ended = true
	case !s.ended:
		r.errorf(at, "%s depends on itself", address)
	}
	return s.value, s.ok
}

// expression is ready to be evaluated, any number of times.
type expression struct {
	tree hclsyntax.Expression
	// context is nil for a constant.
	context *hcl.EvalContext
	// varies is set if it refers to count or each.
	varies bool
}

// compileConstant prepares an expression that may use no reference and no function, or returns nil.
func (r *reader) compileConstant(expr hcl.Expression) *expression {
	r.meter.at = expr.Range()
	before := len(r.faults)
	if tree := r.native(expr, true); tree != nil {
		if tree = r.instrument(tree, passed); len(r.faults) == before {
			return &expression{tree: tree}
		}
	}
	return nil
}

// compile evaluates all that an expression refers to, or returns nil. repeater is "count", "each" or "".
func (r *reader) compile(expr hcl.Expression, repeater string) *expression {
	tree := r.native(expr, false)
	if tree == nil {
		return nil
	}
	r.meter.at = expr.Range()
	before := len(r.faults)
	e := &expression{tree: r.instrument(tree, passed), context: &hcl.EvalContext{Functions: r.functions, Variables: map[string]cty.Value{}}}
	sound, groups := len(r.faults) == before, map[string]map[string]cty.Value{}
	for _, reference := range e.tree.Variables() {
		root := reference.RootName()
		if root == repeater {
			e.varies = true
			continue
		}
		name, value, ok := r.reference(reference)
		if groups[root] == nil {
			groups[root] = map[string]cty.Value{}
		}
		groups[root][name], sound = value, sound && ok
	}
	if !sound {
		return nil
	}
	for root, members := range groups {
		e.context.Variables[root] = cty.ObjectVal(members)
	}
	return e
}

func (r *reader) reference(reference hcl.Traversal) (name string, value cty.Value, ok bool) {
	root, at := reference.RootName(), reference.SourceRange()
	if len(reference) > 1 {
		attribute, _ := reference[1].(hcl.TraverseAttr)
		name = attribute.Name
	}
	switch {
	case root == "count":
		r.errorf(at, "count.index can be used only in the arguments of a resource that sets count")
	case root == "each":
		r.errorf(at, "each can be used only in the arguments of a resource that sets for_each")
	case root == "terraform" && name == "workspace":
		return name, cty.StringVal("default"), true
	case slices.Contains([]string{"path", "data", "module", "terraform"}, root):
		r.errorf(at, "%s is not available: a tenancy file can use nothing outside itself", strings.TrimSuffix(root+"."+name, "."))
	case name == "":
		r.errorf(at, "%s is not a reference such as var.NAME or local.NAME; if it is text, write %q", root, root)
	default:
		value, ok = r.resolve(root+"."+name, at)
	}
	return name, value, ok
}

// value evaluates an expression, which may be nil after a fault. instance has count or each.
func (r *reader) value(e *expression, instance map[string]cty.Value) (cty.Value, bool) {
	if e == nil {
		return cty.NilVal, false
	}
	context := e.context
	if e.varies {
		context = context.NewChild()
		context.Variables = instance
	}
	r.meter.at = e.tree.Range()
	value, found := e.tree.Value(context)
	if !r.add(found) {
		return cty.NilVal, false
	}
	if !value.IsWhollyKnown() {
		r.errorf(e.tree.Range(), "this expression has no definite value")
		return cty.NilVal, false
	}
	return value, true
}

// primitive is value for an argument that must be a string, a number or a bool, and not null.
func (r *reader) primitive(name string, e *expression, instance map[string]cty.Value, want cty.Type) (cty.Value, bool) {
	value, ok := r.value(e, instance)
	if !ok {
		return value, false
	}
	value, err := convert.Convert(value, want)
	switch {
	case err != nil:
		r.errorf(e.tree.Range(), "%s: %v", name, err)
	case value.IsNull():
		r.errorf(e.tree.Range(), "%s: must not be null", name)
	default:
		return value, true
	}
	return cty.NilVal, false
}

// flag reads an optional constant bool.
func (r *reader) flag(attribute *hcl.Attribute, otherwise bool) bool {
	if attribute != nil {
		if value, ok := r.primitive(attribute.Name, r.compileConstant(attribute.Expr), nil, cty.Bool); ok {
			return value.True()
		}
	}
	return otherwise
}
