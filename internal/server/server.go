// Package server is the tenancy service. Requests come in through api; lease decides, and
// records in store; jobs carry the decisions out through a driver. Package daemon makes a program
// of these, and this package makes of the same parts a server that runs inside its caller.
package server

import (
	"context"
	"net/http"
	"sync"

	"github.com/billet/billet/internal/server/api"
	"github.com/billet/billet/internal/server/driver/sim"
	"github.com/billet/billet/internal/server/lease"
	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/site"
)

// Sandbox is a server on simulated hardware that does nothing in the background:
// by the time it has answered a request, all the work that follows from it is done.
type Sandbox struct {
	manager  *lease.Manager
	handler  http.Handler
	draining sync.Mutex
}

// OpenSandbox uses the database at path, and makes it if need be. Token is the superadministrator's.
func OpenSandbox(ctx context.Context, path string, site *site.Site, token string) (*Sandbox, error) {
	db, err := store.OpenSandbox(ctx, path)
	if err != nil {
		return nil, err
	}
	manager, err := lease.Open(ctx, lease.Options{DB: db, Site: site, Hardware: sim.New(db, 0), Simulated: true})
	if err == nil {
		err = manager.SetAdminToken(ctx, token, nil)
	}
	if err == nil {
		err = manager.Drain(ctx)
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	return &Sandbox{manager: manager, handler: api.New(manager).Handler()}, nil
}

func (s *Sandbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.handler.ServeHTTP(w, r)
	if r.Method != http.MethodGet {
		s.draining.Lock()
		defer s.draining.Unlock()
		// If this fails, the jobs are still queued and the caller sees the work as unfinished.
		_ = s.manager.Drain(context.WithoutCancel(r.Context()))
	}
}

// Close closes the database.
func (s *Sandbox) Close() error { return s.manager.DB.Close() }
