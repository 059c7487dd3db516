package engine

import (
	"fmt"
	"strings"
)

const maxNameLength = 253

// CheckName refuses a name or namespace that could not go into an ownership tag or a KIND/NAME.
func CheckName(name string) error {
	allowed := func(r rune) bool {
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("-_.", r)
	}
	if name == "" || len(name) > maxNameLength || strings.TrimFunc(name, allowed) != "" {
		return fmt.Errorf("%.80q must be 1 to %d letters, digits, dots, hyphens and underscores", name, maxNameLength)
	}
	return nil
}
