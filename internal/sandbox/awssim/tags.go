package awssim

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxTags = 50

type tags map[string]string

func (r request) tags(list string) tags {
	given := tags{}
	for _, member := range r.members(list, ".Key") {
		given[r.get(member+".Key")] = r.get(member + ".Value")
	}
	return given
}

// add sets all of the given tags or, if any breaks a rule, none. The refusal has the given code.
func (t *tags) add(given tags, code string) *Error {
	merged := tags{}
	maps.Copy(merged, *t)
	for key, value := range given {
		switch {
		case key == "" || utf8.RuneCountInString(key) > 128 || utf8.RuneCountInString(value) > 256:
			return fail(code, "Tag %q: a key has 1 to 128 characters, and a value at most 256", key)
		case strings.HasPrefix(strings.ToLower(key), "aws:"):
			return fail(code, "Tag keys starting with 'aws:' are reserved for internal use")
		}
		merged[key] = value
	}
	if len(merged) > maxTags {
		return fail(code, "The number of tags has reached the maximum of %d", maxTags)
	}
	*t = merged
	return nil
}

// addPlain is add for IAM and EMR, which allow fewer characters than EC2.
func (t *tags) addPlain(given tags, code string) *Error {
	for key, value := range given {
		if strings.ContainsFunc(key+value, func(r rune) bool {
			return !unicode.In(r, unicode.L, unicode.Z, unicode.N) && !strings.ContainsRune("_.:/=+-@", r)
		}) {
			return fail(code, `Tag %q must satisfy regular expression pattern: [\p{L}\p{Z}\p{N}_.:/=+\-@]*`, key)
		}
	}
	return t.add(given, code)
}

func (t tags) remove(keys []string) {
	for _, key := range keys {
		delete(t, key)
	}
}

func (t tags) describe(keyName, valueName string) []object {
	return each(slices.Sorted(maps.Keys(t)), func(key string) object { return object{keyName: key, valueName: t[key]} })
}

// terms are the EC2 filters that the tags satisfy.
func (t tags) terms() []string {
	terms := make([]string, 0, 2*len(t))
	for key, value := range t {
		terms = append(terms, term("tag-key", key), term("tag:"+key, value))
	}
	return terms
}

// spelledWith reports whether text has only ASCII letters, digits and the given punctuation.
func spelledWith(text, punctuation string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(punctuation, r)
	})
}
