package tffile

import (
	"crypto/md5"  //nolint:gosec // Terraform has it.
	"crypto/sha1" //nolint:gosec // Terraform has it.
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/billet/billet/internal/diag"
)

// functions returns all that a file may call. Each is pure. One that can do or make much more than
// it is given must be priced.
func functions(m *meter) map[string]function.Function {
	return map[string]function.Function{
		"abs": stdlib.AbsoluteFunc, "ceil": stdlib.CeilFunc, "floor": stdlib.FloorFunc, "log": stdlib.LogFunc,
		"max": stdlib.MaxFunc, "min": stdlib.MinFunc, "pow": stdlib.PowFunc, "signum": stdlib.SignumFunc,
		"parseint": m.priced(stdlib.ParseIntFunc, parsePrice), "sum": sumFunc(),

		"chomp": stdlib.ChompFunc, "lower": stdlib.LowerFunc, "upper": stdlib.UpperFunc, "title": stdlib.TitleFunc,
		"strrev": stdlib.ReverseFunc, "substr": stdlib.SubstrFunc, "trimspace": stdlib.TrimSpaceFunc,
		"trimprefix": stdlib.TrimPrefixFunc, "trimsuffix": stdlib.TrimSuffixFunc, "trim": m.priced(stdlib.TrimFunc, trimPrice),
		"startswith": textTest(strings.HasPrefix), "endswith": textTest(strings.HasSuffix), "strcontains": textTest(strings.Contains),
		"format": m.priced(stdlib.FormatFunc, m.formatPrice), "formatlist": m.priced(stdlib.FormatListFunc, m.formatListPrice),
		"indent": m.priced(stdlib.IndentFunc, indentPrice), "join": m.priced(stdlib.JoinFunc, m.joinPrice),
		"split": m.priced(stdlib.SplitFunc, splitPrice), "replace": m.priced(replaceFunc(), m.replacePrice),
		"regex": m.priced(stdlib.RegexFunc, m.regexPrice), "regexall": m.priced(stdlib.RegexAllFunc, m.regexAllPrice),

		"alltrue": boolFold(false), "anytrue": boolFold(true), "chunklist": stdlib.ChunklistFunc,
		"coalesce": m.priced(coalesceFunc(), m.unifyPrice), "coalescelist": stdlib.CoalesceListFunc, "compact": stdlib.CompactFunc,
		"concat": m.priced(stdlib.ConcatFunc, m.unifyPrice), "contains": m.priced(stdlib.ContainsFunc, m.searchPrice), "distinct": stdlib.DistinctFunc,
		"element": stdlib.ElementFunc, "flatten": stdlib.FlattenFunc, "index": m.priced(indexFunc(), m.searchPrice), "keys": stdlib.KeysFunc,
		"length": lengthFunc(), "lookup": lookupFunc(m), "merge": stdlib.MergeFunc, "one": oneFunc(),
		"range": m.priced(stdlib.RangeFunc, m.rangePrice), "reverse": stdlib.ReverseListFunc, "slice": stdlib.SliceFunc,
		"sort": stdlib.SortFunc, "values": stdlib.ValuesFunc, "zipmap": stdlib.ZipmapFunc,
		"setintersection": m.priced(stdlib.SetIntersectionFunc, m.setsPrice), "setsubtract": m.priced(stdlib.SetSubtractFunc, m.setsPrice),
		"setunion": m.priced(stdlib.SetUnionFunc, m.setsPrice), "setproduct": m.priced(stdlib.SetProductFunc, m.productPrice),

		"jsonencode": stdlib.JSONEncodeFunc, "jsondecode": m.priced(stdlib.JSONDecodeFunc, jsonPrice),
		"base64encode": textFunc(func(s string) (string, error) { return base64.StdEncoding.EncodeToString([]byte(s)), nil }),
		"base64decode": textFunc(decodeBase64),
		"urlencode":    textFunc(func(s string) (string, error) { return url.QueryEscape(s), nil }),
		"csvdecode":    m.priced(stdlib.CSVDecodeFunc, csvPrice),

		"md5": hashFunc(md5.New), "sha1": hashFunc(sha1.New), "sha256": hashFunc(sha256.New), "sha512": hashFunc(sha512.New),

		"tobool": stdlib.MakeToFunc(cty.Bool), "tonumber": stdlib.MakeToFunc(cty.Number), "tostring": stdlib.MakeToFunc(cty.String),
		"tolist": stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)), "tomap": stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
		"toset": stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)), "try": tryfunc.TryFunc, "can": tryfunc.CanFunc,
		"sensitive": identityFunc(), "nonsensitive": identityFunc(),
	}
}

// argumentUse says what is done with a function's arguments, which HCL converts before the call.
func argumentUse(name string) use {
	switch name {
	case "length", "lookup", "element", "contains", "keys", "values", "flatten", "try", "can":
		return passed
	case "distinct", "toset", "tolist", "tomap", "coalesce", "setintersection", "setsubtract", "setunion":
		return compared
	}
	return converted
}

func (r *reader) checkFunction(call *hclsyntax.FunctionCallExpr) {
	if _, known := r.functions[call.Name]; known {
		return
	}
	impure := []string{"templatefile", "pathexpand", "abspath", "env", "getenv", "timestamp", "plantimestamp", "uuid", "bcrypt"}
	if strings.HasPrefix(call.Name, "file") || slices.Contains(impure, call.Name) {
		r.errorf(call.NameRange, "%s() is not available: a tenancy file can use nothing outside itself; pass the value in a variable", call.Name)
		return
	}
	r.meter.spend(float64(4 * len(r.functions)))
	r.errorf(call.NameRange, "there is no function %.80q%s", call.Name, diag.DidYouMean(call.Name, slices.Sorted(maps.Keys(r.functions))))
}

// The rest are functions that Terraform defines itself, or defines otherwise than the library.

func define(impl func(args []cty.Value) (cty.Value, error), rest *function.Parameter, params ...function.Parameter) function.Function {
	return function.New(&function.Spec{
		Params: params, VarParam: rest, Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			// HCL tries the condition of a for expression with unknown values first.
			if !cty.TupleVal(args).IsWhollyKnown() {
				return cty.DynamicVal, nil
			}
			return impl(args)
		},
	})
}

func typed(name string, t cty.Type) function.Parameter {
	return function.Parameter{Name: name, Type: t}
}

func anything(name string) *function.Parameter {
	return &function.Parameter{Name: name, Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true}
}

func textFunc(change func(string) (string, error)) function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		text, err := change(args[0].AsString())
		return cty.StringVal(text), err
	}, nil, typed("str", cty.String))
}

func hashFunc(start func() hash.Hash) function.Function {
	return textFunc(func(text string) (string, error) {
		digest := start()
		digest.Write([]byte(text))
		return hex.EncodeToString(digest.Sum(nil)), nil
	})
}

func decodeBase64(text string) (string, error) {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil || !utf8.Valid(data) {
		return "", errors.New("the argument is not UTF-8 text in base64")
	}
	return string(data), nil
}

func textTest(test func(text, part string) bool) function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		return cty.BoolVal(test(args[0].AsString(), args[1].AsString())), nil
	}, nil, typed("str", cty.String), typed("part", cty.String))
}

func identityFunc() function.Function {
	return define(func(args []cty.Value) (cty.Value, error) { return args[0], nil }, nil, *anything("value"))
}

// asPattern returns the regular expression that the second argument of replace holds between slashes.
func asPattern(search string) (string, bool) {
	if len(search) > 1 && search[0] == '/' && search[len(search)-1] == '/' {
		return search[1 : len(search)-1], true
	}
	return "", false
}

func replaceFunc() function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		if pattern, is := asPattern(args[1].AsString()); is {
			return stdlib.RegexReplace(args[0], cty.StringVal(pattern), args[2])
		}
		return stdlib.Replace(args[0], args[1], args[2])
	}, nil, typed("str", cty.String), typed("substr", cty.String), typed("replace", cty.String))
}
