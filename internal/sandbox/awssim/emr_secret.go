package awssim

import (
	"strings"

	"github.com/billet/billet/internal/emr/redact"
)

// mask is what comes back in place of a password.
const mask = "********"

// keptProperties are properties as they are stored and returned. EMR hides only those named as passwords.
func (s *Sim) keptProperties(given map[string]string) map[string]string {
	if s.ForgetSecrets {
		given = new(redact.Masker).Properties("", given)
	}
	kept := make(map[string]string, len(given))
	for name, value := range given {
		if kept[name] = value; strings.Contains(strings.ToLower(name), "password") {
			kept[name] = mask
		}
	}
	return kept
}

func (s *Sim) keptConfigurations(given []configuration) []configuration {
	return each(given, func(c configuration) configuration {
		return configuration{c.Classification, s.keptProperties(c.Properties), s.keptConfigurations(c.Configurations)}
	})
}

func (s *Sim) keptArgs(given []string) []string {
	if s.ForgetSecrets {
		return new(redact.Masker).Args("", given)
	}
	return given
}
