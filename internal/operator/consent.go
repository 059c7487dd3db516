package operator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
)

// The annotations that users set.
const (
	annotationPrefix = v1.Group + "/"
	// PlanOnly and Adopt are booleans.
	PlanOnly = annotationPrefix + "plan-only"
	Adopt    = annotationPrefix + "adopt"
	// AllowReplace and AllowDisruption count only while their value is the object's approval token.
	AllowReplace    = annotationPrefix + "allow-replace"
	AllowDisruption = annotationPrefix + "allow-disruption"
	// Retry allows one more launch each time its value changes.
	Retry = annotationPrefix + "retry"
)

// Spent keeps consent that was given once from being used twice.
type Spent struct {
	Generation int64  `json:"generation" doc:"The last generation that was acted on. Each may launch once."`
	Approvals  int    `json:"approvals,omitempty" doc:"How many approvals that generation has used."`
	Retry      string `json:"retry,omitempty" doc:"The last value of the retry annotation that was acted on."`
}

func (p *pass) annotation(name string) string { return p.object.GetAnnotations()[name] }

func (p *pass) flag(name string) bool {
	value, _ := document.ParseBool(p.annotation(name))
	return value
}

// checkAnnotations refuses what it cannot read, so that a misspelt plan-only does not apply.
func (p *pass) checkAnnotations() error {
	known := []string{PlanOnly, Adopt, AllowReplace, AllowDisruption, Retry}
	annotations := p.object.GetAnnotations()
	for _, name := range slices.Sorted(maps.Keys(annotations)) {
		_, boolean := document.ParseBool(annotations[name])
		switch {
		case (name == PlanOnly || name == Adopt) && !boolean:
			return stall(invalidSpec, "the annotation %s must be true or false", name)
		case strings.HasPrefix(name, annotationPrefix) && !slices.Contains(known, name):
			return stall(invalidSpec, "unknown annotation %s; the annotations are %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

// spent returns what the present generation has used.
func (p *pass) spent() Spent {
	now := Spent{Generation: p.object.GetGeneration()}
	if before := p.status.Spent; before != nil {
		if before.Generation == now.Generation {
			return *before
		}
		now.Retry = before.Retry
	}
	return now
}

// token is the generation. Once that has been approved and carried out it gains a count, so
// that an annotation left in place does not approve what drift calls for months later.
func (p *pass) token() string {
	spent := p.spent()
	if spent.Approvals == 0 {
		return strconv.FormatInt(spent.Generation, 10)
	}
	return fmt.Sprintf("%d-%d", spent.Generation, spent.Approvals+1)
}

func (p *pass) approved(name string) bool { return p.annotation(name) == p.token() }

func (p *pass) mayRetry() bool {
	before, asked := p.status.Spent, p.annotation(Retry)
	return before == nil || before.Generation != p.object.GetGeneration() || (asked != "" && asked != before.Retry)
}

func (p *pass) consent(target *engine.Target) engine.Consent {
	consent := engine.Consent{OnlyIfNeeded: true, Disruption: p.approved(AllowDisruption), Adopt: p.flag(Adopt), RetryFailed: p.mayRetry()}
	if p.approved(AllowReplace) {
		consent.Replace = []*engine.Target{target}
	}
	return consent
}

func (p *pass) spendRetry() {
	spent := p.spent()
	spent.Retry = cmp.Or(p.annotation(Retry), spent.Retry)
	p.status.Spent = &spent
}

func (p *pass) spendApproval() {
	if p.approved(AllowReplace) || p.approved(AllowDisruption) {
		spent := p.spent()
		spent.Approvals++
		p.status.Spent = &spent
	}
}

// howTo is the command that sets an annotation.
func (p *pass) howTo(name, value string) string {
	return fmt.Sprintf("kubectl annotate --overwrite -n %s %s/%s %s=%s", p.key.Namespace, p.kind.Plural(), p.key.Name, name, value)
}

func (p *pass) needApproval(reason, name, why string) error {
	return stall(reason, "%s; read status.plan, and approve with: %s", why, p.howTo(name, p.token()))
}

func (p *pass) needAdoption(what fmt.Stringer) error {
	return stall("NeedsAdoption", "%s, or a part of it, exists and this object did not make it; read status.plan, and take it over with: %s", what, p.howTo(Adopt, "true"))
}

func (p *pass) failed(why string) error {
	return stall("Failed", "%s; for another attempt, edit the spec or give the annotation %s a new value", why, Retry)
}

// gate refuses a plan that the annotations do not allow.
func (p *pass) gate(item *engine.Item) error {
	switch blocked := item.Blocked(); {
	case blocked == nil:
		return nil
	case blocked.Need == engine.NeedsReplace:
		return p.needApproval("NeedsReplacement", AllowReplace, blocked.Reason)
	case blocked.Need == engine.NeedsDisruption:
		return p.needApproval("NeedsDisruption", AllowDisruption, blocked.Reason)
	case item.State.Phase == engine.Failed:
		return p.failed(blocked.Reason)
	default:
		return stall("Refused", "%s", blocked.Reason)
	}
}

func (p *pass) planOnly(action engine.Action) error {
	return stall("PlanOnly", "the plan's action is %s; read status.plan, and remove the annotation %s to go ahead", action, PlanOnly)
}
