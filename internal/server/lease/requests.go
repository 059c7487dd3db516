package lease

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/wire"
)

// maxRequest is the largest count that a spec may have.
const maxRequest = 50_000

// RequestCount records a tenancy's wish for another number of nodes of a shape that it has.
func (m *Manager) RequestCount(ctx context.Context, caller Caller, count wire.Count) (string, error) {
	if count.Count < 1 || count.Count > maxRequest {
		return "", invalid("count must be a whole number from 1 to %d", maxRequest)
	}
	request := store.Request{UID: newUID(), TenancyUID: caller.Owner, Shape: count.Shape, Count: count.Count, Created: time.Now()}
	return request.UID, m.DB.Write(ctx, func(tx *store.Tx) error {
		t, err := findLive(tx, caller.Owner)
		if err != nil {
			return err
		}
		shapes := slices.Sorted(maps.Keys(countShapes(tx.Members(t.UID))))
		if request.Shape == "" && len(shapes) == 1 {
			request.Shape = shapes[0]
		}
		if !slices.Contains(shapes, request.Shape) {
			return invalid("shape must be one that the tenancy has: %s", strings.Join(shapes, ", "))
		}
		tx.SaveRequest(request)
		tx.Audit(caller.String(), "request.create", t.Name, describe(request))
		return nil
	})
}

func describe(r store.Request) string { return fmt.Sprintf("%d of shape %q", r.Count, r.Shape) }

// wanted is the counts that a tenancy would have if its request were approved.
func wanted(members []store.Node, r store.Request) map[string]int {
	counts := countShapes(members)
	counts[r.Shape] = r.Count
	return counts
}

// Requests returns the requests that await an answer.
func (m *Manager) Requests(ctx context.Context) ([]wire.Request, error) {
	return store.Get(ctx, m.DB, func(tx *store.Tx) ([]wire.Request, error) {
		return convert(tx.Requests(), func(r store.Request) wire.Request {
			members := tx.Members(r.TenancyUID)
			return wire.Request{
				UID: r.UID, Tenancy: leaseOf(tx.Tenancy(r.TenancyUID)).Tenancy, Shape: r.Shape, Count: r.Count, Created: r.Created,
				Current: countShapes(members)[r.Shape], Wipe: macs(surplus(members, wanted(members, r))),
			}
		}), nil
	})
}

// Approve resizes a tenancy as it asked. If that is refused, the request stays.
func (m *Manager) Approve(ctx context.Context, caller Caller, uid string, approval wire.Approval) error {
	return m.answer(ctx, caller, uid, "request.approve", func(tx *store.Tx, t *store.Tenancy, r store.Request) error {
		members := tx.Members(t.UID)
		err := m.resize(tx, caller, t, planMove(tx, members, wanted(members, r)), approval)
		tx.SaveTenancy(t)
		return err
	})
}

// Deny drops a request.
func (m *Manager) Deny(ctx context.Context, caller Caller, uid string) error {
	return m.answer(ctx, caller, uid, "request.deny", func(*store.Tx, *store.Tenancy, store.Request) error { return nil })
}

func (m *Manager) answer(ctx context.Context, caller Caller, uid, action string, act func(*store.Tx, *store.Tenancy, store.Request) error) error {
	return m.DB.Write(ctx, func(tx *store.Tx) error {
		request := tx.Request(uid)
		if request == nil {
			return notFound("request", uid)
		}
		t, err := findLive(tx, request.TenancyUID)
		if err != nil {
			return err
		}
		tx.DeleteRequests(uid)
		tx.Audit(caller.String(), action, t.Name, describe(*request))
		return act(tx, t, *request)
	})
}
