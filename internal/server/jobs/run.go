package jobs

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/billet/billet/internal/server/store"
)

// Run works on jobs until ctx ends, and then hands back those that it had to cut short.
func (q *Queue) Run(ctx context.Context, log *slog.Logger) {
	r := &runner{Queue: q, log: log.With("queue", q.name), running: map[string]*Job{}, ended: make(chan *Job, q.slots)}
	r.complain.Interval = term
	ticker := time.NewTicker(poll)
	defer ticker.Stop()
	for ctx.Err() == nil {
		if err := r.step(ctx); err != nil && ctx.Err() == nil {
			r.complain.Do(func() { r.log.Error("cannot take or renew jobs", "error", err) })
		}
		r.await(ctx, ticker.C)
	}
	r.handBack(context.WithoutCancel(ctx))
}

// Drain works on jobs until none is due. It renews nothing, so it is for work that takes no time.
// A job that another process takes over, as when two commands share a sandbox, is left to that one.
func (q *Queue) Drain(ctx context.Context) error {
	for {
		var taken []*Job
		err := q.db.Write(ctx, func(tx *store.Tx) error {
			taken = q.take(tx, q.slots)
			return nil
		})
		if err != nil || len(taken) == 0 {
			return err
		}
		var group errgroup.Group
		for _, job := range taken {
			group.Go(func() error {
				if err := q.work(ctx, job); !errors.Is(err, errLost) {
					return err
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
}

type runner struct {
	*Queue
	log      *slog.Logger
	complain rate.Sometimes
	running  map[string]*Job
	ended    chan *Job
	renewed  time.Time
	// sure ends when other servers may soon take this one's jobs; doubting is the timer that ends it.
	sure     context.Context
	doubting *time.Timer
}

// step renews the running jobs if that is due, and takes more.
func (r *runner) step(ctx context.Context) error {
	var taken []*Job
	renewed := r.renewed
	err := r.db.Write(ctx, func(tx *store.Tx) error {
		if time.Since(renewed) >= renewal {
			renewed = time.Now()
			r.renew(tx, term)
		}
		taken = r.take(tx, r.slots-len(r.running))
		return nil
	})
	if err != nil {
		return err
	}
	r.renewed = renewed
	r.reassure(ctx)
	for _, job := range taken {
		r.start(job)
	}
	return nil
}

func (r *runner) renew(tx *store.Tx, duration time.Duration) {
	for _, job := range r.running {
		if job.ours(tx) {
			r.postpone(tx, job.ID, duration)
		} else {
			job.cancel()
		}
	}
}

// reassure puts off the moment at which all work stops for want of a renewal.
func (r *runner) reassure(ctx context.Context) {
	if !r.db.Shared() {
		r.sure = ctx
		return
	}
	left := doubt - time.Since(r.renewed)
	if r.doubting != nil && r.doubting.Stop() {
		r.doubting.Reset(left)
		return
	}
	sure, stop := context.WithCancel(ctx)
	r.sure, r.doubting = sure, time.AfterFunc(left, stop)
}

func (r *runner) start(job *Job) {
	if earlier := r.running[job.ID]; earlier != nil {
		// Its term ran out. It is taken once more when this one does, after the earlier run has stopped.
		earlier.cancel()
		return
	}
	ctx, cancel := context.WithCancel(r.sure)
	job.cancel, r.running[job.ID] = cancel, job
	go func() {
		defer cancel()
		if err := r.work(ctx, job); err != nil && ctx.Err() == nil {
			r.log.Error("a job will be run again", "job", job.ID, "error", err)
		}
		r.ended <- job
	}()
}

// await returns when there may be something to renew or to take.
func (r *runner) await(ctx context.Context, tick <-chan time.Time) {
	full := len(r.running) == r.slots
	for {
		select {
		case job := <-r.ended:
			if ctx.Err() != nil {
				r.ended <- job // for handBack
				return
			}
			delete(r.running, job.ID)
			if full && len(r.ended) == 0 {
				return
			}
		case <-r.wake:
			return
		case <-tick:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (r *runner) handBack(ctx context.Context) {
	if len(r.running) == 0 {
		return
	}
	for range r.running {
		<-r.ended
	}
	err := r.db.Write(ctx, func(tx *store.Tx) error {
		r.renew(tx, 0)
		return nil
	})
	if err != nil {
		r.log.Warn("unfinished jobs will resume when their term ends", "error", err)
	}
}
