package ansible

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/kinds"
	"github.com/billet/billet/internal/sandbox"
)

// RunModule runs one task if Ansible started this process with args, and reports whether it did.
func RunModule(args []string, stdin io.Reader, stdout io.Writer) (status int, ran bool) {
	var input []byte
	var err error
	switch {
	case len(args) == 3 && slices.Equal(args[1:], []string{"ansible", "module"}):
		input, err = document.ReadAll(stdin)
	case len(args) == 2 && strings.HasPrefix(filepath.Base(args[0]), "AnsiballZ_"):
		// Ansible gives this prefix to a module that it ships, and names a file of arguments.
		input, err = os.ReadFile(args[1])
		// The file holds secrets, and Ansible would keep it for as long as the task runs, or for good if killed.
		_ = os.Remove(args[1])
	default:
		return 0, false
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	out := newResult()
	if err == nil {
		err = serve(ctx, input, out)
	}
	out.fail(err)
	if json.NewEncoder(stdout).Encode(out) != nil || err != nil {
		return 1, true
	}
	return 0, true
}

// serve runs the task in input, in this process's environment.
func serve(ctx context.Context, input []byte, out result) (err error) {
	task, err := readTask(kinds.All(), input)
	if err != nil {
		return err
	}
	// Not Access.Vars: proxies, certificates and credential helpers read the real environment.
	for name, value := range task.environment {
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("environment: cannot set %q: %w", name, err)
		}
	}
	dir := os.Getenv("BILLET_SANDBOX")
	if dir == "" {
		return task.run(ctx, engine.Access{}, out)
	}
	out["sandbox"] = dir
	out.warn("the sandbox in " + dir + " is on: no real service is reached")
	box, err := sandbox.Open(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Close()) }()
	return task.run(ctx, box.Access(), out)
}
