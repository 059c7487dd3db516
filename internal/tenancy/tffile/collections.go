package tffile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// These are the functions on collections that Terraform defines otherwise than the library does, or alone.

func lengthFunc() function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		switch {
		case args[0].Type() == cty.String:
			return stdlib.Strlen(args[0])
		case args[0].CanIterateElements():
			return cty.NumberIntVal(int64(args[0].LengthInt())), nil
		}
		return cty.NilVal, errors.New("the argument must be a string or a collection")
	}, nil, typed("value", cty.DynamicPseudoType))
}

// overList defines a function whose first argument is a list, tuple or set.
func overList(impl func(elements, rest []cty.Value) (cty.Value, error), rest ...function.Parameter) function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		if t := args[0].Type(); !t.IsListType() && !t.IsTupleType() && !t.IsSetType() {
			return cty.NilVal, errors.New("the first argument must be a list or a set")
		}
		return impl(args[0].AsValueSlice(), args[1:])
	}, nil, append([]function.Parameter{typed("list", cty.DynamicPseudoType)}, rest...)...)
}

func sumFunc() function.Function {
	return overList(func(elements, _ []cty.Value) (cty.Value, error) {
		if len(elements) == 0 {
			return cty.NilVal, errors.New("an empty list has no sum")
		}
		total := cty.Zero
		for _, element := range elements {
			number, err := convert.Convert(element, cty.Number)
			if err != nil || number.IsNull() {
				return cty.NilVal, errors.New("every element must be a number")
			}
			total = total.Add(number)
		}
		return total, nil
	})
}

// boolFold is anytrue if one true element decides the result, and alltrue if one false element does.
func boolFold(decisive bool) function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		decided := slices.ContainsFunc(args[0].AsValueSlice(), func(v cty.Value) bool { return v.RawEquals(cty.True) == decisive })
		return cty.BoolVal(decided == decisive), nil
	}, nil, typed("list", cty.List(cty.Bool)))
}

func oneFunc() function.Function {
	return overList(func(elements, _ []cty.Value) (cty.Value, error) {
		switch len(elements) {
		case 0:
			return cty.NullVal(cty.DynamicPseudoType), nil
		case 1:
			return elements[0], nil
		}
		return cty.NilVal, errors.New("the list has more than one element")
	})
}

func indexFunc() function.Function {
	return overList(func(elements, rest []cty.Value) (cty.Value, error) {
		index := slices.IndexFunc(elements, func(v cty.Value) bool { return v.Equals(rest[0]).True() })
		if index < 0 {
			return cty.NilVal, errors.New("the list has no such element")
		}
		return cty.NumberIntVal(int64(index)), nil
	}, typed("value", cty.DynamicPseudoType))
}

// coalesceFunc passes over empty strings as well as nulls.
func coalesceFunc() function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		common, _ := convert.UnifyUnsafe(cty.TupleVal(args).Type().TupleElementTypes())
		if common == cty.NilType {
			return cty.NilVal, errors.New("all arguments must have the same type")
		}
		for _, arg := range args {
			if value, err := convert.Convert(arg, common); err != nil || (!value.IsNull() && !value.RawEquals(cty.StringVal(""))) {
				return value, err
			}
		}
		return cty.NilVal, errors.New("every argument is null or empty")
	}, anything("vals"))
}

// lookupFunc lets the default be null, or be left out.
func lookupFunc(m *meter) function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		from, key, t := args[0], args[1], args[0].Type()
		switch {
		case len(args) > 3:
			return cty.NilVal, errors.New("it takes two or three arguments")
		case !t.IsObjectType() && !t.IsMapType():
			return cty.NilVal, errors.New("the first argument must be a map")
		case t.IsObjectType() && t.HasAttribute(key.AsString()):
			return from.GetAttr(key.AsString()), nil
		case t.IsMapType() && from.HasIndex(key).True():
			return from.Index(key), nil
		case len(args) == 2:
			return cty.NilVal, fmt.Errorf("the map has no key %.80q", key.AsString())
		case t.IsMapType():
			m.spend(m.weigh(args[2]).comparing())
			return convert.Convert(args[2], t.ElementType())
		}
		return args[2], nil
	}, anything("default"), typed("map", cty.DynamicPseudoType), typed("key", cty.String))
}
