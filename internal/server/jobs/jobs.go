// Package jobs runs work that must outlive the process, from a queue in the database.
//
// A server takes a job for a few seconds at a time and renews that while it works, so a job may
// run for hours and yet pass to another server soon after its own has died.
package jobs

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"time"

	"maragu.dev/goqite"

	"github.com/billet/billet/internal/server/store"
)

const (
	// term is how long a job is left to a server that has fallen silent.
	term = 10 * time.Second
	// renewal is how often a server says that it is still working.
	renewal = 2 * time.Second
	// doubt is how long it works on without having been able to say so. The rest of the term is
	// for its work to stop, and for clocks that differ.
	doubt = 7 * time.Second
	poll  = 500 * time.Millisecond
)

var errLost = errors.New("the job has passed to another server")

// Queue is the jobs of one kind.
type Queue struct {
	db       *store.DB
	name     string
	messages *goqite.Queue
	slots    int
	work     func(context.Context, *Job) error
	wake     chan struct{}
}

// New returns a queue of which each server works on at most slots jobs at once.
// A job is run again, after a while, until work has called Finish.
func New(db *store.DB, name string, slots int, work func(context.Context, *Job) error) *Queue {
	flavor := goqite.SQLFlavorSQLite
	if db.Dialect == store.Postgres {
		flavor = goqite.SQLFlavorPostgreSQL
	}
	messages := goqite.New(goqite.NewOpts{DB: db.SQL, Name: name, SQLFlavor: flavor, Timeout: term, MaxReceive: math.MaxInt32})
	return &Queue{db: db, name: name, messages: messages, slots: slots, work: work, wake: make(chan struct{}, 1)}
}

// Send adds a job, if the transaction commits, and returns its ID.
func (q *Queue) Send(tx *store.Tx, body string, delay time.Duration) string {
	var id goqite.ID
	tx.Lend(func(ctx context.Context, tx *sql.Tx) (err error) {
		id, err = q.messages.SendAndGetIDTx(ctx, tx, goqite.Message{Body: []byte(body), Delay: delay})
		return err
	})
	// The runner must wait for its turn to write, and by then this transaction has ended.
	select {
	case q.wake <- struct{}{}:
	default:
	}
	return string(id)
}

// Reclaim makes jobs that were begun due at once. It is for a server that knows itself to be the only one.
func (q *Queue) Reclaim(tx *store.Tx) {
	for _, id := range tx.TakenJobs(q.name) {
		q.postpone(tx, id, 0)
	}
}

func (q *Queue) postpone(tx *store.Tx, id string, delay time.Duration) {
	tx.Lend(func(ctx context.Context, tx *sql.Tx) error { return q.messages.ExtendTx(ctx, tx, goqite.ID(id), delay) })
}

// take returns at most count of the jobs that are due.
func (q *Queue) take(tx *store.Tx, count int) (taken []*Job) {
	for range count {
		var message *goqite.Message
		tx.Lend(func(ctx context.Context, tx *sql.Tx) (err error) {
			message, err = q.messages.ReceiveTx(ctx, tx)
			return err
		})
		if message == nil {
			break
		}
		id := string(message.ID)
		taken = append(taken, &Job{ID: id, Body: string(message.Body), queue: q, turn: tx.JobTurn(id)})
	}
	return taken
}

// Job is a job that this server has taken.
type Job struct {
	ID, Body string

	queue  *Queue
	turn   int
	cancel context.CancelFunc
}

func (j *Job) ours(tx *store.Tx) bool { return tx.JobTurn(j.ID) == j.turn }

// Write changes the database, unless the job has been taken again since.
func (j *Job) Write(ctx context.Context, work func(*store.Tx) error) error {
	return j.queue.db.Write(ctx, func(tx *store.Tx) error {
		if !j.ours(tx) {
			return errLost
		}
		return work(tx)
	})
}

// Finish removes the job, as part of a Write.
func (j *Job) Finish(tx *store.Tx) {
	tx.Lend(func(ctx context.Context, tx *sql.Tx) error {
		return j.queue.messages.DeleteTx(ctx, tx, goqite.ID(j.ID))
	})
}
