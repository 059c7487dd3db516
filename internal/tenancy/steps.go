package tenancy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/tenancy/client"
	"github.com/billet/billet/internal/tenancy/wire"
)

// outage is how long the server may be away, as for a restart, before a step fails.
const outage = 2 * time.Minute

// A job's steps run one after another, and each may be repeated: the server treats a second
// update, retry or delete as the first, and refuses a second create.

// patiently turns the faults that pass by themselves into waiting.
func (j *job) patiently(err error) error {
	if !client.IsPassing(err) {
		j.failing = time.Time{}
	} else if j.failing = cmp.Or(j.failing, time.Now()); time.Since(j.failing) < outage {
		return engine.NotYet("%v", err)
	}
	if failure, ok := errors.AsType[*wire.Failure](err); ok && failure.Shortages != nil &&
		!slices.ContainsFunc(failure.Shortages, func(s wire.Shortage) bool { return !s.Passing() }) {
		return engine.NotYet("%v", err)
	}
	return err
}

func (j *job) writing(write func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		j.fresh = false
		return j.patiently(write(ctx))
	}
}

// createTenant makes one call for all the tenancies of a new tenant.
func (j *job) createTenant(ctx context.Context) error {
	name := j.want.Tenant
	_, err, _ := j.creating.Do(name, func() (any, error) {
		if _, made := j.tenants.Load(name); !made {
			err := j.api.Do(ctx, client.To(wire.CreateTenant).With(wire.TenantFields{Name: name}))
			if err != nil && client.Status(err) != http.StatusConflict {
				return nil, err
			}
			j.tenants.Store(name, true)
		}
		return name, nil
	})
	return err
}

func (j *job) create(ctx context.Context) error {
	request := client.To(wire.CreateTenancy, j.want.Tenant).With(wire.Change{Spec: forServer(j.want)})
	request.Name = j.want.Name
	uid, refusal := client.Call[string](ctx, j.api, request)
	if refusal == nil {
		j.live = &wire.Tenancy{UID: uid}
	}
	if client.Status(refusal) != http.StatusConflict {
		return refusal
	}
	// Our own first attempt, or another run of the same spec, may have made it.
	live, err := j.get(ctx, j.want.Name)
	if err != nil || live == nil || live.Status == wire.Deleting {
		return cmp.Or(err, refusal)
	}
	if current, err := specOf(live); err != nil || diff(current, j.want) != nil {
		return cmp.Or(err, refusal)
	}
	j.live = live
	return nil
}

// refresh reads the tenancy again.
func (j *job) refresh(ctx context.Context, ident string) error {
	live, err := j.get(ctx, ident)
	if j.fresh = err == nil; j.fresh {
		j.live = live
	}
	return err
}

func (j *job) awaitReady(after *engine.Step) {
	j.Await("wait until ready", func(ctx context.Context) error {
		var err error
		if j.live != nil {
			err = j.patiently(j.refresh(ctx, j.live.UID))
		}
		switch {
		case err != nil:
			return err
		case j.live == nil || j.live.Status == wire.Deleting:
			return errors.New("it was deleted meanwhile")
		case j.live.Status == wire.Failed:
			return fmt.Errorf("it failed: %s", j.live.Reason)
		case j.live.Status != wire.Ready:
			return engine.NotYet("%s", cmp.Or(j.live.Step, j.live.Status))
		}
		return nil
	}, after)
}

func (j *job) awaitGone(after *engine.Step) *engine.Step {
	uid := j.live.UID
	return j.Await("wait until gone", func(ctx context.Context) error {
		if err := j.patiently(j.refresh(ctx, uid)); err != nil || j.live == nil {
			return err
		}
		return engine.NotYet("%s", cmp.Or(j.live.Reason, j.live.Step, j.live.Status))
	}, after)
}

func (j *job) observe(ctx context.Context) (state engine.State, err error) {
	if !j.fresh {
		err = j.refresh(ctx, j.want.Name)
	}
	return stateOf(j.live), err
}
