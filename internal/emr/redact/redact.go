// Package redact finds passwords in configuration properties and command arguments.
package redact

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/document"
)

// secretName fits the end of a property, option or variable name.
const secretName = `(?:(?:passw(?:or)?d|secret)[\w.-]*|pwd|(?:\b|_|key|store)pass|passphrase|token|credentials?|(?:access|private|api|license|encryption)[._-]?key(?:[._-]?id)?|account\.key[\w.-]*)`

type patterns struct{ name, assignment, url *regexp.Regexp }

var compiled = sync.OnceValue(func() patterns {
	return patterns{
		name: regexp.MustCompile(`(?i)` + secretName + `$`),
		// NAME=VALUE, "NAME": "VALUE", --NAME VALUE or an HTTP credential within longer text.
		assignment: regexp.MustCompile(`(?i)(?:` + secretName + `["']?\s*=\s*|` + secretName + `["']\s*:\s*|--[\w.-]*?` + secretName + `\s+|authorization:\s*(?:bearer|basic)\s+)(?:"((?:[^"\\]|\\.)+)"|'([^']+)'|([^\s"']+))`),
		url:        regexp.MustCompile(`://[^/\s:@]+:([^/\s]+)@`),
	}
})

// Name reports whether a property of this name holds a secret.
func Name(name string) bool { return compiled().name.MatchString(name) }

// Secret is one value that was masked.
type Secret struct{ Path, Value string }

// Masker masks values, and remembers what it hid. It never changes what it is given.
type Masker struct{ Secrets []Secret }

func (m *Masker) hide(path, value string) string {
	m.Secrets = append(m.Secrets, Secret{path, value})
	return v1.Masked
}

// Values returns the secrets to scrub from other text. A switch such as use.password=true is not one.
func (m *Masker) Values() (values []string) {
	for _, secret := range m.Secrets {
		if _, isSwitch := document.ParseBool(secret.Value); !isSwitch {
			values = append(values, secret.Value)
		}
	}
	return values
}

// Text masks the secrets within a command line, connection string or JSON text.
func (m *Masker) Text(path, text string) string {
	for _, pattern := range []*regexp.Regexp{compiled().assignment, compiled().url} {
		for _, match := range slices.Backward(pattern.FindAllStringSubmatchIndex(text, -1)) {
			for group := 2; group < len(match); group += 2 {
				if start, end := match[group], match[group+1]; start >= 0 {
					text = text[:start] + m.hide(path, text[start:end]) + text[end:]
				}
			}
		}
	}
	return text
}

// Args masks arguments, among them one that follows an option such as --password.
func (m *Masker) Args(path string, args []string) []string {
	masked := slices.Clone(args)
	for i, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		switch {
		case i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=") && Name(args[i-1]) && !strings.HasPrefix(arg, "--"):
			masked[i] = m.hide(path, arg)
		case value != "" && Name(name) && !strings.Contains(name, " "):
			masked[i] = name + "=" + m.hide(path, value)
		default:
			masked[i] = m.Text(path, arg)
		}
	}
	return masked
}

// Properties masks a map of settings.
func (m *Masker) Properties(path string, properties map[string]string) map[string]string {
	masked := maps.Clone(properties)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if value := properties[name]; Name(name) && value != "" {
			masked[name] = m.hide(path+"."+name, value)
		} else {
			masked[name] = m.Text(path+"."+name, value)
		}
	}
	return masked
}

// Configurations masks the properties at every level.
func (m *Masker) Configurations(path string, configurations []v1.EMRConfiguration) []v1.EMRConfiguration {
	masked := slices.Clone(configurations)
	for i, c := range configurations {
		masked[i].Properties = m.Properties(path+"."+c.Classification, c.Properties)
		masked[i].Configurations = m.Configurations(path+"."+c.Classification, c.Configurations)
	}
	return masked
}

// Spec returns a copy of spec that is fit to show. Parameters of type Secret mask themselves.
func (m *Masker) Spec(spec v1.EMRClusterSpec) *v1.EMRClusterSpec {
	spec.Configurations = m.Configurations("configurations_json", spec.Configurations)
	spec.AdditionalInfo = v1.JSON(m.Text("additional_info", string(spec.AdditionalInfo)))
	spec.BootstrapActions, spec.Steps = slices.Clone(spec.BootstrapActions), slices.Clone(spec.Steps)
	for i, action := range spec.BootstrapActions {
		spec.BootstrapActions[i].Args = m.Args("bootstrap_action."+action.Name+".args", action.Args)
	}
	for i, step := range spec.Steps {
		spec.Steps[i].HadoopJarStep.Args = m.Args("steps."+step.Name+".args", step.HadoopJarStep.Args)
		spec.Steps[i].HadoopJarStep.Properties = m.Properties("steps."+step.Name+".properties", step.HadoopJarStep.Properties)
	}
	return &spec
}
