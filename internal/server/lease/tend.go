package lease

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/jobs"
	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/wire"
)

const (
	// glance is how often running work reports its step, and looks whether it is still wanted.
	glance = 500 * time.Millisecond
	// teardownPause is the wait before a teardown that failed is tried again.
	teardownPause = 10 * time.Second
)

// task is one call to the hardware, and what to record if it succeeds.
type task struct {
	do   func(ctx context.Context, progress func(string)) error
	done func(tx *store.Tx, now *store.Tenancy)
}

// tend is the job that brings a tenancy's hardware in line with its record, a task at a time.
func (m *Manager) tend(ctx context.Context, job *jobs.Job) error {
	for finished := false; !finished; {
		var t *store.Tenancy
		var members []store.Node
		err := m.consult(ctx, func(tx *store.Tx) { t, members = tx.Tenancy(job.Body), tx.Members(job.Body) })
		if err != nil {
			return err
		}
		if t == nil || t.Job != job.ID {
			return finish(ctx, job)
		}
		next := m.nextTask(t, members)
		failure := m.watch(ctx, job, t, next)
		err = job.Write(ctx, func(tx *store.Tx) error {
			if finished = m.record(tx, t, next, failure); finished {
				job.Finish(tx)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func finish(ctx context.Context, job *jobs.Job) error {
	return job.Write(ctx, func(tx *store.Tx) error {
		job.Finish(tx)
		return nil
	})
}

func (m *Manager) nextTask(t *store.Tenancy, members []store.Node) task {
	staying, leaving := part(members)
	switch {
	case t.Status == wire.Deleting:
		return task{
			do: func(ctx context.Context, progress func(string)) error {
				return m.Hardware.Teardown(ctx, m.forDriver(t, members), progress)
			},
			done: func(tx *store.Tx, now *store.Tenancy) { m.release(tx, now, members) },
		}
	case len(leaving) > 0:
		return task{
			do: func(ctx context.Context, progress func(string)) error {
				return m.Hardware.Shrink(ctx, m.forDriver(t, staying), convert(leaving, driverNode), progress)
			},
			done: func(tx *store.Tx, now *store.Tenancy) { m.release(tx, now, leaving) },
		}
	}
	var login driver.Login
	return task{
		do: func(ctx context.Context, progress func(string)) (err error) {
			login, err = m.Hardware.Build(ctx, m.forDriver(t, staying), progress)
			return err
		},
		done: func(_ *store.Tx, now *store.Tenancy) {
			now.Login = &wire.Login{User: t.User, Host: login.Host, Port: login.Port, HostKey: login.HostKey}
			now.Unbuilt = now.Unbuilt && now.Generation != t.Generation
		},
	}
}

// record stores the outcome of a task that began when the tenancy was t, and reports whether the job is over.
func (m *Manager) record(tx *store.Tx, t *store.Tenancy, ended task, failure error) (over bool) {
	now := tx.Tenancy(t.UID)
	if now == nil || now.Job != t.Job {
		return true
	}
	if failure == nil {
		ended.done(tx, now)
	}
	now.Step = ""
	switch {
	case now.Generation != t.Generation:
		// It was changed meanwhile, and a failure may be no more than the interruption.
	case now.Status == wire.Deleting && failure == nil:
		tx.DeleteTenancy(now)
		tx.Audit(itself, "tenancy.gone", now.Name, "")
		return true
	case now.Status == wire.Deleting:
		m.blame(tx, now, failure)
		now.Job = m.tending.Send(tx, now.UID, teardownPause)
	case failure != nil:
		m.blame(tx, now, failure)
		now.Status, now.Job = wire.Failed, ""
	case !now.Unbuilt:
		now.Status, now.Job = wire.Ready, ""
		tx.Audit(itself, "tenancy.ready", now.Name, "")
	}
	tx.SaveTenancy(now)
	return now.Job != t.Job
}

func (m *Manager) blame(tx *store.Tx, t *store.Tenancy, failure error) {
	// A driver may quote what it sent to a machine.
	reason := reasonFor(strings.ReplaceAll(failure.Error(), m.builtInToken(t.UID), "(token)"))
	if set(&t.Reason, &reason) {
		tx.Audit(itself, "tenancy.fail", t.Name, reason)
		m.Log.Error("work on a tenancy failed", "tenancy", t.Name, "reason", reason)
	}
}

// reasonFor makes what a machine said fit to store and show.
func reasonFor(text string) string {
	return fmt.Sprintf("%.*s", maxReason, diag.Printable(strings.ToValidUTF8(text, "?")))
}

// watch runs a task, shows its progress, and cuts it short if the tenancy is changed meanwhile.
func (m *Manager) watch(ctx context.Context, job *jobs.Job, t *store.Tenancy, running task) error {
	wanted, stop := context.WithCancel(ctx)
	defer stop()
	var step atomic.Value
	step.Store("")
	result := make(chan error, 1)
	go func() { result <- running.do(wanted, func(text string) { step.Store(reasonFor(text)) }) }()
	ticker := time.NewTicker(glance)
	defer ticker.Stop()
	for {
		select {
		case err := <-result:
			return err
		case <-ticker.C:
		}
		// Errors are left to the job queue, which ends ctx if the database stays away.
		now, err := store.Get(ctx, m.DB, func(tx *store.Tx) (*store.Tenancy, error) { return tx.Tenancy(t.UID), nil })
		switch text := step.Load().(string); {
		case err != nil:
		case now == nil || now.Generation != t.Generation || now.Job != t.Job:
			stop()
		case now.Step != text:
			_ = job.Write(ctx, func(tx *store.Tx) error {
				tx.SaveStep(t.UID, text)
				return nil
			})
		}
	}
}

func (m *Manager) forDriver(t *store.Tenancy, nodes []store.Node) driver.Tenancy {
	return driver.Tenancy{
		UID: t.UID, Name: t.Name, Network: t.Network, User: t.User, PubKey: t.PubKey, VMs: t.VMs,
		Nodes: convert(nodes, driverNode), Seed: derive(m.Key, "seed "+t.UID), Token: m.builtInToken(t.UID),
	}
}

func driverNode(n store.Node) driver.Node {
	return driver.Node{MAC: n.MAC, Shape: n.Shape, Index: n.Index}
}
