package label

import (
	"strings"

	v1 "github.com/billet/billet/api/v1"
)

// Guess returns labels that give id, starting from the defaults. It uses a part's generated tags where they fit.
func Guess(defaults v1.EMRLabel, id string, tags map[string]string) v1.EMRLabel {
	fromTags := defaults
	fromTags.Namespace, fromTags.Environment, fromTags.Stage = tags["Namespace"], tags["Environment"], tags["Stage"]
	fromTags.Name = id
	for _, prefix := range []string{fromTags.Namespace, fromTags.Environment, fromTags.Stage} {
		fromTags.Name = strings.TrimPrefix(fromTags.Name, prefix+"-")
	}
	// A security group's attributes end in its own suffix.
	for attributes := strings.Split(tags["Attributes"], "-"); len(attributes) > 0; attributes = attributes[:len(attributes)-1] {
		if name, found := strings.CutSuffix(fromTags.Name, "-"+strings.Join(attributes, "-")); found && attributes[0] != "" {
			fromTags.Name, fromTags.Attributes = name, attributes
			break
		}
	}
	plain := defaults
	plain.Name = id
	anyCase := plain
	anyCase.LabelValueCase = "none"
	for _, candidate := range []v1.EMRLabel{fromTags, plain, anyCase} {
		if names, _ := New(candidate); names.ID() == id {
			return candidate
		}
	}
	anyCase.RegexReplaceChars = "/^$/"
	return anyCase
}
