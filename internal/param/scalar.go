package param

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"reflect"
	"strconv"
	"strings"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
)

// setScalar reads text as the parameter's own type. How the file quoted it makes no difference.
func setScalar(text string, kind Kind, rules *Field, target reflect.Value) error {
	switch kind {
	case Bool:
		value, ok := document.ParseBool(strings.TrimSpace(text))
		if !ok {
			return fmt.Errorf("expected true or false, found %.40q", text)
		}
		target.SetBool(value)
	case Int, Number:
		value, err := rules.number(strings.TrimSpace(text))
		switch {
		case err != nil:
			return err
		case kind == Number:
			target.SetFloat(value)
		case value != math.Trunc(value):
			return fmt.Errorf("expected a whole number, found %.40s", text)
		case math.Abs(value) > math.MaxInt32:
			return fmt.Errorf("%.40s is too large", text)
		default:
			target.SetInt(int64(value))
		}
	default:
		value, err := rules.text(text)
		target.SetString(value)
		return err
	}
	return nil
}

func (f *Field) number(text string) (float64, error) {
	value, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || math.IsNaN(value) || math.IsInf(value, 0):
		return 0, fmt.Errorf("expected a number, found %.40q", text)
	case len(text) > 2 && text[0] == '0' && strings.Trim(text, "01234567") == "" && value >= 10:
		return 0, fmt.Errorf("YAML readers disagree on whether %.40s is octal; drop the leading zero", text)
	case f.Min != nil && value < float64(*f.Min):
		return 0, fmt.Errorf("must be at least %d, not %.40s", *f.Min, text)
	case f.Max != nil && value > float64(*f.Max):
		return 0, fmt.Errorf("must be at most %d, not %.40s", *f.Max, text)
	}
	return value, nil
}

// text checks the rules for text, and returns a choice in its declared spelling.
func (f *Field) text(text string) (string, error) {
	for _, choice := range f.Choices {
		if strings.EqualFold(choice, strings.TrimSpace(text)) {
			return choice, nil
		}
	}
	switch {
	case f.Choices != nil:
		return "", fmt.Errorf("%.80q is not one of %s%s", text, strings.Join(f.Choices, ", "), diag.DidYouMean(text, f.Choices))
	case text == "":
	case f.Pattern != nil && !f.Pattern.MatchString(text):
		return text, fmt.Errorf("%.80q must %s", text, cmp.Or(f.Must, "match "+f.Pattern.String()))
	case f.Format == "cidr" || f.Format == "cidr4":
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return text, fmt.Errorf("%.80q is not a CIDR block such as 10.0.0.0/16", text)
		}
		if f.Format == "cidr4" && !prefix.Addr().Is4() {
			return text, fmt.Errorf("%q is not an IPv4 CIDR block", text)
		}
	}
	return text, nil
}
