package server_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/tenancy/wire"
)

// rack is hardware that remembers what was done to it, across servers, and fails the test when
// it is asked to do harm. Real drivers refuse some of that themselves; this one never does.
type rack struct {
	t     testing.TB
	mutex sync.Mutex
	// ports and data give the UID of the tenancy that a node is connected to, and that has written to it.
	ports, data map[string]string
	networks    map[int]string
	busy, off   map[string]bool
	calls       map[string]int
	built       map[string]driver.Tenancy
	fault       fault
	evidence    driver.WipeRecord
}

// fault is called in the middle of each call, with the name of the tenancy or the node's MAC.
type fault func(ctx context.Context, call, subject string) error

func newRack(t testing.TB) *rack {
	return &rack{
		t: t, ports: map[string]string{}, data: map[string]string{}, networks: map[int]string{},
		busy: map[string]bool{}, off: map[string]bool{}, calls: map[string]int{}, built: map[string]driver.Tenancy{},
		evidence: driver.WipeRecord{Disks: []wire.Disk{{Name: "sda", Verified: true}}, Checks: []wire.Check{{Name: "memory", OK: true}}},
	}
}

func (r *rack) locked(work func()) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	work()
}

func (r *rack) inject(f fault) { r.locked(func() { r.fault = f }) }

// fail makes one call fail for one subject, or for all if that is empty.
func (r *rack) fail(call, subject, reason string) {
	r.inject(func(_ context.Context, c, s string) error {
		if c == call && (s == subject || subject == "") {
			return errors.New(reason)
		}
		return nil
	})
}

// stall makes a call hang until it is cut short.
func (r *rack) stall(call string) {
	r.inject(func(ctx context.Context, c, _ string) error {
		if c == call {
			<-ctx.Done()
		}
		return ctx.Err()
	})
}

func (r *rack) count(call string) (n int) {
	r.locked(func() { n = r.calls[call] })
	return n
}

func (r *rack) last(name string) (tenancy driver.Tenancy) {
	r.locked(func() { tenancy = r.built[name] })
	return tenancy
}

// do runs begin and, unless there is a fault, end. Calls for one subject must not overlap.
func (r *rack) do(ctx context.Context, call, subject string, begin, end func()) (err error) {
	var f fault
	r.locked(func() {
		if r.busy[subject] {
			r.t.Errorf("%s of %s overlaps another call", call, subject)
		}
		r.busy[subject], f = true, r.fault
		r.calls[call]++
		begin()
	})
	if f != nil {
		err = f(ctx, call, subject)
	}
	r.locked(func() {
		if r.busy[subject] = false; err == nil {
			end()
		}
	})
	return err
}

func (r *rack) mustBeFreeFor(tenancy driver.Tenancy, what, holder string) {
	if holder != "" && holder != tenancy.UID {
		r.t.Errorf("%s was given %s, which is still another tenancy's", tenancy.Name, what)
	}
}

func (r *rack) Admit(tenancy driver.Tenancy, used map[string]driver.Capacity) ([]driver.VM, error) {
	if tenancy.Name == "too-big" || tenancy.User == "too-big" {
		return nil, fmt.Errorf("no room beside %d vCPUs", used["one"].VCPUs)
	}
	vms := slices.Clone(tenancy.VMs)
	for i := range vms {
		vms[i].Hypervisor = "one"
	}
	return vms, nil
}

func (r *rack) Build(ctx context.Context, tenancy driver.Tenancy, progress func(string)) (driver.Login, error) {
	progress("booting")
	return driver.Login{Host: "gateway", Port: 2200 + tenancy.Network}, r.do(ctx, "Build", tenancy.Name, func() {
		r.mustBeFreeFor(tenancy, fmt.Sprint("network ", tenancy.Network), r.networks[tenancy.Network])
		r.networks[tenancy.Network], r.built[tenancy.Name] = tenancy.UID, tenancy
		for _, node := range tenancy.Nodes {
			r.mustBeFreeFor(tenancy, "the port of "+node.MAC, r.ports[node.MAC])
			r.mustBeFreeFor(tenancy, "the data on "+node.MAC, r.data[node.MAC])
			r.ports[node.MAC], r.data[node.MAC] = tenancy.UID, tenancy.UID
		}
	}, func() {})
}

func (r *rack) cutOff(tenancy driver.Tenancy, nodes []driver.Node) {
	for _, node := range nodes {
		r.mustBeFreeFor(tenancy, "the port of "+node.MAC, r.ports[node.MAC])
		delete(r.ports, node.MAC)
	}
}

func (r *rack) Shrink(ctx context.Context, tenancy driver.Tenancy, leaving []driver.Node, _ func(string)) error {
	return r.do(ctx, "Shrink", tenancy.Name, func() {}, func() { r.cutOff(tenancy, leaving) })
}

func (r *rack) Teardown(ctx context.Context, tenancy driver.Tenancy, _ func(string)) error {
	return r.do(ctx, "Teardown", tenancy.Name, func() {}, func() {
		r.cutOff(tenancy, tenancy.Nodes)
		r.mustBeFreeFor(tenancy, fmt.Sprint("network ", tenancy.Network), r.networks[tenancy.Network])
		delete(r.networks, tenancy.Network)
	})
}

func (r *rack) Wipe(ctx context.Context, node driver.Node) (evidence driver.WipeRecord, err error) {
	err = r.do(ctx, "Wipe", node.MAC, func() {
		if r.ports[node.MAC] != "" {
			r.t.Errorf("%s was wiped while in use", node.MAC)
		}
	}, func() {
		evidence = r.evidence
		delete(r.data, node.MAC)
	})
	return evidence, err
}

func (r *rack) Power(ctx context.Context, node driver.Node) (on bool, err error) {
	err = r.do(ctx, "Power", "BMC "+node.MAC, func() {}, func() { on = !r.off[node.MAC] })
	return on, err
}

func (r *rack) SetPower(ctx context.Context, node driver.Node, on bool) error {
	return r.do(ctx, "SetPower", "BMC "+node.MAC, func() {}, func() { r.off[node.MAC] = !on })
}

func (r *rack) Health(context.Context, driver.Tenancy) ([]wire.Check, error) {
	return []wire.Check{{Name: "slurm", OK: true}}, nil
}
