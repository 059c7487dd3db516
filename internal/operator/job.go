package operator

import (
	"context"
	"fmt"
	"time"

	"github.com/billet/billet/internal/engine"
)

const (
	// shortestPause spares rate limits the engine's first quick polls, which are for people at a terminal.
	shortestPause = time.Second
	// doubtAfter is the number of retries after which a create is no longer thought to have a lost reply.
	doubtAfter = 2
	// quickPasses is how many passes a job takes unless it has something slow to wait for.
	quickPasses = 5
)

// job is a plan being carried out. Between passes it holds no worker.
type job struct {
	run *engine.Run
	// stamp is the object as it was planned for.
	stamp string
	// removes is set if the job deletes the claimed resource.
	removes bool
	passes  int
}

// priority has quick jobs finish before new ones begin, so that few are in memory at once,
// and keeps the polls of slow ones from holding up new objects.
func (j *job) priority() int {
	switch {
	case j == nil:
		return normal
	case j.passes < quickPasses:
		return urgent
	}
	return background
}

func (p *pass) stamp() string {
	return fmt.Sprint(p.object.GetGeneration(), p.deleting(), p.object.GetAnnotations())
}

// hasJob reports whether a job is under way, and drops one that an edit has overtaken.
func (p *pass) hasJob() bool {
	if p.checking {
		return false
	}
	if job := p.memory.job; job != nil && job.stamp != p.stamp() {
		p.memory.job = nil
	}
	return p.memory.job != nil
}

func (p *pass) start(ctx context.Context, run *engine.Run, removes bool) (outcome, error) {
	if p.checking {
		return outcome{}, errWouldWrite
	}
	p.memory.job = &job{run: run, stamp: p.stamp(), removes: removes}
	return p.work(ctx)
}

// work runs each step that can run now. A job that fails is dropped, so the next pass plans afresh.
func (p *pass) work(ctx context.Context) (outcome, error) {
	job := p.memory.job
	job.passes++
	item := job.run.Items[0]
	_ = job.run.Apply(ctx, engine.ApplyOptions{Mode: engine.Yield}) // The item has the error.
	p.see(item.State)
	if item.Err == nil && item.Waiting != "" {
		return outcome{doing(item.Plan.Action), item.Waiting, max(item.Resume, shortestPause)}, nil
	}
	p.memory.job = nil
	switch {
	case item.Err != nil:
		p.afterFailure(item)
		return outcome{}, item.Err
	case job.removes && item.Plan.Observe != nil && item.State.Phase == engine.Working:
		return outcome{doing(engine.Delete), describe(item.State), busyPause}, nil
	case job.removes:
		return p.disown(ctx)
	case item.Plan.Observe == nil:
		return outcome{doing(item.Plan.Action), "reading the result", shortestPause}, nil
	}
	return p.settle(ctx, item.State)
}

func (p *pass) afterFailure(item *engine.Item) {
	switch {
	case item.State.Phase == engine.Failed:
		p.spendApproval() // Or a replacement that dies at launch would be replaced again.
	case item.State.Phase == engine.Absent && item.Plan.Action == engine.Create:
		p.status.Claim.Doubtful = p.retries.NumRequeues(p.key) >= doubtAfter
	}
}

func doing(action engine.Action) string {
	if action == engine.None {
		return "Waiting"
	}
	return map[engine.Action]string{engine.Create: "Creating", engine.Update: "Updating", engine.Replace: "Replacing", engine.Delete: "Deleting"}[action]
}
