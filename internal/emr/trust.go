package emr

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

// oneOrMany reads a policy element that may be a value or a list of them.
type oneOrMany[T any] []T

func (list *oneOrMany[T]) UnmarshalJSON(text []byte) error {
	if text[0] != '[' {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]T)(list))
}

// statements splits a trust policy, which IAM returns URL-encoded.
func statements(policy string) []json.RawMessage {
	if decoded, err := url.QueryUnescape(policy); err == nil && !strings.HasPrefix(policy, "{") {
		policy = decoded
	}
	var document struct{ Statement oneOrMany[json.RawMessage] }
	_ = json.Unmarshal([]byte(policy), &document) // One that cannot be read trusts nobody.
	return document.Statement
}

// untrusted returns the services that a trust policy does not let assume the role.
func untrusted(policy string, services []string) (missing []string) {
	trusted := map[string]bool{}
	for _, text := range statements(policy) {
		var statement struct {
			Effect    string
			Principal struct{ Service oneOrMany[string] }
		}
		if json.Unmarshal(text, &statement) == nil && statement.Effect == "Allow" {
			for _, principal := range statement.Principal.Service {
				service, _, _ := strings.Cut(principal, ".")
				trusted[service] = true
			}
		}
	}
	for _, service := range services {
		if !trusted[service] {
			missing = append(missing, service)
		}
	}
	return missing
}

// trusting returns the policy, which may be empty, with one more statement that trusts the services.
func trusting(policy, partition string, services []string) string {
	var principals []string
	for _, service := range services {
		principal := service + ".amazonaws.com"
		if partition == "aws-cn" && service != "application-autoscaling" {
			principal += ".cn"
		}
		principals = append(principals, principal)
	}
	// Maps of text always encode.
	added, _ := json.Marshal(map[string]any{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": map[string]any{"Service": principals}})
	text, _ := json.Marshal(map[string]any{"Version": "2012-10-17", "Statement": append(statements(policy), added)})
	return string(text)
}
