// Package label builds names and tags from a spec's labels, as Cloud Posse's null-label 0.25 does.
package label

import (
	"crypto/md5"
	"fmt"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/billet/billet/api/v1"
)

// Label names one cluster and its parts.
type Label struct {
	spec     v1.EMRLabel
	unwanted *regexp.Regexp
}

// New prepares spec. If regex_replace_chars is faulty, the error comes with a Label that removes nothing.
func New(spec v1.EMRLabel) (Label, error) {
	pattern := regexp.QuoteMeta(spec.RegexReplaceChars)
	if text := spec.RegexReplaceChars; len(text) > 1 && text[0] == '/' && text[len(text)-1] == '/' {
		pattern = text[1 : len(text)-1]
	}
	if len(spec.LabelOrder) == 0 {
		spec.LabelOrder = []string{"namespace", "environment", "stage", "name", "attributes"}
	}
	unwanted, err := regexp.Compile(pattern)
	if err != nil {
		unwanted = regexp.MustCompile("")
	}
	return Label{spec, unwanted}, err
}

// Name is the name label alone.
func (l Label) Name() string { return l.clean(l.spec.Name) }

// ID joins the labels. A part of the cluster passes its suffix as further attributes.
func (l Label) ID(suffix ...string) string {
	values, delimiter := l.values(suffix), l.spec.Delimiter.Value
	var parts []string
	for _, key := range l.spec.LabelOrder {
		if values[key] != "" {
			parts = append(parts, values[key])
		}
	}
	id, limit := strings.Join(parts, delimiter), int(l.spec.IDLengthLimit)
	if limit <= 0 || len(id) <= limit {
		return id
	}
	const hashLength = 5
	kept := ""
	if room := limit - hashLength - len(delimiter); room > 0 {
		kept = strings.TrimSuffix(id[:room], delimiter) + delimiter
	}
	// The letters keep the hash long enough when the pattern removes digits.
	hash := inCase(fmt.Sprintf("%xqrstuvwxyz", md5.Sum([]byte(id))), l.spec.LabelValueCase)
	id = kept + l.unwanted.ReplaceAllString(hash, "")
	return id[:min(limit, len(id))]
}

// Tags are the tags generated for the part with that suffix.
func (l Label) Tags(suffix ...string) map[string]string {
	values := l.values(suffix)
	values["name"] = l.ID(suffix...)
	tags := map[string]string{}
	for key, value := range values {
		if value != "" && (slices.Contains(l.spec.LabelsAsTags, "default") || slices.Contains(l.spec.LabelsAsTags, key)) {
			tags[inCase(key, l.spec.LabelKeyCase)] = value
		}
	}
	return tags
}

func (l Label) values(suffix []string) map[string]string {
	var attributes []string
	for _, attribute := range slices.Concat(l.spec.Attributes, suffix) {
		if attribute = l.clean(attribute); attribute != "" && !slices.Contains(attributes, attribute) {
			attributes = append(attributes, attribute)
		}
	}
	return map[string]string{
		"namespace": l.clean(l.spec.Namespace), "tenant": l.clean(l.spec.Tenant), "environment": l.clean(l.spec.Environment),
		"stage": l.clean(l.spec.Stage), "name": l.Name(), "attributes": strings.Join(attributes, l.spec.Delimiter.Value),
	}
}

func (l Label) clean(value string) string {
	return inCase(l.unwanted.ReplaceAllString(value, ""), l.spec.LabelValueCase)
}

func inCase(text, letterCase string) string {
	switch letterCase {
	case "lower":
		return strings.ToLower(text)
	case "upper":
		return strings.ToUpper(text)
	case "title":
		return strings.Title(strings.ToLower(text)) //nolint:staticcheck // Terraform's title() is this function.
	}
	return text
}
