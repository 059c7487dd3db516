package tenancytest

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/cli"
	"github.com/billet/billet/internal/tenancy"
	"github.com/billet/billet/internal/tenancy/client"
	"github.com/billet/billet/internal/testkit"
)

// Shell runs billet in the repository's root, with no terminal, against a server on loopback.
type Shell struct {
	testing.TB
	*Server
}

// Shell sets the environment, with the superadministrator's token, so the test cannot be parallel.
func (s *Server) Shell() Shell {
	listener := httptest.NewServer(s)
	s.t.Cleanup(listener.Close)
	s.t.Chdir(testkit.Root(s.t))
	s.t.Setenv("BILLET_SANDBOX", "")
	s.t.Setenv(client.ServerVariable, listener.URL)
	s.t.Setenv(client.TokenVariable, Token)
	return Shell{s.t, s}
}

// Run requires an exit status of the words in command, followed by more.
func (s Shell) Run(status int, command string, more ...string) (stdout, stderr string) {
	s.Helper()
	var out, errOut strings.Builder
	streams := cli.Streams{In: strings.NewReader(""), Out: &out, Err: &errOut}
	require.Equal(s, status, cli.Main(s.Context(), append(strings.Fields(command), more...), streams, tenancy.Kinds()), "%s\n%s%s", command, &out, &errOut)
	return out.String(), errOut.String()
}

// Succeeds returns the standard output of a command, which must match a pattern.
func (s Shell) Succeeds(pattern, command string, more ...string) string {
	s.Helper()
	stdout, _ := s.Run(0, command, more...)
	require.Regexp(s, pattern, stdout, command)
	return stdout
}

// Fails requires that a command fail, and say why.
func (s Shell) Fails(reason, command string, more ...string) {
	s.Helper()
	stdout, stderr := s.Run(1, command, more...)
	require.Contains(s, stdout+stderr, reason, command)
}
