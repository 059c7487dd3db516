package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// busyWait is how long to wait for another process's lock on the file.
const busyWait = 30 * time.Second

// OpenSQLite opens a database file, and makes it, for its owner alone, if there is none.
func OpenSQLite(path string) (*DB, error) {
	// SQLite gives a meaning of its own to some relative names, such as ":memory:".
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// Closing a file drops this process's locks on it, so one that exists is left to SQLite.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		file.Close()
	} else if !os.IsExist(err) {
		return nil, err
	}
	options := url.Values{
		"_txlock": {"immediate"},
		"_pragma": {
			fmt.Sprintf("busy_timeout(%d)", busyWait.Milliseconds()), "journal_mode(wal)", "synchronous(full)", "foreign_keys(on)", "temp_store(memory)",
			// The indexes of a large site outgrow the default cache of 2 MB, and a log of 4 MB.
			"cache_size(-16000)", "wal_autocheckpoint(4000)",
		},
	}
	pool, err := sql.Open("sqlite", "file:"+url.PathEscape(path)+"?"+options.Encode())
	if err != nil {
		return nil, err
	}
	if err := connect(pool); err != nil {
		pool.Close()
		return nil, fmt.Errorf("cannot open the database: %w", err)
	}
	return New(SQLite, pool), nil
}

// connect waits for another process that is making the same file, which SQLite does not do when it turns on WAL.
func connect(pool *sql.DB) error {
	_, err := backoff.Retry(context.Background(), func() (any, error) {
		err := pool.Ping()
		if failure, is := errors.AsType[*sqlite.Error](err); is && failure.Code() == codes.SQLITE_BUSY {
			return nil, err
		}
		return nil, backoff.Permanent(err)
	}, backoff.WithBackOff(backoff.NewConstantBackOff(20*time.Millisecond)), backoff.WithMaxElapsedTime(busyWait))
	return err
}

// OpenSandbox is OpenSQLite with the tables brought up to date. It is for the CLI, whose start
// a migration library would slow, and its files are not for billet-server.
func OpenSandbox(ctx context.Context, path string) (*DB, error) {
	db, err := OpenSQLite(path)
	if err != nil {
		return nil, err
	}
	err = db.Write(ctx, func(tx *Tx) error {
		folder, foreign := Migrations(SQLite)
		names, _ := fs.Glob(folder, "*.sql")
		names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(foreign, name) })
		for i := value[int](tx, "PRAGMA user_version"); i < len(names); i++ {
			script, _ := fs.ReadFile(folder, names[i])
			if _, err := tx.sql.ExecContext(ctx, fmt.Sprintf("%s\nPRAGMA user_version = %d", script, i+1)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}
