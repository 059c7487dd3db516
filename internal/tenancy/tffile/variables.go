package tffile

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/billet/billet/internal/diag"
)

// variable is a variable block.
type variable struct {
	name    string
	at      hcl.Range
	content *hcl.BodyContent
	// The last input for it is either text from the command line or an expression from a file.
	text  *string
	given hcl.Expression
}

func (r *reader) declareVariable(block *hcl.Block) *variable {
	v := &variable{name: block.Labels[0], at: block.DefRange, content: r.content(block.Body,
		[]string{"default", "type", "description", "sensitive", "nullable", "ephemeral"}, blockType("validation"))}
	if !r.declare("var."+v.name, v.at, func() (cty.Value, bool) { return r.variableValue(v) }) {
		return nil
	}
	return v
}

// assign hands the inputs to the variables. As in Terraform, a file may hold values for other configurations.
func (r *reader) assign(variables map[string]*variable, inputs []Input) {
	for _, input := range inputs {
		if input.Assignment != "" {
			name, text, found := strings.Cut(input.Assignment, "=")
			switch v := variables[name]; {
			case !found:
				r.faults.Errorf(diag.Start(r.file), "a variable is set with NAME=VALUE, not %.80q", name)
			case v == nil:
				r.meter.spend(float64(len(variables) * min(len(name), MaxWord)))
				r.faults.Errorf(diag.Start(r.file), "a value is given for the variable %.80q, which the file does not declare%s",
					name, diag.DidYouMean(name, slices.Sorted(maps.Keys(variables))))
			default:
				v.text, v.given = &text, nil
			}
		} else if body := r.parseFile(input.File, input.Data); body != nil {
			attributes, found := body.JustAttributes()
			r.add(found)
			for name, attribute := range attributes {
				if v := variables[name]; v != nil {
					v.text, v.given = nil, attribute.Expr
				} else {
					r.faults.Warnf(position(attribute.NameRange), "%s declares no variable %q", r.file, name)
				}
			}
		}
	}
}

func (r *reader) variableValue(v *variable) (cty.Value, bool) {
	want, ok := r.constraint(v.content.Attributes["type"])
	if !ok {
		return cty.NilVal, false
	}
	given := v.given
	switch {
	case v.text == nil:
	case want.IsPrimitiveType() || v.content.Attributes["type"] == nil:
		given = &hclsyntax.LiteralValueExpr{Val: cty.StringVal(*v.text), SrcRange: v.at}
	default:
		if given = r.parseExpression(*v.text, hcl.Range{Filename: "<value of var." + v.name + ">", Start: hcl.InitialPos}); given == nil {
			return cty.NilVal, false
		}
	}
	nullable := r.flag(v.content.Attributes["nullable"], true)
	value, has := cty.NilVal, false
	if fallback := v.content.Attributes["default"]; fallback != nil {
		value, has = r.conform(v, fallback.Expr, want)
		ok = has
	}
	if given != nil {
		chosen, valid := r.conform(v, given, want)
		if ok = ok && valid; valid && (nullable || !chosen.IsNull()) {
			value, has = chosen, true
		}
	}
	if ok && (!has || (!nullable && value.IsNull())) {
		r.errorf(v.at, "the variable %q has no value; give it a default, or set it with --var or --var-file", v.name)
		return cty.NilVal, false
	}
	return value, ok
}

// constraint is the type of a variable, with the defaults of its optional attributes.
type constraint struct {
	cty.Type
	defaults *typeexpr.Defaults
}

func (r *reader) constraint(attribute *hcl.Attribute) (constraint, bool) {
	if attribute == nil {
		return constraint{Type: cty.DynamicPseudoType}, true
	}
	r.meter.at = attribute.Expr.Range()
	tree, isNative := attribute.Expr.(hclsyntax.Expression)
	if !isNative {
		if text, ok := r.primitive("type", r.compileConstant(attribute.Expr), nil, cty.String); ok {
			tree = r.parseExpression(text.AsString(), attribute.Expr.Range())
		}
	}
	if tree == nil {
		return constraint{}, false
	}
	switch hcl.ExprAsKeyword(tree) {
	case "list":
		return constraint{Type: cty.List(cty.DynamicPseudoType)}, true
	case "map":
		return constraint{Type: cty.Map(cty.DynamicPseudoType)}, true
	}
	r.instrumentType(tree, 0)
	want, defaults, found := typeexpr.TypeConstraintWithDefaults(tree)
	return constraint{want, defaults}, r.add(found)
}

// instrumentType meters the only part of a type that is evaluated: the default in optional(TYPE, DEFAULT).
func (r *reader) instrumentType(tree hclsyntax.Expression, sets int) {
	switch e := tree.(type) {
	case *hclsyntax.FunctionCallExpr:
		if e.Name == "set" {
			sets++
		}
		r.meter.checkSets(sets)
		for i, argument := range e.Args {
			if i == 0 {
				r.instrumentType(argument, sets)
			} else {
				e.Args[i] = r.instrument(argument, compared)
			}
		}
	case *hclsyntax.TupleConsExpr:
		for _, element := range e.Exprs {
			r.instrumentType(element, sets)
		}
	case *hclsyntax.ObjectConsExpr:
		for _, item := range e.Items {
			r.instrumentType(item.ValueExpr, sets)
		}
	}
}

// conform evaluates a constant and converts it to a variable's type.
func (r *reader) conform(v *variable, expr hcl.Expression, want constraint) (cty.Value, bool) {
	value, ok := r.value(r.compileConstant(expr), nil)
	if !ok {
		return value, false
	}
	r.meter.spend(r.meter.weigh(value).values * (r.meter.weigh(cty.NullVal(want.Type.WithoutOptionalAttributesDeep())).steps + r.growth(want.defaults)))
	if want.defaults != nil && !value.IsNull() {
		value = want.defaults.Apply(value)
	}
	if want.Type != cty.DynamicPseudoType {
		r.meter.spend(r.meter.weigh(value).comparing())
	}
	value, err := convert.Convert(value, want.Type)
	if err != nil {
		r.errorf(expr.Range(), "this value does not suit the variable %q: %v", v.name, err)
		return cty.NilVal, false
	}
	r.meter.weigh(value)
	return value, true
}

// growth bounds what defaults can add to one value. They apply within one another, so they multiply.
func (r *reader) growth(defaults *typeexpr.Defaults) (steps float64) {
	if defaults == nil {
		return 0
	}
	inner := map[string]float64{}
	for name, child := range defaults.Children {
		inner[name] = r.growth(child)
		steps += inner[name]
	}
	for name, value := range defaults.DefaultValues {
		size := r.meter.weigh(value)
		steps += size.steps + size.values*inner[name]
	}
	return steps
}

// verify checks a validation block.
func (r *reader) verify(block *hcl.Block, subject string) {
	attributes := r.content(block.Body, []string{"condition!", "error_message!"}).Attributes
	condition, message := attributes["condition"], attributes["error_message"]
	if condition == nil || message == nil {
		return
	}
	if holds, ok := r.primitive(condition.Name, r.compile(condition.Expr, ""), nil, cty.Bool); !ok || holds.True() {
		return
	}
	if text, ok := r.primitive(message.Name, r.compile(message.Expr, ""), nil, cty.String); ok {
		r.errorf(condition.Expr.Range(), "%s is not valid: %.400s", subject, strings.TrimSpace(text.AsString()))
	}
}
