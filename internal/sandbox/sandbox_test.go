package sandbox_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/sandbox"
)

// writerVariable makes the test binary write to a sandbox until it is killed.
const writerVariable = "BILLET_TEST_SANDBOX_WRITER"

func TestMain(m *testing.M) {
	if dir := os.Getenv(writerVariable); dir != "" {
		box, err := sandbox.Open(dir)
		for version := 0; err == nil; {
			version, err = bump(box, "n")
			fmt.Println(version)
		}
		panic(err)
	}
	m.Run()
}

// bump writes an SSM parameter, and returns how often it has been written.
func bump(box *sandbox.Sandbox, name string) (int, error) {
	body := fmt.Sprintf(`{"Name": %q, "Value": "v", "Type": "String", "Overwrite": true}`, name)
	request, _ := http.NewRequest(http.MethodPost, box.Access().Getenv("AWS_ENDPOINT_URL"), strings.NewReader(body))
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=key/20270101/us-east-1/ssm/aws4_request")
	request.Header.Set("X-Amz-Target", "AmazonSSM.PutParameter")
	response, err := box.Access().Transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	var reply struct{ Version int }
	err = json.NewDecoder(response.Body).Decode(&reply)
	return reply.Version, err
}

func open(t *testing.T, dir string) *sandbox.Sandbox {
	box, err := sandbox.Open(dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, box.Close()) })
	return box
}

func mustBump(t *testing.T, box *sandbox.Sandbox, name string) int {
	version, err := bump(box, name)
	require.NoError(t, err)
	return version
}

func contents(t *testing.T, dir string) string {
	data, err := os.ReadFile(filepath.Join(dir, "aws.jsonl"))
	require.NoError(t, err)
	return string(data)
}

func TestUsersOfOneFolderLoseNoWrite(t *testing.T) {
	dir := t.TempDir()
	mustBump(t, open(t, dir), "early")
	var group sync.WaitGroup
	for range 3 {
		box := open(t, dir)
		for range 4 {
			group.Go(func() {
				for range 200 {
					_, err := bump(box, "n")
					assert.NoError(t, err)
				}
			})
		}
	}
	group.Wait()
	require.Equal(t, 2401, mustBump(t, open(t, dir), "n"))
	require.Equal(t, 2, mustBump(t, open(t, dir), "early"))
	require.Less(t, strings.Count(contents(t, dir), "\n"), 1100, "the file is compacted")
}

func TestARequestWritesOnlyWhatItChanged(t *testing.T) {
	dir := t.TempDir()
	box := open(t, dir)
	require.NoFileExists(t, filepath.Join(dir, "aws.jsonl"))
	mustBump(t, box, "first")
	before := contents(t, dir)
	mustBump(t, box, "second")
	added, appended := strings.CutPrefix(contents(t, dir), before)
	require.True(t, appended)
	require.NotContains(t, added, "first")
}

func TestAKilledProcessLosesNothingItWasTold(t *testing.T) {
	dir := t.TempDir()
	writer := exec.CommandContext(t.Context(), os.Args[0])
	writer.Env = append(os.Environ(), writerVariable+"="+dir)
	output, err := writer.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, writer.Start())
	told := 0
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if told++; told == 1500 {
			require.NoError(t, writer.Process.Kill())
		}
	}
	require.Error(t, writer.Wait())
	require.GreaterOrEqual(t, told, 1500)
	require.Contains(t, []int{told + 1, told + 2}, mustBump(t, open(t, dir), "n"))
}

func TestAWriteCutShortNeverHappened(t *testing.T) {
	dir := t.TempDir()
	mustBump(t, open(t, dir), "n")
	whole := len(contents(t, dir))
	mustBump(t, open(t, dir), "n")
	require.NoError(t, os.Truncate(filepath.Join(dir, "aws.jsonl"), int64(whole+20)))
	require.Equal(t, 2, mustBump(t, open(t, dir), "n"))
	require.Equal(t, 3, mustBump(t, open(t, dir), "n"))
}

func TestAnUnknownFileIsRefusedAndKept(t *testing.T) {
	dir := t.TempDir()
	const later = `{"billet-sandbox":2}` + "\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "aws.jsonl"), []byte(later), 0o600))
	box := open(t, dir)
	_, err := bump(box, "n")
	require.ErrorContains(t, err, "aws.jsonl: it is not in a format that this release knows")
	require.Equal(t, later, contents(t, dir))

	require.NoError(t, os.Remove(filepath.Join(dir, "aws.jsonl")))
	require.Equal(t, 1, mustBump(t, box, "n"))
}

func TestNothingLeavesTheSandbox(t *testing.T) {
	t.Setenv("AWS_PROFILE", "production")
	access := open(t, t.TempDir()).Access()
	require.Empty(t, access.Getenv("AWS_PROFILE"))
	_, err := (&http.Client{Transport: access.Transport}).Get("https://elsewhere.invalid") //nolint:bodyclose // There is no reply.
	require.ErrorContains(t, err, "elsewhere.invalid is outside the sandbox")
}
