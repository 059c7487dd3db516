package lease

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/jobs"
	"github.com/billet/billet/internal/server/store"
	"github.com/billet/billet/internal/tenancy/wire"
)

const (
	// nodesPerJob keeps the queue short when a whole site is enrolled. Each node still finishes on its own.
	nodesPerJob = 32
	notEnrolled = "not enrolled; enrolling it erases its disks"
)

func leaseOf(t *store.Tenancy) store.Lease {
	if t == nil {
		return store.Lease{}
	}
	return store.Lease{TenantUID: t.TenantUID, Tenant: t.Tenant, Tenancy: t.Name}
}

// release sends to Quarantine the nodes that the hardware has cut off from a tenancy.
func (m *Manager) release(tx *store.Tx, t *store.Tenancy, nodes []store.Node) {
	var enrolled []store.Node
	for _, node := range nodes {
		node.TenancyUID, node.Index, node.Last = "", 0, leaseOf(t)
		if node.Enrolled {
			enrolled = append(enrolled, node)
		} else {
			node.State, node.Reason = wire.NodeNew, notEnrolled
			tx.SaveNode(&node)
		}
	}
	m.quarantine(tx, enrolled)
	tx.Audit(itself, "tenancy.release", t.Name, strings.Join(macs(nodes), " "))
}

func (m *Manager) enrol(tx *store.Tx, nodes []store.Node) {
	for i := range nodes {
		nodes[i].Enrolled = true
	}
	m.quarantine(tx, nodes)
}

// quarantine has nodes wiped.
func (m *Manager) quarantine(tx *store.Tx, nodes []store.Node) {
	for batch := range slices.Chunk(nodes, nodesPerJob) {
		job := m.wiping.Send(tx, strings.Join(macs(batch), " "), 0)
		for _, node := range batch {
			node.State, node.Reason, node.Job = wire.NodeWiping, "", job
			tx.SaveNode(&node)
		}
	}
}

// awaiting returns the node if it is this job's to wipe. If not, it was wiped by an earlier run
// of the job, and may be in use again.
func awaiting(tx *store.Tx, job *jobs.Job, mac string) *store.Node {
	if node := tx.Node(mac); node != nil && node.State == wire.NodeWiping && node.Job == job.ID {
		return node
	}
	return nil
}

// wipeBatch is the job that takes nodes through Quarantine.
func (m *Manager) wipeBatch(ctx context.Context, job *jobs.Job) error {
	var group errgroup.Group
	for mac := range strings.FieldsSeq(job.Body) {
		if m.wipers.Acquire(ctx, 1) != nil {
			break
		}
		group.Go(func() error {
			defer m.wipers.Release(1)
			return m.wipe(ctx, job, mac)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return finish(ctx, job)
}

func (m *Manager) wipe(ctx context.Context, job *jobs.Job, mac string) error {
	var node *store.Node
	if err := m.consult(ctx, func(tx *store.Tx) { node = awaiting(tx, job, mac) }); err != nil || node == nil {
		return err
	}
	record := m.erase(ctx, *node)
	return job.Write(ctx, func(tx *store.Tx) error {
		if node = awaiting(tx, job, mac); node == nil {
			return nil
		}
		tx.AddWipe(record, node.Last.TenantUID)
		node.State, node.Reason, node.Job = wire.NodeFailed, record.Reason, ""
		if record.OK {
			node.State, node.Last = wire.NodeAvailable, store.Lease{}
		} else {
			m.Log.Error("a node stays in Quarantine", "node", mac, "reason", node.Reason)
		}
		tx.SaveNode(node)
		tx.Audit(itself, "node."+node.State, mac, node.Reason)
		return nil
	})
}

// erase has the hardware wipe a node, and returns the record of that.
func (m *Manager) erase(ctx context.Context, node store.Node) wire.Wipe {
	record := wire.Wipe{MAC: node.MAC, Tenant: node.Last.Tenant, Tenancy: node.Last.Tenancy, Started: time.Now().UTC()}
	evidence, failure := m.Hardware.Wipe(ctx, driverNode(node))
	if failure == nil {
		failure = judge(evidence)
	}
	record.Finished, record.OK = time.Now().UTC(), failure == nil
	record.Disks, record.Checks = neverNull(evidence.Disks), neverNull(evidence.Checks)
	if failure != nil {
		record.Reason = reasonFor(failure.Error())
	}
	return record
}

// judge goes by the evidence, whatever the driver made of it.
func judge(evidence driver.WipeRecord) error {
	for _, disk := range evidence.Disks {
		if !disk.Verified {
			return fmt.Errorf("the erasure of the disk %s was not verified", disk.Name)
		}
	}
	for _, check := range evidence.Checks {
		if !check.OK {
			return fmt.Errorf("the health check %s failed: %s", check.Name, check.Detail)
		}
	}
	if len(evidence.Disks)+len(evidence.Checks) == 0 {
		return errors.New("the wipe left no evidence")
	}
	return nil
}
