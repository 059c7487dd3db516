package operator

import (
	"fmt"
	"sync"
	"time"

	"github.com/billet/billet/internal/engine"
)

const (
	// shareFor bounds the age of what a plan may have read.
	shareFor = 15 * time.Second
	// shareAmong bounds the plans on one engine, whose requests take turns.
	shareAmong = 100
)

// engines lets objects that wait in the queue together share reads, as the resources of one file do.
// Otherwise each of a thousand new clusters would list all the others.
type engines struct {
	mutex sync.Mutex
	open  map[string]*sharedEngine
}

type sharedEngine struct {
	*engine.Engine
	made    time.Time
	planned map[string]bool
}

// get returns an engine that has read nothing before the time due, and nothing of this resource.
func (e *engines) get(access engine.Access, deleting bool, resource string, due time.Time) *engine.Engine {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	key := fmt.Sprintf("%q %t %t", access.Vars, access.Isolated, deleting)
	shared := e.open[key]
	if shared == nil || !shared.made.After(due) || shared.planned[resource] || len(shared.planned) == shareAmong {
		shared = &sharedEngine{Engine: engine.New(access), made: time.Now(), planned: map[string]bool{}}
		if e.open == nil {
			e.open = map[string]*sharedEngine{}
		}
		e.open[key] = shared
		made := shared.made
		time.AfterFunc(shareFor, func() { e.expire(key, made) })
	}
	shared.planned[resource] = true
	return shared.Engine
}

func (e *engines) expire(key string, made time.Time) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if shared := e.open[key]; shared != nil && shared.made.Equal(made) {
		delete(e.open, key)
	}
}
