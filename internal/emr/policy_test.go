package emr_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/testkit"
)

type statement struct {
	Sid       string
	Action    []string
	Resource  any
	Condition struct{ ArnLike map[string][]string }
}

func policy(t testing.TB) []statement {
	text := must(os.ReadFile(testkit.Root(t, "deploy", "iam", "policy.json")))
	require.LessOrEqual(t, len(strings.Join(strings.Fields(string(text)), "")), 6144, "IAM's limit for a managed policy")
	var document struct{ Statement []statement }
	require.NoError(t, json.Unmarshal(text, &document))
	return document.Statement
}

// callsInSource lists the calls that the kind can make, as IAM names them. All go through the fields of cloud.Session.
func callsInSource(t *testing.T) (actions []string) {
	services := map[string]string{"EC2": "ec2", "EMR": "elasticmapreduce", "IAM": "iam", "DNS": "route53", "SSM": "ssm"}
	call := regexp.MustCompile(`\.(EC2|EMR|IAM|DNS|SSM)\.(\w+)`)
	require.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			source := string(must(os.ReadFile(name)))
			require.NotContains(t, source, "Paginator(", "it would hide a call")
			for _, match := range call.FindAllStringSubmatch(source, -1) {
				actions = append(actions, services[match[1]]+":"+match[2])
			}
		}
		return err
	}))
	return slices.Compact(slices.Sorted(slices.Values(actions)))
}

func TestPolicyAllowsExactlyTheCallsThatAreMade(t *testing.T) {
	var allowed []string
	for _, s := range policy(t) {
		allowed = append(allowed, s.Action...)
		for _, action := range s.Action {
			_, operation, _ := strings.Cut(action, ":")
			assert.Equal(t, isRead(operation), strings.HasPrefix(s.Sid, "Read"), "%s in %s", action, s.Sid)
		}
	}
	// AWS checks these in the course of other calls.
	implied := []string{"iam:PassRole", "iam:CreateServiceLinkedRole", "ssm:AddTagsToResource"}
	require.ElementsMatch(t, append(callsInSource(t), implied...), allowed)
}

func TestPolicyFitsTheNamesThatAreUsed(t *testing.T) {
	statements := policy(t)
	fits := func(patterns any, arn string) bool {
		return slices.ContainsFunc(strings.Fields(strings.Trim(fmt.Sprint(patterns), "[]")), func(pattern string) bool {
			// In a policy, * also matches slashes.
			return must(path.Match(strings.ReplaceAll(pattern, "/", "|"), strings.ReplaceAll(arn, "/", "|")))
		})
	}
	arns := map[string]string{"RoleName": "arn:aws:iam::1:role/", "InstanceProfileName": "arn:aws:iam::1:instance-profile/", "PolicyArn": "", "/billet": "arn:aws:ssm:r:1:parameter/billet"}
	argument := regexp.MustCompile(`(RoleName|InstanceProfileName|PolicyArn|/billet)=?([^&"]+)`)
	inAccount(t, func(a *account) {
		etl := cluster("etl", "stage: prod", "enable_ssm_access: true")
		a.apply(etl)
		calls := a.calls
		a.destroy(etl)
		checked := 0
		for _, c := range append(calls, a.calls...) {
			for _, s := range statements {
				if !slices.Contains(s.Action, "iam:"+c.operation) && !slices.Contains(s.Action, "ssm:"+c.operation) {
					continue
				}
				for _, match := range argument.FindAllStringSubmatch(c.body, -1) {
					patterns := s.Resource
					if match[1] == "PolicyArn" {
						if patterns = s.Condition.ArnLike["iam:PolicyARN"]; s.Condition.ArnLike == nil {
							continue
						}
					}
					assert.True(a, fits(patterns, arns[match[1]]+match[2]), "%s on %s", c.operation, match[0])
					checked++
				}
			}
		}
		require.Greater(a, checked, 40)
	})
}
