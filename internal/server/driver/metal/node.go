package metal

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/driver/gnmi"
)

// A node's port is in one of three states: on a tenancy's VLAN, on Quarantine's for the length of
// a wipe, or parked. A node is switched off before its port is enabled on another VLAN.

// parked is the state of a port whose node is in no tenancy and is not being wiped.
func (m *metal) parked() gnmi.Port { return gnmi.Port{VLAN: m.config.Quarantine.VLAN} }

func (m *metal) Power(ctx context.Context, of driver.Node) (bool, error) {
	n, err := m.node(of)
	if err != nil {
		return false, err
	}
	return n.bmc.On(ctx)
}

func (m *metal) SetPower(ctx context.Context, of driver.Node, on bool) error {
	n, err := m.node(of)
	if err != nil {
		return err
	}
	return n.bmc.Set(ctx, on)
}

// attached is the state of the ports of a tenancy's nodes.
func (m *metal) attached(tenancy driver.Tenancy) gnmi.Port {
	return gnmi.Port{VLAN: m.vlan(tenancy), Enabled: true}
}

// joining returns the tenancy's nodes that have yet to be attached. It fails if one is another tenancy's.
func (m *metal) joining(ctx context.Context, tenancy driver.Tenancy) (nodes []driver.Node, err error) {
	var mutex sync.Mutex
	err = each(tenancy.Nodes, func(of driver.Node) error {
		_, port, err := m.look(ctx, of)
		if err != nil || port == m.attached(tenancy) {
			return err
		}
		if m.foreign(tenancy, port) {
			return fmt.Errorf("node %s is on VLAN %d, which %w", of.MAC, port.VLAN, errForeign)
		}
		mutex.Lock()
		defer mutex.Unlock()
		nodes = append(nodes, of)
		return nil
	})
	return nodes, err
}

// attach puts a joining node on the tenancy's VLAN, and powers it on.
func (m *metal) attach(ctx context.Context, tenancy driver.Tenancy, of driver.Node, joining bool) error {
	n, err := m.node(of)
	if err != nil {
		return err
	}
	if joining {
		if err := n.bmc.Set(ctx, false); err != nil {
			return err
		}
		if err := m.partition(ctx, "join", tenancy, n); err != nil {
			return err
		}
		if err := n.leaf.Set(ctx, n.Port, m.attached(tenancy)); err != nil {
			return err
		}
	}
	return n.bmc.Set(ctx, true)
}

func (m *metal) detachAll(ctx context.Context, tenancy driver.Tenancy, nodes []driver.Node) error {
	return each(nodes, func(of driver.Node) error {
		n, port, err := m.look(ctx, of)
		if err != nil {
			return err
		}
		if m.foreign(tenancy, port) {
			m.logger.Warn("a node on another tenancy's VLAN is left alone", "node", n.MAC, "vlan", port.VLAN)
			return nil
		}
		if err := n.leaf.Set(ctx, n.Port, m.parked()); err != nil {
			return err
		}
		// A dead BMC must not hold up the tenancy. The node is cut off, and its wipe will fail with the reason.
		if err := n.bmc.Set(ctx, false); err != nil {
			m.logger.Warn("a node is cut off, but may still be running", "node", n.MAC, "error", err)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return m.partition(ctx, "leave", tenancy, n)
	})
}

func (m *metal) look(ctx context.Context, of driver.Node) (*node, gnmi.Port, error) {
	n, err := m.node(of)
	if err != nil {
		return nil, gnmi.Port{}, err
	}
	port, err := n.leaf.Get(ctx, n.Port)
	return n, port, err
}

func (m *metal) foreign(tenancy driver.Tenancy, port gnmi.Port) bool {
	return m.config.Networks.Leases(port.VLAN) && port.VLAN != m.vlan(tenancy)
}

func (m *metal) partition(ctx context.Context, action string, tenancy driver.Tenancy, n *node) error {
	return m.hook(ctx, "partition_hook", m.config.PartitionHook, n,
		"BILLET_ACTION="+action, "BILLET_TENANCY="+tenancy.UID, fmt.Sprint("BILLET_NETWORK=", tenancy.Network))
}

// hook runs a site's command, if it has one, in the site's folder and without the server's environment.
func (m *metal) hook(ctx context.Context, name string, line []string, n *node, environment ...string) error {
	if len(line) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Hour)
	defer cancel()
	command := exec.CommandContext(ctx, line[0], line[1:]...)
	command.Dir, command.WaitDelay = m.dir, 5*time.Second
	command.Env = append(environment, "PATH="+os.Getenv("PATH"), "HOME="+os.Getenv("HOME"),
		"BILLET_MAC="+n.MAC, "BILLET_SHAPE="+n.Shape, "BILLET_POWER_URI="+n.PowerURI)
	output, err := command.CombinedOutput()
	if err == nil {
		return nil
	}
	text := strings.TrimSpace(string(output))
	last := fmt.Errorf("%s", text[strings.LastIndex(text, "\n")+1:])
	return fmt.Errorf("%s failed for node %s: %w: %.300s", name, n.MAC, err, diag.Printable(n.account.Scrub(last).Error()))
}
