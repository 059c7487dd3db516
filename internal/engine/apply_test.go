package engine_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/engine/enginetest"
)

func targets(t *testing.T, kinds engine.Kinds, specs ...string) []*engine.Target {
	var all []*engine.Target
	for _, spec := range specs {
		documents, faults := document.Parse("spec", []byte(spec))
		require.Empty(t, faults)
		target, faults := kinds[0].Decode(engine.Meta{Name: documents[0].TextOf("name")}, documents[0], engine.DecodeOptions{})
		require.Empty(t, faults)
		all = append(all, target)
	}
	return all
}

// runOf wraps hand-made steps in a run.
func runOf(t *testing.T, plan *engine.Plan) *engine.Run {
	_, kinds := enginetest.New()
	return &engine.Run{Items: []*engine.Item{{Target: targets(t, kinds, "{name: w, size: 1}")[0], Plan: plan}}}
}

func TestCreatesInOrderAndDeletesInReverse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		widgets, kinds := enginetest.New()
		all := targets(t, kinds, "{name: leaf, size: 1, parent: stem}", "{name: root, size: 1, polls: 9}", "{name: stem, size: 1, parent: root}")
		require.NoError(t, engine.New(engine.Access{}).Plan(t.Context(), all, engine.Consent{}).Apply(t.Context(), engine.ApplyOptions{}))
		require.NoError(t, engine.New(engine.Access{}).PlanDelete(t.Context(), all).Apply(t.Context(), engine.ApplyOptions{}))
		require.Equal(t, []string{"create a/root", "create a/stem", "create a/leaf", "delete a/leaf", "delete a/stem", "delete a/root"}, widgets.Writes())
	})
}

func TestFailureStopsOnlyDependents(t *testing.T) {
	for _, fault := range []string{"read", "write"} {
		widgets, kinds := enginetest.New()
		all := targets(t, kinds, "{name: bad, size: 1, fault: "+fault+"}", "{name: child, size: 1, parent: bad}", "{name: other, size: 1}")
		run := engine.New(engine.Access{}).Plan(t.Context(), all, engine.Consent{})
		require.Error(t, run.Apply(t.Context(), engine.ApplyOptions{}))
		require.EqualError(t, run.Items[1].Err, "not started, because Widget/bad failed")
		require.Equal(t, []string{"create a/other"}, widgets.Writes())
	}
}

func TestRefusalStopsTheWholeRun(t *testing.T) {
	widgets, kinds := enginetest.New()
	all := targets(t, kinds, "{name: fine, size: 1}", "{name: taken, size: 1, fault: foreign}")
	err := engine.New(engine.Access{}).Plan(t.Context(), all, engine.Consent{}).Apply(t.Context(), engine.ApplyOptions{})
	blocked, _ := errors.AsType[*engine.BlockedError](err)
	require.Equal(t, &engine.BlockedError{Need: engine.NeedsPerson, Reason: "it is someone else's"}, blocked)
	require.Empty(t, widgets.Writes())
}

func TestIndependentStepsOverlapAndAFailureSkipsWhatFollows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := func(context.Context) error { time.Sleep(time.Minute); return nil }
		plan, joined := &engine.Plan{}, false
		plan.Add("join", func(context.Context) error { joined = true; return nil }, plan.Add("one", slow), plan.Add("two", slow), nil)
		broken := plan.Add("break", func(context.Context) error { return errors.New("no") })
		plan.Add("never", func(context.Context) error { return errors.New("ran after a failure") }, broken)
		began := time.Now()
		require.EqualError(t, runOf(t, plan).Apply(t.Context(), engine.ApplyOptions{}), "Widget/w: break: no")
		require.True(t, joined)
		require.Equal(t, time.Minute, time.Since(began))
	})
}

func TestWaitingBacksOffAndEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var looks []time.Time
		plan := &engine.Plan{Poll: 10 * time.Second, Timeout: 5 * time.Minute}
		plan.Await("wait", func(context.Context) error { looks = append(looks, time.Now()); return engine.NotYet("STARTING") })
		plan.Add("retry", func(context.Context) error { return engine.NotYet("no profile") }).Patience = time.Minute
		err := runOf(t, plan).Apply(t.Context(), engine.ApplyOptions{})
		require.ErrorContains(t, err, "wait: timed out after 5m0s: STARTING")
		require.ErrorContains(t, err, "retry: gave up after 1m0s: no profile")
		require.Less(t, looks[1].Sub(looks[0]), time.Second)
		require.InDelta(t, 10, looks[21].Sub(looks[20]).Seconds(), 1.01)
	})
}

func TestNoWaitRetriesWritesButLeavesWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plan, attempts := &engine.Plan{}, 0
		launch := plan.Add("launch", func(context.Context) error {
			if attempts++; attempts < 3 {
				return engine.NotYet("no profile")
			}
			return nil
		})
		started := plan.Await("start", func(context.Context) error { return engine.NotYet("STARTING") }, launch)
		plan.Add("publish", func(context.Context) error { return errors.New("too early") }, started)
		run := runOf(t, plan)
		require.NoError(t, run.Apply(t.Context(), engine.ApplyOptions{Mode: engine.NoWait}))
		require.Equal(t, 3, attempts)
		require.Equal(t, "start (STARTING)", run.Items[0].Waiting)
	})
}

func TestYieldResumesWithoutRepeatingAWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		widgets, kinds := enginetest.New()
		run := engine.New(engine.Access{}).Plan(t.Context(), targets(t, kinds, "{name: w, size: 1, polls: 3}"), engine.Consent{})
		began := time.Now()
		for _, unfinished := range []bool{true, true, true, false} {
			require.NoError(t, run.Apply(t.Context(), engine.ApplyOptions{Mode: engine.Yield}))
			require.Equal(t, unfinished, run.Items[0].Resume > 0)
		}
		require.Zero(t, time.Since(began))
		require.Equal(t, engine.Ready, run.Items[0].State.Phase)
		require.Equal(t, []string{"create a/w"}, widgets.Writes())
	})
}

func TestSecretsAreScrubbedFromErrorsEvenWhenQuoted(t *testing.T) {
	for _, password := range []string{"hunter2", `'hun"ter2\'`} {
		_, kinds := enginetest.New()
		all := targets(t, kinds, "{name: w, size: 1, fault: write, password: "+password+"}")
		err := engine.New(engine.Access{}).Plan(t.Context(), all, engine.Consent{}).Apply(t.Context(), engine.ApplyOptions{})
		require.EqualError(t, err, `Widget/w: create: rejected "(secret)"`)
	}
}
