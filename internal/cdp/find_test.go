package cdp_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

func TestFindTakesEveryFormOfName(t *testing.T) {
	inWorld(t, func(w *world) {
		w.has(environment(onAWS), resource("CDPEnvironment", "second", onGCP), workspace(), resource("MLWorkspace", "lab", "environment: second"))
		w.edits("workspace", func(description object) { description["fieldOfTomorrow"] = "kept" })
		crn := w.plan(workspace()).Items[0].State.Outputs["crn"]
		for name, want := range map[string][]string{
			"": {"sample/lab", "second/lab"}, "lab": {"sample/lab", "second/lab"}, "second/": {"second/lab"},
			"second/lab": {"second/lab"}, crn: {"sample/lab"}, "third/": nil, "second/none": nil,
		} {
			items, err := engine.New(w.access()).Find(w.Context(), w.kinds[1], name)
			require.NoError(w, err)
			var names []string
			for _, item := range items {
				names = append(names, item.Name)
				require.Equal(w, "kept", item.State.Document["fieldOfTomorrow"])
			}
			require.Equal(w, want, names, name)
		}
		_, _, err := engine.New(w.access()).Export(w.Context(), w.kinds[1], "lab")
		require.ErrorContains(w, err, "fits 2 things")
		require.Equal(w, "sample/lab", w.plan(resource("MLWorkspace", "lab", "crn: '"+crn+"'")).Items[0].Plan.Key)
	})
}

func TestDescendants(t *testing.T) {
	inWorld(t, func(w *world) {
		w.has(environment(onAWS), workspace())
		crn := w.plan(environment(onAWS)).Items[0].State.Outputs["crn"]
		list := func(key string, items ...any) answer { return answer{200, object{key: items}} }
		ours, theirs := object{"id": "ours", "environmentCrn": crn}, object{"id": "theirs", "environmentCrn": "crn:other"}
		// Two services have each of these operations, and get the same answer.
		w.alwaysAnswers("listClusters", list("clusters", ours, theirs))
		w.meddle["listServices"] = func(func() answer) answer {
			if w.current.Body["startingToken"] == "2" {
				return list("services", ours)
			}
			return answer{200, object{"services": []any{theirs}, "nextToken": "2"}}
		}
		w.alwaysAnswers("describeCluster", answer{200, object{"cluster": object{"ldapPassword": "x"}}})
		w.alwaysAnswers("listDbcs", list("dbcs", object{"id": "catalog"}))
		w.alwaysAnswers("listVws", list("vws"))
		w.alwaysAnswers("listDatabases", refusal(404, "PATH_DISABLED", ""))

		search, faults := w.kinds[0].Query.Decode(document.NewMap().With("descendants", document.String("yes")), param.Options{})
		require.Empty(w, faults)
		states, err := search(w.Context(), w.access())
		require.NoError(w, err)
		got := states[0].Document["descendants"].(object)
		require.Equal(w, "lab", dig(got, "ml", 0, "instanceName"))
		require.Equal(w, "(secret)", dig(got, "datahub", 0, "ldapPassword"))
		require.Subset(w, got, object{
			"de": []any{ours}, "df": []any{ours}, "opdb": []any{},
			"dw": []any{object{"id": "ours", "environmentCrn": crn, "dbcs": []any{object{"id": "catalog"}}, "vws": []any{}}},
		})
	})
}

func TestATenantWithoutMLListsNoWorkspacesAndPlansNone(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, operation := range []string{"listWorkspaces", "describeWorkspace"} {
			w.alwaysAnswers(operation, refusal(404, "PATH_DISABLED", "no entitlement"))
		}
		search, _ := w.kinds[1].Query.Decode(document.NewMap(), param.Options{})
		states, err := search(w.Context(), w.access())
		require.NoError(w, err)
		require.Empty(w, states)
		_, err = engine.New(w.access()).Find(w.Context(), w.kinds[1], "")
		require.ErrorIs(w, err, engine.ErrNotConfigured)
		require.ErrorContains(w, w.apply(workspace()), "no entitlement")
		require.ErrorContains(w, w.destroy(workspace()), "no entitlement")
	})
}
