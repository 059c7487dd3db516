package operator

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

const claimIndex = "claim"

// Claim is the resource that belongs to an object. It is stored before the first write to the service.
type Claim struct {
	Key      string   `json:"key" doc:"The resource's name, unique within its kind and place."`
	Where    string   `json:"where,omitempty" doc:"The account, region or server that it is in."`
	Identity string   `json:"identity" doc:"The parameters that name it, as JSON."`
	Serial   string   `json:"serial,omitempty" doc:"Its UID or CRN, which tells it from a later resource of the same name."`
	Needs    []string `json:"needs,omitempty" doc:"What it is inside of, as KIND/KEY."`
	Doubtful bool     `json:"doubtful,omitempty" doc:"Creating it keeps failing, so something that appears under its name was made by someone else."`
}

func (p *pass) claimOf(item *engine.Item) *Claim {
	claim := &Claim{Key: cmp.Or(item.Plan.Key, item.Key), Where: item.Plan.Where, Identity: p.only(param.Encode(item.Spec), param.Identity).JSON()}
	if action := item.Plan.Action; action != engine.Create && action != engine.Replace {
		claim.Serial = serial(item.State)
	}
	for _, ref := range item.Needs {
		claim.Needs = append(claim.Needs, ref.String())
	}
	return claim
}

// serial is empty for a resource that is absent, or whose kind checks ownership tags itself.
func serial(state engine.State) string { return cmp.Or(state.Outputs["uid"], state.Outputs["crn"]) }

// covers reports whether what is now under the claimed name is the object's own.
func (c *Claim) covers(state engine.State) bool {
	found := serial(state)
	return !c.Doubtful && (c.Serial == "" || found == "" || found == c.Serial)
}

func (c *Claim) String() string {
	if c.Where == "" {
		return c.Key
	}
	return c.Key + " (" + c.Where + ")"
}

func (c *Claim) same(other *Claim) bool { return c.Key == other.Key && c.Where == other.Where }

// term is a value of the claim index: a verb, a resource as KIND/KEY, and the claim's place.
func (c *Claim) term(verb, resource string) string { return verb + "\n" + resource + "\n" + c.Where }

func (c *Claim) held(kind string) string   { return c.term("holds", kind+"/"+c.Key) }
func (c *Claim) needed(kind string) string { return c.term("needs", kind+"/"+c.Key) }

func indexClaim(object client.Object) []string {
	stored := object.(*unstructured.Unstructured)
	status, _ := statusOf(stored)
	if status.Claim == nil {
		return nil
	}
	terms := []string{status.Claim.held(stored.GetKind())}
	for _, resource := range status.Claim.Needs {
		terms = append(terms, status.Claim.term("needs", resource))
	}
	return terms
}

// claims answers which object has what, in all namespaces. The statuses are the record.
type claims struct {
	cache cache.Cache
	kinds engine.Kinds

	mutex sync.Mutex
	// reserved maps a claim to its object, from before the cache shows it.
	reserved map[string]string
}

func (c *claims) loaded(request *http.Request) error {
	if !c.cache.WaitForCacheSync(request.Context()) {
		return errors.New("the objects are not loaded yet")
	}
	return nil
}

// objects returns the fullName of each object that has a term in the index.
func (c *claims) objects(ctx context.Context, term string) ([]string, error) {
	var names []string
	for _, kind := range c.kinds {
		list := newList(kind)
		if err := c.cache.List(ctx, list, client.MatchingFields{claimIndex: term}, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
		for _, item := range list.Items {
			names = append(names, fullName(kind.Name, client.ObjectKeyFromObject(&item)))
		}
	}
	slices.Sort(names)
	return names, nil
}

// release drops an object's reservations.
func (c *claims) release(object string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	maps.DeleteFunc(c.reserved, func(_, holder string) bool { return holder == object })
}

// contest refuses a claim that another object has. If there is none and take is set, this object now has it.
func (p *pass) contest(ctx context.Context, claim *Claim, take bool) error {
	p.claims.mutex.Lock()
	defer p.claims.mutex.Unlock()
	term := claim.held(p.kind.Name)
	holders, err := p.claims.objects(ctx, term)
	if err != nil {
		return err
	}
	for _, holder := range append(holders, p.claims.reserved[term]) {
		if holder != "" && holder != p.name() {
			return stall("ClaimedByAnother", "%s belongs to %s", claim, holder)
		}
	}
	if take {
		p.claims.reserved[term] = p.name()
	}
	return nil
}
