// Package cdpsim stands in for the CDP control plane: environments and ML workspaces.
//
// It shares no code with billet's client. Its fields follow Cloudera's published API; its error
// texts, its conflict rules and the order of its statuses are plausible, not recorded.
package cdpsim

import (
	"cmp"
	"crypto"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/billet/billet/internal/sandbox/standin"
)

// Sim is the control plane of one tenant. Set its fields before its first request.
type Sim struct {
	// Pace is how long each passing status lasts. Zero means a few milliseconds.
	Pace time.Duration
	// Keys are the access keys that it accepts, by id, besides the one in Vars.
	Keys map[string]crypto.PublicKey
	// RefuseNetworkCIDR makes it a control plane that no longer creates networks.
	RefuseNetworkCIDR bool

	store                    *standin.Store
	environments, workspaces *standin.Table[resource]
	operations               map[string]func(request object) (object, *failure)
}

// New returns a control plane that keeps what it knows in store.
func New(store *standin.Store) *Sim {
	terms := func(r *resource) []string { return []string{r.Doc.text("crn"), r.Parent} }
	s := &Sim{
		store:        store,
		environments: standin.NewTable[resource](store, "cdp-environments").Indexed(terms),
		workspaces:   standin.NewTable[resource](store, "cdp-workspaces").Indexed(terms),
		operations:   map[string]func(object) (object, *failure){},
	}
	s.addEnvironmentOperations()
	s.addWorkspaceOperations()
	// It runs none of the other services that an environment can hold.
	for operation, key := range map[string]string{
		"datahub/listClusters": "clusters", "dw/listClusters": "clusters", "de/listServices": "services",
		"df/listServices": "services", "opdb/listDatabases": "databases",
	} {
		s.operations[operation] = func(object) (object, *failure) { return object{key: []any{}}, nil }
	}
	return s
}

// Inventory returns a line for each thing that exists.
func (s *Sim) Inventory() (lines []string) {
	s.store.Lock()
	defer s.store.Unlock()
	for _, environment := range alive(s.environments.All()) {
		lines = append(lines, "CDP environment "+environment.Key)
	}
	for _, workspace := range alive(s.workspaces.All()) {
		lines = append(lines, "ML workspace "+workspace.Key)
	}
	slices.Sort(lines)
	return lines
}

func (s *Sim) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request object
	refusal := s.authenticate(r)
	_, name, _ := strings.Cut(r.URL.Path, "/api/v1/")
	switch {
	case refusal != nil:
	case s.operations[name] == nil || r.Method != http.MethodPost:
		refusal = fail(http.StatusNotImplemented, "UNIMPLEMENTED", "The stand-in has no %s", r.URL.Path)
	case json.NewDecoder(r.Body).Decode(&request) != nil:
		refusal = invalid("The body is not a JSON object")
	}
	s.store.Lock()
	defer s.store.Unlock()
	var reply object
	if refusal == nil {
		reply, refusal = s.operations[name](request)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Cdp-Request-Id", uuid(time.Now().UnixMicro()))
	if refusal != nil {
		w.WriteHeader(refusal.status)
		reply = object{"code": refusal.code, "message": refusal.message}
	}
	_ = json.NewEncoder(w).Encode(reply) // A client that has gone needs no answer.
}

type failure struct {
	status        int
	code, message string
}

func fail(status int, code, format string, args ...any) *failure {
	return &failure{status, code, fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *failure {
	return fail(http.StatusBadRequest, "INVALID_ARGUMENT", format, args...)
}

func conflict(format string, args ...any) *failure {
	return fail(http.StatusConflict, "CONFLICT", format, args...)
}

// resource is an environment or a workspace.
type resource struct {
	// Key is NAME or ENVIRONMENT/NAME. Parent is the name of a workspace's environment.
	Key, Parent string
	Doc         object
	// It passes through Statuses, one each Pace from Since, and stays in the last.
	Statuses []string
	Since    time.Time
	Pace     time.Duration
}

// gone is the status of a resource that has been deleted.
const gone = ""

func (r *resource) status() string {
	return r.Statuses[min(max(int(time.Since(r.Since)/r.Pace), 0), len(r.Statuses)-1)]
}

func (s *Sim) begin(r *resource, statuses ...string) {
	r.Statuses, r.Since, r.Pace = statuses, time.Now(), cmp.Or(s.Pace, 40*time.Millisecond)
}

func alive(all []*resource) []*resource {
	return slices.DeleteFunc(all, func(r *resource) bool { return r == nil || r.status() == gone })
}

// lookup finds a resource by its key or its CRN.
func lookup(table *standin.Table[resource], name string) *resource {
	found := []*resource{table.Get(name)}
	if strings.HasPrefix(name, "crn:") {
		found = table.Find(name)
	}
	if found = alive(found); len(found) == 0 {
		return nil
	}
	return found[0]
}

func uuid(number int64) string { return fmt.Sprintf("00000000-0000-4000-8000-%012x", number%(1<<48)) }

func (s *Sim) newCRN(service, sort string) string {
	return fmt.Sprintf("crn:cdp:%s:us-west-1:%s:%s:%s", service, uuid(0), sort, uuid(int64(s.store.Next())))
}

func now() string { return time.Now().UTC().Format("2006-01-02T15:04:05+00:00") }

// saved makes an operation store the resource that it changes.
func saved(table *standin.Table[resource], operation change) change {
	return func(r *resource, request object) (object, *failure) {
		reply, refusal := operation(r, request)
		if refusal == nil {
			table.Put(r.Key, r)
		}
		return reply, refusal
	}
}
