// Package network gives a tenancy a bridge on each hypervisor, joined to the others and to the switches by VXLAN.
package network

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/billet/billet/internal/diag"
)

// guard keeps frames from tenancies away from the hypervisor itself, which would
// otherwise answer on a bridge for every address that it has on other interfaces.
const guard = `add table bridge billet
add chain bridge billet input { type filter hook input priority -300; }
flush chain bridge billet input
add rule bridge billet input iifname "blt*" drop
`

// seal does most of that again on the bridge itself, where no reload of the host's firewall can remove it.
// The program is one BPF instruction: return TC_ACT_SHOT.
const seal = `qdisc replace dev %[1]s clsact
filter replace dev %[1]s ingress pref 1 handle 1 bpf direct-action bytecode "1,6 0 0 2"
`

// Segment is one tenancy's network.
type Segment struct {
	Number int
	// Owner is the tenancy's UID: letters and digits.
	Owner     string
	VNI, Port int
	// VTEPs are all the hosts and switches that broadcasts go to.
	VTEPs []netip.Addr
}

// Bridge returns the name of the segment's bridge.
func (s Segment) Bridge() string { return fmt.Sprintf("billet%d", s.Number) }

// Device returns the name that a port of the bridge must have for the guard to cover it.
func (s Segment) Device(purpose string) string { return fmt.Sprintf("blt%d-%s", s.Number, purpose) }

// Host is a hypervisor's network stack.
type Host struct {
	// Command is put before each command to run it there. Every argument is a fixed word, so it may be ssh.
	Command []string
	VTEP    netip.Addr
}

// Owner returns the UID of the tenancy that has the segment's number on this host, or "".
func (h Host) Owner(ctx context.Context, segment Segment) (string, error) {
	links, err := h.links(ctx)
	return links[segment.Bridge()], err
}

// Ensure makes what is missing of a segment that is free or already its owner's.
func (h Host) Ensure(ctx context.Context, segment Segment) error {
	links, err := h.links(ctx)
	if err != nil {
		return err
	}
	bridge, vxlan := segment.Bridge(), segment.Device("vxlan")
	var setup, flood strings.Builder
	if _, exists := links[bridge]; !exists {
		fmt.Fprintf(&setup, "link add name %s type bridge mcast_snooping 0\n", bridge)
	}
	fmt.Fprintf(&setup, "link set dev %s alias %s addrgenmode none\n", bridge, segment.Owner)
	if _, exists := links[vxlan]; !exists {
		fmt.Fprintf(&setup, "link add name %s mtu 1500 type vxlan id %d local %s dstport %d\n", vxlan, segment.VNI, h.VTEP, segment.Port)
	}
	fmt.Fprintf(&setup, "link set dev %s addrgenmode none master %s\n", vxlan, bridge)
	for _, peer := range segment.VTEPs {
		if peer != h.VTEP {
			fmt.Fprintf(&flood, "fdb append 00:00:00:00:00:00 dev %s dst %s\n", vxlan, peer)
		}
	}
	for _, step := range []struct{ command, script string }{
		{"nft -f -", guard},
		{"ip -batch -", setup.String()},
		{"tc -batch -", fmt.Sprintf(seal, bridge)},
		{"ip -batch -", fmt.Sprintf("link set dev %s up\nlink set dev %s up\n", vxlan, bridge)},
		{"bridge -batch -", flood.String()},
	} {
		if _, err := h.run(ctx, step.script, strings.Fields(step.command)...); err != nil {
			return err
		}
	}
	return nil
}

// Remove takes away what exists of a segment. The bridge, which names the owner, goes last.
func (h Host) Remove(ctx context.Context, segment Segment) error {
	links, err := h.links(ctx)
	if err != nil {
		return err
	}
	var script strings.Builder
	for _, name := range []string{segment.Device("vxlan"), segment.Bridge()} {
		if _, exists := links[name]; exists {
			fmt.Fprintf(&script, "link delete dev %s\n", name)
		}
	}
	_, err = h.run(ctx, script.String(), "ip", "-batch", "-")
	return err
}

// links returns the alias of every interface, by name.
func (h Host) links(ctx context.Context) (map[string]string, error) {
	output, err := h.run(ctx, "", "ip", "-json", "link", "show")
	if err != nil {
		return nil, err
	}
	var links []struct{ IfName, IfAlias string }
	if err := json.Unmarshal(output, &links); err != nil {
		return nil, fmt.Errorf("host %s: reading its interfaces: %w", h.VTEP, err)
	}
	aliases := map[string]string{}
	for _, link := range links {
		aliases[link.IfName] = link.IfAlias
	}
	return aliases, nil
}

func (h Host) run(ctx context.Context, input string, arguments ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	line := slices.Concat(h.Command, arguments)
	command := exec.CommandContext(ctx, line[0], line[1:]...)
	var complaint bytes.Buffer
	command.Stdin, command.Stderr, command.WaitDelay = strings.NewReader(input), &complaint, 5*time.Second
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("host %s: %s: %w: %s", h.VTEP, arguments[0], err, diag.Printable(strings.TrimSpace(complaint.String())))
	}
	return output, nil
}
