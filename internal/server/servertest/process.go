package servertest

import (
	"bytes"
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/testkit"
)

// AdminToken is the superadministrator's token in tests.
const AdminToken = "the-superadministrator-of-the-tests"

// Process is billet-server, running on simulated hardware.
type Process struct {
	Client
	Command *exec.Cmd
	// Kill is kill -9. The end of the test does it too.
	Kill func()
}

// built spares each start the second that it takes to find the binary up to date.
var built struct {
	sync.Mutex
	path string
}

// Binary returns the path of billet-server.
func Binary(t testing.TB) string {
	t.Helper()
	built.Lock()
	defer built.Unlock()
	if built.path == "" {
		built.path = testkit.Build(t, "billet-server")
	}
	return built.path
}

// Start returns once the server answers.
func Start(t testing.TB, site, db string, flags ...string) *Process {
	t.Helper()
	address := testkit.FreeAddress(t)
	command := exec.Command(Binary(t), append([]string{"--site", site, "--db", db, "--listen", address, "--driver", "sim"}, flags...)...)
	var log bytes.Buffer
	command.Dir, command.Env, command.Stderr = t.TempDir(), []string{"BILLET_ADMIN_TOKEN=" + AdminToken}, &log
	require.NoError(t, command.Start())
	exited := make(chan struct{})
	go func() {
		_ = command.Wait()
		close(exited)
	}()
	p := &Process{Client: NewClient("http://"+address, AdminToken), Command: command}
	p.Kill = sync.OnceFunc(func() {
		_ = command.Process.Kill()
		<-exited
		if t.Failed() {
			t.Logf("the server's log ends:\n%s", log.Bytes()[max(0, log.Len()-4000):])
		}
	})
	t.Cleanup(p.Kill)
	Until(t, "the server to start", func() bool {
		select {
		case <-exited:
			t.Fatal("the server has ended")
		default:
		}
		_, err := p.Get("/healthz")
		return err == nil
	})
	return p
}
