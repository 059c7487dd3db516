package operator

import (
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/engine"
)

// The conditions. Exactly one of them is true.
const (
	Ready       = "Ready"
	Reconciling = "Reconciling"
	Stalled     = "Stalled"
)

// Limits on what a status holds. An event takes at most 1,024 bytes.
const (
	maxMessage = 1000
	maxValue   = 200
	maxLines   = 100
)

// Status is the status of every kind. It is stored, so within billet.dev/v1 fields are only ever added.
type Status struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty" doc:"The generation that the conditions describe."`
	Conditions         []metav1.Condition `json:"conditions,omitempty" doc:"Ready, Reconciling and Stalled. Stalled needs a person."`
	State              string             `json:"state,omitempty" doc:"The service's own word for the resource's state."`
	Outputs            map[string]string  `json:"outputs,omitempty" doc:"The outputs, which the connection Secret also holds."`
	Warnings           []string           `json:"warnings,omitempty" doc:"Warnings about the spec."`
	Notes              []string           `json:"notes,omitempty" doc:"What else the last plan had to say, such as the values that cannot be checked."`
	Plan               *PendingPlan       `json:"plan,omitempty" doc:"The changes that are under way or waiting."`
	Claim              *Claim             `json:"claim,omitempty" doc:"What the object has made or adopted. Deletion goes by this, not by the spec."`
	ConnectionSecret   *SecretName        `json:"connectionSecret,omitempty" doc:"The Secret that the outputs were last written to."`
	Spent              *Spent             `json:"spent,omitempty" doc:"The consent that has been used up."`
}

// PendingPlan is a plan as people read it.
type PendingPlan struct {
	Action  string          `json:"action" doc:"none, create, update, replace or delete."`
	Where   string          `json:"where,omitempty" doc:"The account, region or server."`
	Changes []PendingChange `json:"changes,omitempty" doc:"The differences. Those that need consent come first."`
	Losses  []string        `json:"losses,omitempty" doc:"The data that would be destroyed."`
	Omitted int             `json:"omitted,omitempty" doc:"How many more changes there are."`
}

// PendingChange is one difference.
type PendingChange struct {
	Path   string `json:"path" doc:"The parameter, or the part of the resource."`
	From   string `json:"from,omitempty" doc:"The live value."`
	To     string `json:"to,omitempty" doc:"The wanted value."`
	Effect string `json:"effect,omitempty" doc:"disruptive, replace or refused."`
	Note   string `json:"note,omitempty" doc:"Why."`
}

// SecretName names a Secret.
type SecretName struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func statusOf(object *unstructured.Unstructured) (Status, error) {
	var status Status
	stored, _ := object.Object["status"].(map[string]any)
	return status, runtime.DefaultUnstructuredConverter.FromUnstructured(stored, &status)
}

func isTrue(condition *metav1.Condition) bool {
	return condition != nil && condition.Status == metav1.ConditionTrue
}

// show puts a plan in the status. Notes outlast their plan, so that an edit which has no effect is
// not passed over in silence. A check leaves them, as they are no reason to write.
func (p *pass) show(item *engine.Item) {
	p.status.Plan = pendingPlan(item)
	if p.checking {
		return
	}
	notes := slices.Clone(item.Plan.Notes)
	if len(item.Plan.NotChecked) > 0 {
		notes = append(notes, "not checked: "+strings.Join(item.Plan.NotChecked, ", "))
	}
	p.status.Notes = lines(item, notes)
}

// pendingPlan returns nil if the item has nothing to change.
func pendingPlan(item *engine.Item) *PendingPlan {
	plan := item.Plan
	if plan.Action == engine.None && len(plan.Changes) == 0 {
		return nil
	}
	var weighty, harmless []PendingChange
	for _, change := range plan.Changes {
		if change.Default {
			continue
		}
		shown := PendingChange{
			Path: clip(change.Path, maxValue), From: valueText(change.From), To: valueText(change.To),
			Effect: string(change.Effect), Note: clip(item.Scrub(change.Note), maxMessage),
		}
		if change.Effect == engine.InPlace {
			harmless = append(harmless, shown)
		} else {
			weighty = append(weighty, shown)
		}
	}
	changes := append(weighty, harmless...)
	shown := min(len(changes), maxLines)
	return &PendingPlan{Action: string(plan.Action), Where: plan.Where, Changes: changes[:shown], Omitted: len(changes) - shown, Losses: lines(item, plan.Losses)}
}

func valueText(value any) string {
	if value == nil {
		return ""
	}
	encoded, _ := json.Marshal(value)
	text := string(encoded)
	_ = json.Unmarshal(encoded, &text) // Takes the quotes off text, and leaves all else.
	return clip(text, maxValue)
}

func lines(item *engine.Item, all []string) []string {
	var kept []string
	for _, line := range all[:min(len(all), maxLines)] {
		kept = append(kept, clip(item.Scrub(line), maxMessage))
	}
	return kept
}

// clip makes text one printable line of about limit bytes. It cuts the middle, because a message ends with what to do.
func clip(text string, limit int) string {
	text = diag.Printable(strings.ReplaceAll(text, "\n", "; "))
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit/2]+" ... "+text[len(text)-limit/2:], "")
}
