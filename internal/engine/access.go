package engine

import (
	"errors"
	"io"
	"net/http"
	"os"
)

// Access is how a run reaches its services. The zero value uses the process's environment and the network.
type Access struct {
	// Vars override environment variables.
	Vars map[string]string
	// Isolated hides the process's environment, files and roles, so that only Vars give credentials.
	// No value in Vars is then taken as a file name.
	Isolated bool
	// Transport, if set, carries every request in place of the network.
	Transport http.RoundTripper
	// Routine marks a periodic check, which gives way to real work at a rate limit.
	Routine bool
	// Debug, if set, gets a line for each request, without secrets. It must be safe for concurrent use.
	Debug io.Writer
}

// Getenv returns a variable as this run sees it.
func (a Access) Getenv(name string) string {
	if value, set := a.Vars[name]; set || a.Isolated {
		return value
	}
	return os.Getenv(name)
}

// ErrNotConfigured is wrapped by errors that mean no credentials or server were given at all.
// A listing of every kind passes over such a kind.
var ErrNotConfigured = errors.New("not configured")
