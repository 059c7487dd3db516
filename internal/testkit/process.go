package testkit

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// Serve starts a server, returns once it accepts connections at address, and ends it with the test.
// Its output is shown if the test fails.
func Serve(t testing.TB, server *exec.Cmd, address string) {
	t.Helper()
	var output bytes.Buffer
	server.Stdout, server.Stderr, server.WaitDelay = &output, &output, time.Second
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = server.Wait()
		close(exited)
	}()
	t.Cleanup(func() {
		_ = server.Process.Kill()
		<-exited
		if t.Failed() {
			t.Logf("last output of %s:\n%s", filepath.Base(server.Path), output.Bytes()[max(0, output.Len()-4000):])
		}
	})
	deadline := time.After(2 * time.Minute)
	for {
		if connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", address); err == nil {
			connection.Close()
			return
		}
		select {
		case <-exited:
			t.Fatalf("%s ended before it listened", server.Path)
		case <-deadline:
			t.Fatalf("%s did not listen on %s", server.Path, address)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// locked runs work while no other test process holds the same lock file.
func locked(t testing.TB, path string, work func()) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		t.Fatal(err)
	}
	lock := flock.New(path)
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	work()
}
