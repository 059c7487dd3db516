package diag

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/agext/levenshtein"
)

// Closest returns the option that word most likely misspells, or "" if none is near.
func Closest(word string, options []string) string {
	fold := strings.NewReplacer("_", "", "-", "")
	typed := fold.Replace(strings.ToLower(word))
	best, bestDistance := "", max(2, len(typed)/4)+1
	for _, option := range options {
		known := fold.Replace(strings.ToLower(option))
		if len(typed) > 2*len(known)+2 {
			continue
		}
		if distance := levenshtein.Distance(typed, known, nil); distance < min(bestDistance, len(known)) {
			best, bestDistance = option, distance
		}
	}
	return best
}

// DidYouMean returns `; did you mean "x"?` for the closest option, or "".
func DidYouMean(word string, options []string) string {
	if closest := Closest(word, options); closest != "" {
		return fmt.Sprintf("; did you mean %q?", closest)
	}
	return ""
}

// Printable spells out line breaks, terminal escapes and other invisible characters,
// so that text from a file or a service stays one line of text.
func Printable(text string) string {
	invisible := func(r rune) bool { return !unicode.IsPrint(r) }
	if !strings.ContainsFunc(text, invisible) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if invisible(r) {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
