package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/billet/billet/internal/tenancy/wire"
)

// Tx is a transaction. After its first error its methods do nothing and return nothing, and that
// error becomes the transaction's result, whatever the caller concluded from the missing rows.
type Tx struct {
	db         *DB
	sql        *sql.Tx
	ctx        context.Context
	silence    *time.Timer
	statements map[string]*sql.Stmt
	err        error
}

// Lend lets a library take part in the transaction.
func (tx *Tx) Lend(use func(context.Context, *sql.Tx) error) {
	if tx.err == nil {
		tx.err = use(tx.ctx, tx.sql)
	}
}

func (tx *Tx) run(work func(*Tx) error) error {
	if err := work(tx); tx.err == nil {
		return err
	}
	return tx.err
}

// apart runs work so that its failure undoes its own changes only.
func (tx *Tx) apart(work func(*Tx) error) error {
	if tx.exec("SAVEPOINT apart"); tx.err != nil {
		return tx.err
	}
	err := tx.run(work)
	if err != nil {
		tx.err = nil
		if tx.exec("ROLLBACK TO SAVEPOINT apart"); tx.err != nil {
			tx.err = fmt.Errorf("%v, then %w", err, tx.err) //nolint:errorlint // err is no answer to the others in the commit
		}
	}
	tx.exec("RELEASE SAVEPOINT apart")
	return err
}

// prepare returns nil after an error. It puts args in the forms that the tables hold.
func (tx *Tx) prepare(query string, args []any) *sql.Stmt {
	for i := 0; i < len(args) && tx.err == nil; i++ {
		args[i], tx.err = stored(args[i])
	}
	if tx.err != nil {
		return nil
	}
	tx.silence.Reset(patience)
	if tx.statements[query] == nil {
		shared, known := tx.db.statements.Load(query)
		if !known {
			if shared, tx.err = tx.db.SQL.PrepareContext(tx.ctx, query); tx.err != nil {
				return nil
			}
			tx.db.statements.Store(query, shared)
		}
		tx.statements[query] = tx.sql.StmtContext(tx.ctx, shared.(*sql.Stmt))
	}
	return tx.statements[query]
}

func (tx *Tx) exec(query string, args ...any) {
	if statement := tx.prepare(query, args); statement != nil { //nolint:sqlclosecheck // ends with the transaction
		_, tx.err = statement.ExecContext(tx.ctx, args...)
	}
}

// each calls visit for every row of a query.
func (tx *Tx) each(visit func(*sql.Rows) error, query string, args ...any) {
	statement := tx.prepare(query, args) //nolint:sqlclosecheck // ends with the transaction
	if statement == nil {
		return
	}
	rows, err := statement.QueryContext(tx.ctx, args...)
	if tx.err = err; err != nil {
		return
	}
	defer rows.Close()
	for tx.err == nil && rows.Next() {
		tx.err = visit(rows)
	}
	if tx.err == nil {
		tx.err = rows.Err()
	}
}

// all returns the rows of a query, each read into the places that fields names. It is never nil.
func all[T any](tx *Tx, fields func(*T) []any, query string, args ...any) []T {
	found := []T{}
	tx.each(func(rows *sql.Rows) error {
		found = append(found, *new(T))
		return rows.Scan(fields(&found[len(found)-1])...)
	}, query, args...)
	return found
}

// first returns the first of rows, or nil.
func first[T any](rows []T) *T {
	if len(rows) == 0 {
		return nil
	}
	return &rows[0]
}

// column returns the only column of a query.
func column[T any](tx *Tx, query string, args ...any) []T {
	return all(tx, func(v *T) []any { return []any{v} }, query, args...)
}

// value returns the only value of a query, or zero if there is no row.
func value[T any](tx *Tx, query string, args ...any) (v T) {
	tx.each(func(rows *sql.Rows) error { return rows.Scan(&v) }, query, args...)
	return v
}

func stored(arg any) (any, error) {
	switch v := arg.(type) {
	case string:
		if !utf8.ValidString(v) || strings.ContainsRune(v, 0) {
			return nil, wire.Refuse(http.StatusUnprocessableEntity, "%.80q is not UTF-8 text", v)
		}
	case bool:
		if v {
			return 1, nil
		}
		return 0, nil
	case time.Time:
		return v.UnixMilli(), nil
	case asJSON:
		text, err := json.Marshal(v.value)
		return string(text), err
	}
	return arg, nil
}

// asJSON is a value that a column holds as JSON text. To be read into, it must be a pointer.
type asJSON struct{ value any }

func (j asJSON) Scan(column any) error { return json.Unmarshal(fmt.Append(nil, column), j.value) }

// asTime reads a column of milliseconds.
type asTime struct{ time *time.Time }

func (t asTime) Scan(column any) error {
	var milliseconds sql.NullInt64
	err := milliseconds.Scan(column)
	*t.time = time.UnixMilli(milliseconds.Int64).UTC()
	return err
}
