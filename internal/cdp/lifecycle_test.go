package cdp_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/engine"
)

func edited(text string) string {
	return strings.NewReplacer("team: data", "team: science", "credential: analytics", "credential: other",
		"instanceCountByGroup: 2", "instanceCountByGroup: 3", "maxInstances: 10", "maxInstances: 20",
		"ip_addresses: [10.0.0.0/8]", "ip_addresses: [10.1.0.0/16]").Replace(text)
}

func TestOneFileThroughItsWholeLife(t *testing.T) {
	for cloud, create := range map[string]string{"aws": "createAWSEnvironment", "azure": "createAzureEnvironment", "gcp": "createGCPEnvironment"} {
		t.Run(cloud, func(t *testing.T) {
			text := example(t, cloud)
			inWorld(t, func(w *world) {
				require.NoError(w, w.apply(text))
				w.wrote(create, "createWorkspace", "createWorkspace")
				w.settled(text)
				require.Len(w, w.take(), 3, "one call for each resource")

				text = edited(text)
				require.NoError(w, w.apply(text))
				w.wrote("changeEnvironmentCredential", "updateTags", "upscaleFreeipa", "modifyWorkspaceLoadBalancer", "modifyClusterInstanceGroup")
				w.settled(text)

				for _, pause := range []struct {
					write string
					phase engine.Phase
				}{{"stopEnvironment", engine.Stopped}, {"startEnvironment", engine.Ready}} {
					run := engine.New(w.access()).PlanPause(w.Context(), w.targets(text)[:1], pause.phase == engine.Stopped)
					require.NoError(w, w.run(run))
					require.Equal(w, pause.phase, run.Items[0].State.Phase)
					w.wrote(pause.write)
					w.settled(text)
				}

				for _, target := range w.targets(text) {
					exported, _, err := engine.New(w.access()).Export(w.Context(), target.Kind, target.Name)
					require.NoError(w, err)
					require.Contains(w, exported.Manifest().JSON(), map[string]string{"env": `"cloud":"` + cloud, "ml": `"environment":`}[target.Kind.Module])
					w.settled(exported.Manifest().JSON())
				}

				require.NoError(w, w.destroy(text))
				w.wrote("deleteWorkspace", "deleteWorkspace", "deleteEnvironment")
				require.Empty(w, w.sim.Inventory())
				require.False(w, w.planDelete(text).Changes())
			})
		})
	}
}

func TestALostReplyIsNeverAWriteSentTwice(t *testing.T) {
	text := example(t, "aws")
	for _, lost := range []answer{{}, refusal(500, "UNKNOWN", "oops"), refusal(504, "", "")} {
		inWorld(t, func(w *world) {
			writes := []string{
				"createAWSEnvironment", "createWorkspace", "createWorkspace", "changeEnvironmentCredential", "updateTags", "upscaleFreeipa",
				"modifyWorkspaceLoadBalancer", "modifyClusterInstanceGroup", "deleteWorkspace", "deleteWorkspace", "deleteEnvironment",
			}
			for _, write := range writes {
				w.meddle[write] = func(serve func() answer) answer {
					serve()
					return lost
				}
			}
			require.NoError(w, w.apply(text))
			require.NoError(w, w.apply(edited(text)))
			require.NoError(w, w.destroy(text))
			w.wrote(writes...)
			require.Empty(w, w.sim.Inventory())
		})
	}
}

func TestAWriteThatNeverArrivedIsSentAgainAfterALook(t *testing.T) {
	inWorld(t, func(w *world) {
		w.answers("createAWSEnvironment", answer{}, refusal(429, "", ""))
		require.NoError(w, w.apply(environment(onAWS)))
		for i, c := range w.calls {
			if c.writes() {
				require.Equal(w, "listEnvironments", w.calls[i-1].name())
			}
		}
		w.wrote("createAWSEnvironment", "createAWSEnvironment", "createAWSEnvironment")

		w.alwaysAnswers("createWorkspace", refusal(503, "UNAVAILABLE", "down"))
		require.ErrorContains(w, w.apply(workspace()), "down (createWorkspace, HTTP 503")
	})
}

func TestThreeAppliesAtOnce(t *testing.T) {
	text := example(t, "aws")
	inWorld(t, func(w *world) {
		for _, text := range []string{text, edited(text)} {
			var group sync.WaitGroup
			runs := []*engine.Run{w.plan(text), w.plan(text), w.plan(text)}
			for _, run := range runs {
				group.Go(func() { _ = w.run(run) })
			}
			group.Wait()
			for _, run := range runs {
				require.NoError(w, run.Err())
			}
			require.Len(w, w.sim.Inventory(), 3)
			w.settled(text)
		}
	})
}

func TestAnotherRunsEnvironmentIsNotTakenForOurs(t *testing.T) {
	inWorld(t, func(w *world) {
		create := w.plan(environment(onAWS, "description: ours"))
		w.has(environment(onAWS, "description: theirs"))
		require.ErrorContains(w, w.run(create), "created meanwhile, with a different description")

		remove := w.planDelete(environment(onAWS))
		require.NoError(w, w.destroy(environment(onAWS)))
		w.has(environment(onAWS))
		require.NoError(w, w.run(remove))
		w.wrote()
		require.Len(w, w.sim.Inventory(), 1)
	})
}

func TestAnOperationUnderWayIsJoined(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, step := range []struct {
			write string
			do    func(string) error
			spec  []string
		}{
			{"createAWSEnvironment", w.apply, []string{onAWS}},
			{"stopEnvironment", w.apply, []string{"state: stopped"}},
			{"startEnvironment", w.apply, []string{"state: started"}},
			{"deleteEnvironment", w.destroy, []string{onAWS}},
		} {
			began := time.Now()
			require.NoError(w, step.do(environment(append(step.spec, "wait: false")...)))
			require.Zero(w, time.Since(began))
			require.NoError(w, step.do(environment(step.spec...)))
			require.GreaterOrEqual(w, time.Since(began), 2*time.Minute)
			w.wrote(step.write)
		}
	})
}

func TestWhatMustComeFirstIsWaitedForEvenWithoutWait(t *testing.T) {
	inWorld(t, func(w *world) {
		text := environment(onAWS, "wait: false") + workspace("wait: false")
		require.NoError(w, w.apply(text))
		w.wrote("createAWSEnvironment", "createWorkspace")
		require.NoError(w, w.destroy(text))
		time.Sleep(time.Hour)
		require.Empty(w, w.sim.Inventory())

		w.has(environment(onAWS, "state: stopped", "wait: false"))
		require.NoError(w, w.apply(environment("state: started", "datahub_start: false")))
		require.Equal(w, false, w.wrote("startEnvironment")[0].Body["withDatahubStart"])
	})
}

func TestStepsNeverSleep(t *testing.T) {
	inWorld(t, func(w *world) {
		w.has(environment(onAWS, "wait: false"))
		run := w.plan(workspace())
		w.answers("describeEnvironment", refusal(503, "", ""), answer{}, refusal(429, "", ""))
		for again := true; again; time.Sleep(run.Items[0].Resume) {
			began := time.Now()
			require.NoError(w, run.Apply(w.Context(), engine.ApplyOptions{Mode: engine.Yield}))
			require.Zero(w, time.Since(began))
			again = run.Items[0].Resume > 0
		}
		require.Equal(w, engine.Ready, run.Items[0].State.Phase)
		w.wrote("createWorkspace")
	})
}

func TestWaitingBacksOffToDelayAndEndsAtTimeout(t *testing.T) {
	inWorld(t, func(w *world) {
		var looks []time.Time
		w.edits("environment", func(description object) {
			looks, description["status"] = append(looks, time.Now()), "SOMETHING_NEW"
		})
		require.ErrorContains(w, w.apply(environment(onAWS, "delay: 30", "timeout: 600")), "timed out after 10m0s: SOMETHING_NEW")
		require.Less(w, looks[1].Sub(looks[0]), time.Second)
		require.InDelta(w, 30, looks[20].Sub(looks[19]).Seconds(), 3)
	})
}

func TestAWaitOutlivesAnOutage(t *testing.T) {
	inWorld(t, func(w *world) {
		create := w.plan(environment(onAWS))
		w.answers("describeEnvironment", answer{}, refusal(500, "UNKNOWN", ""), refusal(503, "", ""), refusal(429, "", ""))
		require.NoError(w, w.run(create))

		stop := w.plan(environment("state: stopped"))
		w.alwaysAnswers("describeEnvironment", refusal(500, "UNKNOWN", "for good"))
		began := time.Now()
		require.ErrorContains(w, w.run(stop), "for good")
		require.Less(w, time.Since(began), 5*time.Minute)
	})
}

func TestAStartThatWasNotPlannedIsNotSent(t *testing.T) {
	inWorld(t, func(w *world) {
		w.has(environment(onAWS, "state: stopped", "wait: false"))
		w.renames("environment", "STOP_DATAHUB_STARTED", "SOMETHING_NEW")
		require.ErrorContains(w, w.apply(environment("state: started")), "apply again to start it")
		w.wrote()
	})
}

func TestManyAbsentResourcesShareOneListing(t *testing.T) {
	inWorld(t, func(w *world) {
		text := ""
		for i := range 40 {
			text += resource("MLWorkspace", fmt.Sprint("lab", i), "environment: sample")
		}
		require.NoError(w, w.plan(text).Err())
		require.Len(w, w.take(), 41)
	})
}
