package cdp_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/engine"
)

// Each of these has been reported against, or fixed in, another CDP client. The reports
// about certificates and CDP_ENDPOINT_URL are in TestPrivateEndpoint.
func TestKnownReports(t *testing.T) {
	for name, test := range map[string]func(*world){
		"a second run with only multiAz changes nothing": func(w *world) {
			w.has(environment(onAWS, "freeipa: {multiAz: true}"))
			w.settled(environment(onAWS, "freeipa: {multiAz: true}"))
		},
		"a create answered with 500 fails with one line, and is sent once": func(w *world) {
			w.alwaysAnswers("createAWSEnvironment", refusal(500, "UNKNOWN", "It\nbroke &quot;badly&quot;"))
			require.EqualError(w, w.apply(environment(onAWS)),
				`CDPEnvironment/sample: create the environment: It broke "badly" (createAWSEnvironment, HTTP 500 UNKNOWN, request id-1)`)
			w.wrote("createAWSEnvironment")
		},
		"cascade is sent apart from force": func(w *world) {
			w.has(environment(onAWS), workspace())
			run := w.planDelete(environment(onAWS, "cascade: true"))
			require.Contains(w, asJSON(run.Items[0].Plan.Losses), "workspace lab, with every project")
			require.NoError(w, w.run(run))
			require.JSONEq(w, `{"environmentName":"sample","cascading":true,"forced":false}`, asJSON(w.wrote("deleteEnvironment")[0].Body))
			require.Empty(w, w.sim.Inventory())
		},
		"no other program is needed": func(w *world) {
			w.Setenv("PATH", "")
			w.has(environment(onAWS))
		},
		"a hybrid create ends in TRUST_SETUP_REQUIRED": func(w *world) {
			w.renames("environment", "AVAILABLE", "TRUST_SETUP_REQUIRED")
			w.has(environment(onAWS))
			w.settled(environment(onAWS, "state: started"))
		},
		"a delete passes through a new status": func(w *world) {
			w.has(environment(onAWS))
			w.renames("environment", "FREEIPA_DELETE_IN_PROGRESS", "SOMETHING_NEW")
			require.NoError(w, w.destroy(environment(onAWS)))
			require.Empty(w, w.sim.Inventory())
		},
		"the FreeIPA count reaches every cloud's request": func(w *world) {
			for i, cloud := range []string{onAWS, onAzure, onGCP} {
				require.NoError(w, w.apply(resource("CDPEnvironment", "cloud-"+"abc"[i:], cloud, "freeipa: {instanceCountByGroup: 3}")))
				writes, _ := writesOf(w.take())
				require.Equal(w, object{"instanceCountByGroup": 3.0}, writes[0].Body["freeIpa"])
			}
		},
		"an AWS key can be given as text": func(w *world) {
			require.NoError(w, w.apply(environment(strings.Replace(onAWS, "public_key_id", "public_key_text", 1))))
			require.Equal(w, object{"publicKey": "key"}, w.wrote("createAWSEnvironment")[0].Body["authentication"])
		},
		"a failed deletion ends the wait, unless it is forced": func(w *world) {
			w.has(environment(onAWS), workspace())
			w.renames("workspace", "deprovision:started", "deprovision:failed")
			began := time.Now()
			require.ErrorContains(w, w.destroy(workspace()), "it is deprovision:failed: the reason")
			require.Zero(w, time.Since(began))
			require.NoError(w, w.destroy(workspace("force: true")))
			require.Len(w, w.sim.Inventory(), 1)
		},
		"the old status just after an update is not completion": func(w *world) {
			w.has(environment(onAWS))
			began := time.Now()
			w.edits("environment", func(description object) {
				if time.Since(began) < 10*time.Second {
					description["status"], description["network"].(object)["endpointAccessGatewayScheme"] = "AVAILABLE", "PRIVATE"
				}
			})
			require.NoError(w, w.apply(environment(onAWS, "endpoint_access_scheme: PUBLIC")))
			require.GreaterOrEqual(w, time.Since(began), 2*time.Minute)
			w.wrote("setEndpointAccessGateway")
		},
		"a forced delete that is refused does not cascade": func(w *world) {
			w.has(environment(onAWS), workspace())
			require.ErrorContains(w, w.destroy(environment(onAWS, "force: true")), "still has 1 ML workspace")
			require.Equal(w, false, w.wrote("deleteEnvironment")[0].Body["cascading"])
			require.Len(w, w.sim.Inventory(), 2)
		},
	} {
		t.Run(name, func(t *testing.T) { inWorld(t, test) })
	}
}

func TestAFailedReadIsNeverAbsent(t *testing.T) {
	for _, failure := range []answer{refusal(500, "UNKNOWN", ""), refusal(500, "NOT_FOUND", ""), refusal(400, "INVALID_ARGUMENT", ""), refusal(404, "", ""), {200, object{}}, {}} {
		inWorld(t, func(w *world) {
			w.has(environment(onAWS), workspace())
			w.alwaysAnswers("describeEnvironment", failure)
			w.alwaysAnswers("describeWorkspace", failure)
			text := environment(onAWS) + workspace()
			for _, item := range append(w.plan(text).Items, w.planDelete(text).Items...) {
				require.Error(w, item.Err, failure)
			}
		})
	}
}

func TestTheListingDecidesWhatIsAbsent(t *testing.T) {
	inWorld(t, func(w *world) {
		w.has(environment(onAWS, "wait: false"))
		missing := refusal(404, "NOT_FOUND", "")
		w.answers("describeEnvironment", missing, missing, missing)
		require.NoError(w, w.apply(environment(onAWS)))
		w.wrote()

		w.answers("describeWorkspace", refusal(500, "UNKNOWN", ""))
		require.Equal(w, engine.Create, w.plan(workspace()).Items[0].Plan.Action)

		w.alwaysAnswers("describeEnvironment", missing)
		require.NoError(w, w.destroy(environment(onAWS)))
		w.wrote("deleteEnvironment")
		require.Empty(w, w.sim.Inventory())
	})
}

func TestFailedStatuses(t *testing.T) {
	inWorld(t, func(w *world) {
		w.renames("environment", "NETWORK_CREATION_IN_PROGRESS", "CREATE_FAILED")
		began := time.Now()
		require.ErrorContains(w, w.apply(environment(onAWS)), "it is CREATE_FAILED: the reason")
		require.Less(w, time.Since(began), 80*time.Second)
		require.ErrorContains(w, w.apply(environment(onAWS)), "it can only be destroyed")
		time.Sleep(time.Hour)

		w.has(environment("state: stopped"))
		w.renames("environment", "ENV_STOPPED", "START_FREEIPA_FAILED")
		require.ErrorContains(w, w.apply(environment(onAWS)), "start or stop it to try again")
		require.NoError(w, w.apply(environment("state: started")))
		w.wrote("startEnvironment")
	})
}

func TestAWorkspaceIsDeletedFromAnyState(t *testing.T) {
	for _, status := range []string{"provision:failed", "installation:failed", "suspend:finished", "modify:failed", "something:new"} {
		inWorld(t, func(w *world) {
			w.has(environment(onAWS), workspace())
			w.renames("workspace", "installation:finished", status)
			run := w.planDelete(workspace())
			require.Regexp(w, `its storage, file system fs-\w+, with every project`, run.Items[0].Plan.Losses[0])
			require.NoError(w, w.run(run))
			require.Equal(w, true, w.wrote("deleteWorkspace")[0].Body["removeStorage"])
			require.Len(w, w.sim.Inventory(), 1)
		})
	}
}

func TestARefusedNetworkCIDRIsExplained(t *testing.T) {
	inWorld(t, func(w *world) {
		for i, cloud := range []string{onAWS, onAzure} {
			spec := strings.NewReplacer("vpc_id: vpc-1, subnet_ids: [a, b]", "network_cidr: 10.1.0.0/16", "vpc_id: net, subnet_ids: [a]", "network_cidr: 10.1.0.0/16").Replace(cloud)
			text := resource("CDPEnvironment", "cloud-"+"ab"[i:], spec)
			w.sim.RefuseNetworkCIDR = true
			require.ErrorContains(w, w.apply(text), "may refuse network_cidr")
			w.sim.RefuseNetworkCIDR = false
			w.has(text)
			w.settled(text)
			require.Empty(w, w.plan(text).Items[0].Plan.NotChecked)
		}
	})
}

func TestPasswordsAppearNowhere(t *testing.T) {
	const password = `MARKER "<&>\  x`
	inWorld(t, func(w *world) {
		w.has(environment(onAWS, "proxy: p"))
		w.edits("environment", func(description object) { description["proxyConfig"].(object)["password"] = "MARKER-proxy" })
		text := environment(onAWS) + workspace("database: {existingDatabasePassword: '"+password+"'}")
		w.answers("createWorkspace", refusal(400, "INVALID_ARGUMENT", "bad: "+password+" in "+asJSON(password)))
		w.edits("workspace", func(description object) {
			description["instanceStatus"], description["failureMessage"] = "provision:failed", "no login with "+password
		})
		var shown []any
		for range 3 {
			run := w.plan(text)
			require.ErrorContains(w, w.run(run), "(secret)")
			for _, item := range run.Items {
				shown = append(shown, item.Plan.Changes, item.Plan.State.Document, item.State, item.Waiting, run.Err().Error())
			}
		}
		require.Contains(w, asJSON(shown), `"password":"(secret)"`)
		require.Contains(w, w.debug.String(), "createWorkspace: HTTP 400")
		require.NotContains(w, asJSON(shown)+w.debug.String(), "MARKER")
	})
}
