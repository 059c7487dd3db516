// Package testkit gives tests what they need from outside the Go toolchain, and skips them without it.
package testkit

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips the test for want of something outside the repository. In CI it fails the test.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("needs %s, which CI must provide", what)
	}
	t.Skipf("needs %s", what)
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" on PATH")
	}
	return path
}

// Root returns the path of a file in the repository.
func Root(t testing.TB, parts ...string) string {
	t.Helper()
	dir, err := os.Getwd()
	for err == nil && dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(append([]string{dir}, parts...)...)
		}
		dir = filepath.Dir(dir)
	}
	t.Fatal("the test is not running inside the repository")
	return ""
}

// Shared returns the path of a file in the folder of outside test data beside the repository.
func Shared(t testing.TB, parts ...string) string {
	t.Helper()
	name := filepath.Join(append([]string{"..", "shared"}, parts...)...)
	path := Root(t, name)
	if _, err := os.Stat(path); err != nil {
		Missing(t, name)
	}
	return path
}

// Build compiles one of the commands in cmd/ and returns the binary. The binary is kept in
// the ignored folder bin/test, where a second call finds it up to date and links nothing.
func Build(t testing.TB, command string) string {
	t.Helper()
	binary := Root(t, "bin", "test", command)
	locked(t, binary+".lock", func() {
		build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", binary, "./cmd/"+command)
		build.Dir = Root(t)
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("build %s: %v\n%s", command, err, output)
		}
	})
	return binary
}

// FreeAddress returns a loopback address on which nothing is listening.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}
