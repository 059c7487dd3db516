package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/billet/billet/internal/server/database"
)

// writePrivate makes a file that only its owner can read, and that is whole or absent after a crash.
func writePrivate(path string, write func(io.Writer) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

// lockDatabase makes this process the only server of a SQLite file.
func lockDatabase(address database.Address) (unlock func(), err error) {
	if !address.IsFile() {
		return func() {}, nil
	}
	path := string(address)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	// A server that has just been killed may take a moment to let go.
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another billet-server is using %s; replicas need PostgreSQL", address)
	} else if err != nil {
		return nil, fmt.Errorf("cannot open the database: %w", err)
	}
	return func() { lock.Close() }, nil
}
