// Package database opens, migrates, backs up and restores the server's database. It is apart
// from package store so that the CLI links neither PostgreSQL's driver nor the migration library.
package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"github.com/billet/billet/internal/server/store"
)

// Address is a PostgreSQL URL, or else the path of a SQLite file.
type Address string

// connection also matches a mistyped URL and libpq's keywords, whose password must not become a file's name.
var connection = regexp.MustCompile(`://|^postgres(ql)?:|(^|\s)(host|dbname|user|password)\s*=`)

// IsFile reports whether the address is a path.
func (a Address) IsFile() bool { return !connection.MatchString(string(a)) }

// Name is the file's path or the PostgreSQL database's name, and so holds no password.
func (a Address) Name() (string, error) {
	if a.IsFile() {
		return string(a), nil
	}
	config, err := a.config()
	if err != nil {
		return "", err
	}
	return cmp.Or(config.Database, config.User), nil
}

func (a Address) config() (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(string(a))
	if err != nil || !strings.HasPrefix(string(a), "postgres") {
		// The parser's error may quote the password.
		return nil, errors.New("--db must be a path, or a URL such as postgres://user:password@host/database, " +
			"in which the password's special characters are percent-encoded and any certificate files exist")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 5*time.Second)
	return config, nil
}

// Connect opens a database as it is.
func Connect(address Address) (*store.DB, error) {
	if address.IsFile() {
		return store.OpenSQLite(string(address))
	}
	config, err := address.config()
	if err != nil {
		return nil, err
	}
	return store.New(store.Postgres, stdlib.OpenDB(*config)), nil
}

// Open opens a database and brings its tables up to date.
func Open(ctx context.Context, address Address) (*store.DB, error) {
	db, err := Connect(address)
	if err != nil {
		return nil, err
	}
	if _, err := migrate(ctx, db, math.MaxInt64); err != nil {
		db.Close()
		return nil, fmt.Errorf("cannot open the database: %w", err)
	}
	return db, nil
}

// migrate takes the tables up to a version at most, and returns the version that they then have.
func migrate(ctx context.Context, db *store.DB, most int64) (int64, error) {
	err := db.Read(ctx, func(tx *store.Tx) error {
		if tx.Foreign() {
			return errors.New("this file has tables that billet-server did not make")
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	folder, foreign := store.Migrations(db.Dialect)
	dialect, options := goose.DialectSQLite3, []goose.ProviderOption{goose.WithExcludeNames(foreign)}
	if db.Dialect == store.Postgres {
		locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
		if err != nil {
			return 0, err
		}
		dialect, options = goose.DialectPostgres, append(options, goose.WithSessionLocker(locker))
	}
	provider, err := goose.NewProvider(dialect, db.SQL, folder, options...)
	if err != nil {
		return 0, err
	}
	if _, err := provider.UpTo(ctx, most); err != nil {
		return 0, err
	}
	current, latest, err := provider.GetVersions(ctx)
	if err == nil && current > latest {
		err = fmt.Errorf("its tables are of version %d, from a later billet-server; this one knows them up to version %d", current, latest)
	}
	return current, err
}
