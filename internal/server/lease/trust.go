package lease

import (
	"context"
	"fmt"
	"strconv"

	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/wire"
)

// Witness remembers, outside the database, how far the database had come when the hardware was
// last changed. A database that has not passed that point is stale, or is another one.
// Its calls never overlap.
type Witness interface {
	Seen() store.Mark
	See(store.Mark) error
}

// consult reads what is to be done to the hardware next. It asks the witness each time, since
// a failover can put an older database under a running server.
func (m *Manager) consult(ctx context.Context, read func(*store.Tx)) error {
	if m.Witness == nil {
		return m.DB.Read(ctx, func(tx *store.Tx) error {
			read(tx)
			return nil
		})
	}
	m.witnessing.Lock()
	defer m.witnessing.Unlock()
	seen := m.Witness.Seen()
	var now store.Mark
	err := m.DB.Write(ctx, func(tx *store.Tx) error {
		if !tx.Passed(seen) && !distrustedSince(tx, seen) {
			m.distrust(tx, "the database does not know of the hardware's last change")
		}
		read(tx)
		now = tx.Mark()
		return nil
	})
	if err != nil || now == seen {
		return err
	}
	return m.Witness.See(now)
}

// distrustedSince reports whether a restore, or another replica, has already done what distrust does.
func distrustedSince(tx *store.Tx, mark store.Mark) bool {
	when, _ := strconv.ParseInt(tx.Setting(settingDistrusted), 10, 64) // 0 if never
	return when > mark.Time
}

// distrust stops all work and withdraws all enrolment, for a database that may not know who has
// which node. Whatever it lists as free may be in use, or hold a customer's data.
func (m *Manager) distrust(tx *store.Tx, why string) {
	for _, node := range tx.Nodes() {
		if node.Enrolled = false; node.TenancyUID == "" {
			node.State, node.Reason, node.Job = wire.NodeNew, why+"; check that the node is not in use, and enrol it", ""
		}
		tx.SaveNode(&node)
	}
	for _, t := range tx.Tenancies("") {
		if t.Job != "" {
			t.Unbuilt = t.Unbuilt || t.Status == wire.Deleting
			t.Reason = fmt.Sprintf("%s, when this tenancy was %s; check it, then retry or delete it", why, t.Status)
			t.Status, t.Step, t.Job = wire.Failed, "", ""
			tx.SaveTenancy(&t)
		}
	}
	tx.Audit(itself, "database.distrust", "database", why)
	tx.SaveSetting(settingDistrusted, strconv.FormatInt(tx.Mark().Time, 10))
	m.Log.Warn(why + "; no node will be wiped or leased until it is enrolled again")
}
