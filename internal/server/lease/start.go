package lease

import (
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/site"
	"github.com/billet/billet/internal/tenancy/wire"
)

// What a database remembers of itself.
const (
	settingHardware   = "hardware"
	settingKey        = "key_check"
	settingRestored   = "restored"
	settingDistrusted = "distrusted"
)

// ErrWrongKey means that the database's tenancies were built with secrets that the key does not give.
var ErrWrongKey = errors.New("this is not the key that the database was made with")

func (m *Manager) start(tx *store.Tx) error {
	if err := m.claim(tx); err != nil {
		return err
	}
	if tx.Setting(settingRestored) != "" {
		tx.SaveSetting(settingRestored, "")
		if m.Simulated {
			m.resume(tx)
		} else {
			m.distrust(tx, "the database was restored from a backup")
		}
	}
	if !m.DB.Shared() {
		m.tending.Reclaim(tx)
		m.wiping.Reclaim(tx)
	}
	return m.takeStock(tx)
}

// claim marks a new database as being for this hardware and key, and refuses one that is for others.
func (m *Manager) claim(tx *store.Tx) error {
	hardware := "real"
	if m.Simulated {
		hardware = "simulated"
	}
	switch made := tx.Setting(settingHardware); {
	case made == "" && !m.Simulated && len(m.Key) == 0:
		return ErrWrongKey
	case made == "":
		tx.SaveSetting(settingHardware, hardware)
		tx.SaveSetting(settingKey, keyCheck(m.Key))
	case made != hardware:
		return fmt.Errorf("the database was made for %s hardware and cannot be used with %s hardware: "+
			"--driver sim and the real drivers each need a database of their own", made, hardware)
	}
	return CheckKey(tx, m.Key)
}

func keyCheck(key []byte) string { return hex.EncodeToString(derive(key, "key check")[:8]) }

// Used reports whether a server has ever started on the database.
func Used(tx *store.Tx) bool { return tx.Setting(settingHardware) != "" }

// CheckKey returns ErrWrongKey if the database is for real hardware and another key.
func CheckKey(tx *store.Tx, key []byte) error {
	if tx.Setting(settingHardware) == "real" && tx.Setting(settingKey) != keyCheck(key) {
		return ErrWrongKey
	}
	return nil
}

// MarkRestored tells the next server to start that the database came from a backup, without its jobs.
func MarkRestored(tx *store.Tx, detail string) {
	tx.SaveSetting(settingRestored, "yes")
	tx.Audit(itself, "database.restore", "database", detail)
}

// resume makes new jobs for the work that was under way.
func (m *Manager) resume(tx *store.Tx) {
	for _, t := range tx.Tenancies("") {
		if t.Job != "" {
			t.Job = m.tending.Send(tx, t.UID, 0)
			tx.SaveTenancy(&t)
		}
	}
	m.quarantine(tx, tx.NodesIn(wire.NodeWiping))
}

// takeStock adds the nodes that the site's files have gained, and drops those they have lost.
func (m *Manager) takeStock(tx *store.Tx) error {
	unseen := make(map[string]string, len(m.Site.Nodes))
	for _, listed := range m.Site.Nodes {
		unseen[listed.MAC] = listed.Shape
	}
	for _, node := range tx.Nodes() {
		shape, listed := unseen[node.MAC]
		delete(unseen, node.MAC)
		switch {
		case shape == node.Shape:
		case node.TenancyUID != "":
			return fmt.Errorf("the tenancy %s has the node %s of shape %q, which %s does not list: this is another site's database, "+
				"or the node must be listed as it was until it has left the tenancy", leaseOf(tx.Tenancy(node.TenancyUID)).Tenancy, node.MAC, node.Shape, site.NodesFile)
		case listed:
			tx.Audit(itself, "node.reshape", node.MAC, fmt.Sprintf("from %q to %q", node.Shape, shape))
			node.Shape = shape
			tx.SaveNode(&node)
		default:
			tx.Audit(itself, "node.remove", node.MAC, "no longer in "+site.NodesFile)
			tx.DeleteNode(node.MAC)
		}
	}
	for _, listed := range m.Site.Nodes {
		if _, added := unseen[listed.MAC]; added {
			tx.AddNode(&store.Node{MAC: listed.MAC, UID: newUID(), Shape: listed.Shape, State: wire.NodeNew, Reason: notEnrolled})
		}
	}
	if len(unseen) > 0 {
		tx.Audit(itself, "nodes.add", site.NodesFile, fmt.Sprintf("%d newly listed", len(unseen)))
	}
	if m.Simulated {
		m.enrol(tx, tx.NodesIn(wire.NodeNew))
	}
	return nil
}
