package tffile

import (
	"fmt"
	"math"
	"math/big"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// meter bounds the time and memory of evaluation by counting steps, so that a file is refused at
// the same place on every machine. Each value is paid for when it is made, and any work that can
// outgrow its input is paid for before it starts.
type meter struct {
	spent float64
	// at is the expression being evaluated.
	at      hcl.Range
	refusal string
}

// Prices, in steps.
const (
	bytesPerStep = 16
	// Numbers have 512 bits, which makes printing them slow, and comparing fractions prints both.
	wholePrice    = 12
	fractionPrice = 100
	// A set is sorted each time it is read.
	setFactor = 12
	// maxSets bounds sets within sets, whose sorting takes exponential time.
	maxSets = 2
)

// refuse unwinds evaluation. A function call turns the panic into an error, which try could
// discard, so the refusal is kept and the next spend panics again.
func (m *meter) refuse(format string, args ...any) {
	if m.refusal == "" {
		m.refusal = fmt.Sprintf(format, args...)
	}
	panic(m.refusal)
}

func (m *meter) spend(steps float64) {
	if m.spent += steps; m.spent > MaxSteps || m.refusal != "" {
		m.refuse("evaluating the file takes more than the limit of %d steps; this expression makes or repeats too much", MaxSteps)
	}
}

func (m *meter) checkSets(depth int) {
	if depth > maxSets {
		m.refuse("sets are nested deeper than the limit of %d levels", maxSets)
	}
}

// size is the measure of a value.
type size struct {
	// steps is the price of one pass over it.
	steps float64
	// values counts it and all that it contains, and fractions the numbers among them that are not whole.
	values, fractions float64
	depth             int
}

// converting is the price of finding one type for a value's elements, which compares all pairs, at every level.
func (s size) converting() float64 { return s.values*s.values/32 + math.Ldexp(s.values, s.depth)/4 }

// comparing is the price of comparing all pairs of a value's elements, as making a set may.
func (s size) comparing() float64 {
	return s.converting() + s.values*(s.values/4+s.fractions*fractionPrice+s.steps/256)
}

// weigh pays for one pass over a value, as it goes: one that shares its parts may be too large to finish.
func (m *meter) weigh(value cty.Value) size {
	scale := scale{meter: m}
	scale.value(value, 0, 0)
	return scale.size
}

type scale struct {
	*meter
	size
}

func (s *scale) pay(steps float64, sets int) {
	for range sets {
		steps *= setFactor
	}
	s.steps += steps
	s.spend(steps)
}

func (s *scale) enter(t cty.Type, depth, sets int) (innerSets int) {
	s.values++
	s.depth = max(s.depth, depth)
	s.pay(1, sets)
	if t.IsSetType() {
		sets++
	}
	s.checkSets(sets)
	if depth > MaxDepth {
		s.refuse("this value is nested deeper than the limit of %d levels", MaxDepth)
	}
	return sets
}

func (s *scale) value(value cty.Value, depth, sets int) {
	t := value.Type()
	if !value.IsKnown() || value.IsNull() || (t.IsCollectionType() && value.LengthInt() == 0) {
		s.emptyType(t, depth, sets)
		return
	}
	switch sets = s.enter(t, depth, sets); {
	case t == cty.String:
		s.text(value.AsString(), sets)
	case t == cty.Number:
		s.number(value.AsBigFloat(), sets)
	case value.CanIterateElements():
		for key, element := range value.Elements() {
			if t.IsMapType() || t.IsObjectType() {
				s.pay(1+float64(len(key.AsString()))/bytesPerStep, sets)
			}
			s.value(element, depth+1, sets)
		}
	}
}

// emptyType weighs the type of a value that has no elements to show it: a null can have a vast one.
func (s *scale) emptyType(t cty.Type, depth, sets int) {
	switch sets = s.enter(t, depth, sets); {
	case t.IsCollectionType():
		s.emptyType(t.ElementType(), depth+1, sets)
	case t.IsTupleType():
		for _, element := range t.TupleElementTypes() {
			s.emptyType(element, depth+1, sets)
		}
	case t.IsObjectType():
		for name, attribute := range t.AttributeTypes() {
			s.pay(float64(len(name)/bytesPerStep), sets)
			s.emptyType(attribute, depth+1, sets)
		}
	}
}

// text also pays for the number that the text spells, since HCL converts it wherever one is needed.
func (s *scale) text(text string, sets int) {
	length := float64(len(text))
	s.pay(length/bytesPerStep, sets)
	if digits := len(text) - len(strings.TrimLeft(text, "0123456789+-.eEpP")); digits > 4 {
		s.pay(float64(digits)*float64(digits)/4096, sets)
		if number, err := cty.ParseNumberVal(text[:digits]); err == nil {
			s.number(number.AsBigFloat(), sets)
		}
	}
}

func (s *scale) number(number *big.Float, sets int) {
	exponent := float64(number.MantExp(nil))
	steps := wholePrice + exponent*exponent/4096
	if !number.IsInt() {
		steps += fractionPrice
		s.fractions += steps / fractionPrice
	} else if exponent > 64 {
		s.fractions += exponent / 8192
	}
	if steps > MaxSteps {
		s.refuse("this number is too large or too small to work with")
	}
	s.pay(steps, sets)
}
