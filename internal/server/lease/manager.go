// Package lease decides who has which node, and takes tenancies and nodes through their lives.
//
// Each call is one transaction, which records the change, its audit entry and the job that will
// carry it out. Only jobs change the hardware, apart from a tenancy's own power switches.
package lease

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"log/slog"
	"net/http"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/jobs"
	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/site"
	"github.com/billet/billet/internal/tenancy/spec"
	"github.com/billet/billet/internal/tenancy/wire"
)

// How much one server does at once.
const (
	tenanciesAtOnce = 256
	wipesAtOnce     = 256
)

const (
	maxReason = 4096
	// itself is the actor of what no caller asked for directly.
	itself = "server"
)

// Options are what a Manager works with.
type Options struct {
	DB       *store.DB
	Site     *site.Site
	Hardware driver.Hardware
	// Simulated says that Hardware touches no machine, so that nodes need no enrolling.
	Simulated bool
	// Key is the secret from which those of all tenancies derive. Real hardware needs one.
	Key []byte
	// Witness may be nil.
	Witness Witness
	// Log may be nil.
	Log *slog.Logger
}

// Manager is the super-cluster's books.
type Manager struct {
	Options
	// Rules are what the site asks of a spec.
	Rules *spec.Site

	tending, wiping *jobs.Queue
	wipers          *semaphore.Weighted
	witnessing      sync.Mutex
}

// Open checks that the database is for this hardware, and brings it in line with the site's files.
func Open(ctx context.Context, options Options) (*Manager, error) {
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	m := &Manager{Options: options, Rules: spec.SiteOf(options.Site), wipers: semaphore.NewWeighted(wipesAtOnce)}
	m.tending = jobs.New(m.DB, "tenancies", tenanciesAtOnce, m.tend)
	m.wiping = jobs.New(m.DB, "wipes", wipesAtOnce, m.wipeBatch)
	if err := m.DB.Write(ctx, m.start); err != nil {
		return nil, err
	}
	return m, m.consult(ctx, func(*store.Tx) {})
}

// Run builds, tears down and wipes until ctx ends.
func (m *Manager) Run(ctx context.Context) {
	var group sync.WaitGroup
	group.Go(func() { m.tending.Run(ctx, m.Log) })
	group.Go(func() { m.wiping.Run(ctx, m.Log) })
	group.Wait()
}

// Drain does all the work that is due, and returns. It stands in for Run where steps take no time.
func (m *Manager) Drain(ctx context.Context) error {
	if err := m.tending.Drain(ctx); err != nil {
		return err
	}
	return m.wiping.Drain(ctx)
}

// Caller is the holder of a token.
type Caller store.Token

func (c Caller) String() string { return c.Kind + " " + c.ID }

// tenantUID is the only tenant whose records the caller may see, or "" for all.
func (c Caller) tenantUID() string { return c.Owner }

// sees reports whether the caller may know of what belongs to the tenant or tenancy with this UID.
func (c Caller) sees(owner string) bool { return c.Kind == wire.AdminToken || c.Owner == owner }

func randomHex(bytes int) string {
	random := make([]byte, bytes)
	rand.Read(random)
	return hex.EncodeToString(random)
}

func newUID() string { return randomHex(16) }

func notFound(what, ident string) error {
	return wire.Refuse(http.StatusNotFound, "No %s found for ID=%.80s", what, diag.Printable(ident))
}

func conflict(format string, args ...any) *wire.Failure {
	return wire.Refuse(http.StatusConflict, format, args...)
}

func invalid(format string, args ...any) error {
	return wire.Refuse(http.StatusUnprocessableEntity, format, args...)
}

func checkDescription(description *string) error {
	if description == nil {
		return nil
	}
	if err := spec.CheckDescription(*description); err != nil {
		return invalid("description: %v", err)
	}
	return nil
}
