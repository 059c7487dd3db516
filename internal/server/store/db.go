// Package store keeps the tenancy server's records in SQLite or PostgreSQL.
//
// Writers take turns, across replicas too, so a transaction may read, decide and write without
// further locks. Those that are waiting when a turn comes share one commit.
package store

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"
)

// Dialect is a kind of database.
type Dialect string

// The dialects.
const (
	SQLite   Dialect = "sqlite"
	Postgres Dialect = "postgres"
)

const (
	maxReaders = 4
	// patience bounds the wait for each statement, so that a database that has gone silent
	// is an error, and a backup may still take as long as it needs.
	patience = 2 * time.Minute
	// takeTurn also has PostgreSQL drop a replica that freezes while it holds the turn.
	takeTurn = `SELECT set_config('idle_in_transaction_session_timeout', '10s', true), pg_advisory_xact_lock(x'62696c6c6574'::bigint)`
)

// DB is an open database.
type DB struct {
	Dialect Dialect
	SQL     *sql.DB

	statements sync.Map // by query, kept until the pool closes
	readers    chan struct{}
	turn       chan struct{}

	mutex   sync.Mutex
	waiting []*write
}

type write struct {
	work func(*Tx) error
	err  error
	done chan struct{}
}

// New wraps a pool of connections.
func New(dialect Dialect, pool *sql.DB) *DB {
	// The writer takes one connection, and preparing a statement takes one that is in no transaction.
	pool.SetMaxOpenConns(maxReaders + 2)
	pool.SetMaxIdleConns(maxReaders + 2)
	return &DB{Dialect: dialect, SQL: pool, readers: make(chan struct{}, maxReaders), turn: make(chan struct{}, 1)}
}

// Close closes the connections.
func (db *DB) Close() error { return db.SQL.Close() }

// Shared reports whether other servers may be using the database.
func (db *DB) Shared() bool { return db.Dialect == Postgres }

// Read runs work on one snapshot.
func (db *DB) Read(ctx context.Context, work func(*Tx) error) error {
	select {
	case db.readers <- struct{}{}:
		defer func() { <-db.readers }()
	case <-ctx.Done():
		return ctx.Err()
	}
	options := &sql.TxOptions{ReadOnly: true}
	if db.Dialect == Postgres {
		options.Isolation = sql.LevelRepeatableRead
	}
	return db.transact(options, work)
}

// Write runs work alone, and keeps all of its changes or, if it returns an error, none.
func (db *DB) Write(ctx context.Context, work func(*Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	mine := &write{work: work, done: make(chan struct{}), err: errors.New("the transaction was abandoned")}
	db.mutex.Lock()
	db.waiting = append(db.waiting, mine)
	db.mutex.Unlock()
	select {
	case <-mine.done:
	case db.turn <- struct{}{}:
		db.commitWaiting()
	}
	return mine.err
}

// commitWaiting runs all the writes that are waiting, and gives up the turn.
func (db *DB) commitWaiting() {
	db.mutex.Lock()
	batch := db.waiting
	db.waiting = nil
	db.mutex.Unlock()
	defer func() {
		for _, w := range batch {
			close(w.done)
		}
		<-db.turn
	}()
	if len(batch) == 0 {
		return
	}
	results := make([]error, len(batch))
	// The level is explicit because each statement must see what the previous turn committed.
	var options sql.TxOptions
	if db.Dialect == Postgres {
		options.Isolation = sql.LevelReadCommitted
	}
	err := db.transact(&options, func(tx *Tx) error {
		if db.Dialect == Postgres {
			tx.exec(takeTurn)
		}
		if len(batch) == 1 {
			return batch[0].work(tx)
		}
		for i, w := range batch {
			results[i] = tx.apart(w.work)
		}
		return nil
	})
	for i, w := range batch {
		if w.err = results[i]; err != nil {
			w.err = err
		}
	}
}

// transact does not follow a caller's context, since a commit may be on behalf of many.
func (db *DB) transact(options *sql.TxOptions, work func(*Tx) error) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	silence := time.AfterFunc(patience, cancel)
	defer silence.Stop()
	if !db.Shared() {
		// A file does not go silent, and its driver pays for a context that can end at every row.
		ctx = context.Background()
	}
	begun, err := db.SQL.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer func() { _ = begun.Rollback() }()
	tx := &Tx{db: db, sql: begun, ctx: ctx, silence: silence, statements: map[string]*sql.Stmt{}}
	if err := tx.run(work); err != nil {
		return err
	}
	return begun.Commit()
}

// Get returns what work makes of one snapshot.
func Get[T any](ctx context.Context, db *DB, work func(*Tx) (T, error)) (result T, err error) {
	err = db.Read(ctx, func(tx *Tx) (err error) {
		result, err = work(tx)
		return err
	})
	return result, err
}
