package cli

import (
	"cmp"
	"os"

	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/sandbox"
)

const (
	sandboxVariable = "BILLET_SANDBOX"
	defaultSandbox  = ".billet-sandbox"
)

// sandboxDir is empty unless the sandbox is on.
func (a *app) sandboxDir() string {
	if a.useSandbox {
		return cmp.Or(os.Getenv(sandboxVariable), defaultSandbox)
	}
	return os.Getenv(sandboxVariable)
}

func (a *app) announceSandbox() {
	if dir := a.sandboxDir(); dir != "" {
		a.report.Sandbox = true
		a.say("sandbox is on: using the stand-ins in " + dir + "; nothing real is read or changed")
	}
}

// Access says how this run reaches its services, and opens the sandbox if it is on.
func (a *app) Access() (access engine.Access, err error) {
	if dir := a.sandboxDir(); dir != "" {
		if a.sandbox == nil {
			if a.sandbox, err = sandbox.Open(dir); err != nil {
				return access, err
			}
		}
		access = a.sandbox.Access()
	}
	if a.debug {
		access.Debug = a.Err
	}
	return access, nil
}

func (a *app) engine() (*engine.Engine, error) {
	access, err := a.Access()
	if err != nil {
		return nil, err
	}
	return engine.New(access), nil
}
