package controlplane

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/testkit"
)

// The contract has a table of every status of the open-source environment service.
func TestEveryEnvironmentStatusHasItsClass(t *testing.T) {
	contract, err := os.ReadFile(testkit.Shared(t, "cdp", "contract.md"))
	require.NoError(t, err)
	_, table, _ := strings.Cut(string(contract), "### Environment `status`")
	for row, class := range map[string]Class{
		"running": Running, "stopped": Stopped, "gone": Gone, "creating": Creating, "starting": Starting, "stopping": Stopping,
		"deleting": Deleting, "updating": Updating, "failed": Failed, "failed, without the suffix": Failed, "settled, needs a person": Attention,
	} {
		cell := regexp.MustCompile(`\n\| ` + row + ` \| (.*)`).FindStringSubmatch(table)[1]
		suffix := ""
		for _, word := range regexp.MustCompile(`[A-Z_]{4,}|;`).FindAllString(cell, -1) {
			switch word {
			case ";":
				suffix = ""
			case "X_DELETE_IN_PROGRESS", "_IN_PROGRESS":
				suffix = strings.TrimPrefix(word, "X")
			case "_FAILED":
			default:
				require.Equal(t, class, failureAsOne(EnvironmentClass(word+suffix)), word+suffix)
			}
		}
	}
}

func failureAsOne(class Class) Class {
	if class.Failure() {
		return Failed
	}
	return class
}

func TestWorkspaceStatuses(t *testing.T) {
	for class, statuses := range map[Class]string{
		Creating: "provision:started provision:finished installation:started", Running: "installation:finished modify:finished resume:finished upgrade:finished",
		Updating: "modify:started new:started", Deleting: "deprovision:started", Stopping: "suspend:started", Stopped: "suspend:finished",
		Broken: "provision:failed installation:failed deprovision:failed", Failed: "modify:failed new:failed", Unknown: "new:finished odd",
	} {
		for status := range strings.FieldsSeq(statuses) {
			require.Equal(t, class, WorkspaceClass(status), status)
		}
	}
}
