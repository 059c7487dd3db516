package tffile

import (
	"math"
	"regexp/syntax"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// priced makes a function pay, before it runs, a bound on what it will do and make.
func (m *meter) priced(f function.Function, price func(args []cty.Value) float64) function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		m.spend(price(args))
		return f.Call(args)
	}, f.VarParam(), f.Params()...)
}

func length(text cty.Value) float64 { return float64(len(text.AsString())) }

func occurrences(text cty.Value, part string) float64 {
	return float64(strings.Count(text.AsString(), part))
}

func parsePrice(args []cty.Value) float64 {
	if args[0].Type() != cty.String {
		return 0
	}
	return length(args[0]) * length(args[0]) / 4096
}

func trimPrice(args []cty.Value) float64 { return length(args[0]) * length(args[1]) / 256 }

func splitPrice(args []cty.Value) float64 { return 4 * occurrences(args[1], args[0].AsString()) }

func indentPrice(args []cty.Value) float64 {
	spaces, _ := args[0].AsBigFloat().Float64()
	return math.Abs(spaces) * (1 + occurrences(args[1], "\n")) / bytesPerStep
}

// jsonPrice allows for the decoder reading the text again at each level.
func jsonPrice(args []cty.Value) float64 {
	levels := occurrences(args[0], "[") + occurrences(args[0], "{")
	return length(args[0])*(1+levels/8) + parsePrice(args)
}

// csvPrice allows for each row repeating the header, which may be most of the text.
func csvPrice(args []cty.Value) float64 {
	return length(args[0]) * (4 + occurrences(args[0], "\n")/bytesPerStep)
}

func (m *meter) joinPrice(args []cty.Value) float64 {
	return length(args[0]) * m.weigh(cty.TupleVal(args[1:])).values / bytesPerStep
}

// searchPrice is that of comparing a value with each element of a list.
func (m *meter) searchPrice(args []cty.Value) float64 {
	sought := m.weigh(args[1])
	return m.weigh(args[0]).values * (sought.steps + sought.comparing()) / 4
}

// rangePrice allows for each element being compared with the limit, which for a fraction is slow.
func (m *meter) rangePrice(args []cty.Value) float64 {
	const mostElements = 1024
	return m.weigh(cty.TupleVal(args)).fractions * fractionPrice * mostElements
}

// formatPrice allows for every verb printing the largest argument, and for its width and precision.
func (m *meter) formatPrice(args []cty.Value) float64 {
	var largest float64
	for _, arg := range args[1:] {
		largest = max(largest, m.weigh(arg).steps)
	}
	return largest*occurrences(args[0], "%") + padding(args[0].AsString())
}

func (m *meter) formatListPrice(args []cty.Value) float64 {
	rows := 1
	for _, arg := range args[1:] {
		if !arg.IsNull() && arg.CanIterateElements() {
			rows = max(rows, arg.LengthInt())
		}
	}
	perRow := length(args[0])/4 + padding(args[0].AsString())
	for _, arg := range args[1:] {
		steps := m.weigh(arg).steps
		if t := arg.Type(); t.IsListType() || t.IsTupleType() || t.IsSetType() {
			steps /= float64(rows)
		}
		perRow += 1 + steps*occurrences(args[0], "%")
	}
	return float64(rows) * perRow
}

// padding adds up the widths and precisions in a format.
func padding(format string) (total float64) {
	for _, verb := range strings.Split(format, "%")[1:] {
		flags := verb[:len(verb)-len(strings.TrimLeft(verb, "0123456789#+-. []"))]
		for _, digits := range strings.FieldsFunc(flags, func(r rune) bool { return r < '0' || r > '9' }) {
			width, _ := strconv.ParseFloat(digits, 64)
			total += width
		}
	}
	return total
}

func (m *meter) setsPrice(args []cty.Value) float64 {
	return m.weigh(cty.TupleVal(args)).comparing() * float64(len(args)) / 2
}

func (m *meter) productPrice(args []cty.Value) float64 {
	rows, isSet := 1.0, false
	var row size
	for _, arg := range args {
		if arg.CanIterateElements() {
			// An empty argument makes no rows, but the library multiplies the others first.
			elements, size := float64(max(arg.LengthInt(), 1)), m.weigh(arg)
			rows, isSet = rows*elements, isSet || arg.Type().IsSetType()
			row.steps, row.fractions = row.steps+size.steps/elements, row.fractions+size.fractions/elements
		}
	}
	if isSet {
		return rows*row.steps + size{steps: rows * row.steps, values: rows, fractions: rows * row.fractions}.comparing()
	}
	return rows * (1 + row.steps)
}

func (m *meter) regexPrice(args []cty.Value) float64 {
	return m.matchPrice(args[0].AsString()) * (bytesPerStep + length(args[1]))
}

// regexAllPrice allows for each search reading to the end of the text.
func (m *meter) regexAllPrice(args []cty.Value) float64 {
	return m.regexPrice(args) * (1 + length(args[1])/32)
}

func (m *meter) replacePrice(args []cty.Value) float64 {
	if pattern, is := asPattern(args[1].AsString()); is {
		made := (1 + length(args[0])) * length(args[2]) / bytesPerStep
		return m.regexAllPrice([]cty.Value{cty.StringVal(pattern), args[0]}) + made
	}
	return occurrences(args[0], args[1].AsString()) * length(args[2]) / bytesPerStep
}

// matchPrice pays for parsing a pattern, and returns the price of matching it against one byte.
func (m *meter) matchPrice(pattern string) float64 {
	// Parsing goes through whole tables for a Unicode class, and for a range in any letter case.
	steps := 4*len(pattern) + 500*(strings.Count(pattern, `\p`)+strings.Count(pattern, `\P`))
	if strings.Contains(strings.ReplaceAll(pattern, "(?:", ""), "(?") {
		steps += 20_000 * strings.Count(pattern, "-")
	}
	m.spend(float64(steps))
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0
	}
	return instructions(tree) * (1 + float64(tree.MaxCap())/16) / bytesPerStep
}

func instructions(tree *syntax.Regexp) float64 {
	total := 1.0
	if tree.Op == syntax.OpLiteral {
		total = float64(len(tree.Rune))
	}
	for _, part := range tree.Sub {
		total += instructions(part)
	}
	return total * float64(max(tree.Min, tree.Max, 1))
}

// unifyPrice is that of finding one type for all the arguments.
func (m *meter) unifyPrice(args []cty.Value) float64 { return m.weigh(cty.TupleVal(args)).converting() }
