// Package servertest starts tenancy servers and their databases for tests and benchmarks.
package servertest

import (
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/testkit"
)

// nobody runs PostgreSQL for tests that run as root, which it refuses to be.
const nobody = 65534

// Postgres is a PostgreSQL server on loopback.
type Postgres struct {
	dir, bin, address string
	settings          []string
	user              *syscall.Credential
	process           *exec.Cmd
	databases         atomic.Int32
}

// StartPostgres starts a server with settings such as "fsync=off". It outlives the test, until Close.
func StartPostgres(t testing.TB, settings ...string) *Postgres {
	t.Helper()
	p := &Postgres{bin: postgresPrograms(t), address: testkit.FreeAddress(t), settings: settings}
	var err error
	p.dir, err = os.MkdirTemp("", "billet-postgres")
	require.NoError(t, err)
	if os.Geteuid() == 0 {
		p.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		require.NoError(t, os.Chown(p.dir, nobody, nobody))
	}
	output, err := p.command("initdb", "--no-sync", "--auth=trust", "--username=billet", "--encoding=UTF8", "--no-locale", "data").CombinedOutput()
	if err != nil {
		os.RemoveAll(p.dir)
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	p.Start(t)
	return p
}

// postgresPrograms returns the folder of Debian's, which are not on PATH, or else of those that are.
func postgresPrograms(t testing.TB) string {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	initdb, err := filepath.EvalSymlinks(testkit.Program(t, "initdb"))
	require.NoError(t, err)
	return filepath.Dir(initdb)
}

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(p.bin, program), args...)
	command.Dir, command.Env, command.SysProcAttr = p.dir, []string{"TZ=GMT"}, &syscall.SysProcAttr{Credential: p.user}
	return command
}

// Start starts a server that Crash has stopped.
func (p *Postgres) Start(t testing.TB) {
	t.Helper()
	_, port, _ := net.SplitHostPort(p.address)
	args := []string{"-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""}
	for _, setting := range p.settings {
		args = append(args, "-c", setting)
	}
	p.process = p.command("postgres", args...)
	require.NoError(t, p.process.Start())
	require.Eventually(t, func() bool { return Exec(p.url("postgres"), "SELECT 1") == nil }, time.Minute, 50*time.Millisecond)
}

// Crash stops the server at once, so that it must recover from its log.
func (p *Postgres) Crash() {
	_ = p.process.Process.Signal(syscall.SIGQUIT)
	_ = p.process.Wait()
}

// Close stops the server and removes its files.
func (p *Postgres) Close() {
	p.Crash()
	os.RemoveAll(p.dir)
}

func (p *Postgres) url(database string) string {
	return "postgres://billet@" + p.address + "/" + database + "?sslmode=disable"
}

// NewDatabase returns the URL of an empty database.
func (p *Postgres) NewDatabase(t testing.TB) string {
	t.Helper()
	name := fmt.Sprint("test", p.databases.Add(1))
	require.NoError(t, Exec(p.url("postgres"), "CREATE DATABASE "+name))
	return p.url(name)
}

// Exec runs statements in the PostgreSQL database at url.
func Exec(url, statements string) error {
	db, err := sql.Open("pgx", url)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(statements)
	return err
}
