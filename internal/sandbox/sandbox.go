// Package sandbox stands in for every service that billet calls.
package sandbox

import (
	"errors"

	"github.com/billet/billet/internal/engine"
)

// Sandbox is the stand-ins, kept in one folder.
type Sandbox struct{}

// Open uses the sandbox in dir, and makes it if need be.
func Open(dir string) (*Sandbox, error) { return nil, errors.New("the sandbox has no stand-ins yet") }

// Access reaches the stand-ins, and nothing else.
func (s *Sandbox) Access() engine.Access { return engine.Access{Isolated: true} }

// Close saves and releases the folder.
func (s *Sandbox) Close() error { return nil }
