// Package tenancytest gives tests of the server's clients a real server whose hardware they control.
package tenancytest

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/sandbox/standin"
	"github.com/billet/billet/internal/server/api"
	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/driver/sim"
	"github.com/billet/billet/internal/server/lease"
	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/client"
	"github.com/billet/billet/internal/tenancy/site"
	"github.com/billet/billet/internal/tenancy/wire"
)

// Token is the superadministrator's.
const Token = "the-superadministrator-of-a-test"

// Server takes its hardware for real, so its nodes start unenrolled. It finishes all work before
// it answers a write, unless it is held.
type Server struct {
	// Rule, if set, is what the hardware asks of a tenancy before it admits it.
	Rule func(driver.Tenancy) error

	t       testing.TB
	manager *lease.Manager
	handler http.Handler
	// faults has the reason why each tenancy, by name, fails to build, and each node, by MAC, to be wiped.
	faults sync.Map

	mutex sync.Mutex
	held  bool
}

// New starts a server that ends with the test.
func New(t testing.TB, at *site.Site) *Server {
	t.Helper()
	db, err := store.OpenSandbox(t.Context(), filepath.Join(t.TempDir(), "billet.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	s := &Server{t: t}
	s.manager, err = lease.Open(t.Context(), lease.Options{DB: db, Site: at, Hardware: hardware{sim.New(db, 0), s}, Key: []byte("a key")})
	require.NoError(t, err)
	require.NoError(t, s.manager.SetAdminToken(t.Context(), Token, nil))
	s.handler = api.New(s.manager).Handler()
	return s
}

// Enrolled brings every node through Quarantine.
func (s *Server) Enrolled() *Server {
	Call[[]string](s, Token, client.To(wire.EnrolNodes).With(wire.Nodes{All: true}))
	return s
}

// Break makes the builds of a tenancy, or the wipes of a node, fail. An empty reason mends it.
func (s *Server) Break(nameOrMAC, reason string) { s.faults.Store(nameOrMAC, reason) }

// Hold leaves work undone from now on or, with false, does all that has built up.
func (s *Server) Hold(held bool) {
	s.mutex.Lock()
	s.held = held
	s.mutex.Unlock()
	s.work()
}

func (s *Server) work() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.held {
		if err := s.manager.Drain(context.Background()); err != nil {
			s.t.Error(err)
		}
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.handler.ServeHTTP(w, r); r.Method != http.MethodGet {
		s.work()
	}
}

// Access reaches the server with a token, and with no socket.
func (s *Server) Access(token string) engine.Access {
	return engine.Access{
		Isolated: true, Transport: standin.Transport{Handler: s},
		Vars: map[string]string{client.ServerVariable: "https://billet.invalid", client.TokenVariable: token},
	}
}

// Call makes a call that must succeed.
func Call[T any](s *Server, token string, request client.Request) T {
	s.t.Helper()
	data, err := client.Call[T](s.t.Context(), client.New(s.Access(token), nil), request)
	require.NoError(s.t, err)
	return data
}

type hardware struct {
	driver.Hardware
	server *Server
}

func (h hardware) fault(key string) error {
	if reason, _ := h.server.faults.Load(key); reason != nil && reason != "" {
		return errors.New(reason.(string))
	}
	return nil
}

func (h hardware) Admit(tenancy driver.Tenancy, used map[string]driver.Capacity) ([]driver.VM, error) {
	if h.server.Rule != nil {
		if err := h.server.Rule(tenancy); err != nil {
			return nil, err
		}
	}
	return h.Hardware.Admit(tenancy, used)
}

func (h hardware) Build(ctx context.Context, tenancy driver.Tenancy, _ func(string)) (driver.Login, error) {
	return driver.Login{Host: "gateway.example.org", Port: 2200 + tenancy.Network}, errors.Join(ctx.Err(), h.fault(tenancy.Name))
}

func (h hardware) Wipe(ctx context.Context, node driver.Node) (driver.WipeRecord, error) {
	record, err := h.Hardware.Wipe(ctx, node)
	return record, errors.Join(err, h.fault(node.MAC))
}
