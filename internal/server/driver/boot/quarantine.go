package boot

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/driver/image"
)

const (
	// reserved addresses at the start of the Quarantine subnet are for servers.
	reserved = 16
	// maxReport is room for some thousand disks.
	maxReport = 256 << 10
)

// Quarantine boots nodes into the wipe and takes their reports. It answers only the nodes that
// this process is wiping, so several servers can share the network.
type Quarantine struct {
	subnet     netip.Prefix
	config     DHCP
	image      *image.Image
	kernelArgs []string

	ready   chan struct{}
	mutex   sync.Mutex
	dnsmasq dnsmasq
	boots   map[netip.Addr]*Boot
}

// NewQuarantine prepares the service on an interface, whose subnet must have room for all the site's nodes.
func NewQuarantine(device string, port, nodes int, from *image.Image, kernelArgs []string) (*Quarantine, error) {
	own, err := addressOf(device)
	if err != nil {
		return nil, fmt.Errorf("the Quarantine interface %s: %w", device, err)
	}
	if start := own.Masked().Addr(); !own.Addr().Less(Offset(start, reserved)) || !own.Contains(Offset(start, reserved+nodes)) {
		return nil, fmt.Errorf("the Quarantine interface %s has %s; it needs one of the first %d addresses of a subnet with room for %d nodes after them",
			device, own, reserved-1, nodes)
	}
	return &Quarantine{
		subnet: own.Masked(), image: from, kernelArgs: kernelArgs, ready: make(chan struct{}), boots: map[netip.Addr]*Boot{},
		config: DHCP{Interface: device, Subnet: own, Server: netip.AddrPortFrom(own.Addr(), uint16(port))},
	}, nil
}

func addressOf(device string) (netip.Prefix, error) {
	link, err := net.InterfaceByName(device)
	if err != nil {
		return netip.Prefix{}, err
	}
	addresses, err := link.Addrs()
	if err != nil {
		return netip.Prefix{}, err
	}
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().Is4() {
			return prefix, nil
		}
	}
	return netip.Prefix{}, &net.AddrError{Err: "it has no IPv4 address"}
}

// Subnet returns the addresses of the Quarantine network.
func (q *Quarantine) Subnet() netip.Prefix { return q.subnet }

// Run serves DHCP, TFTP and HTTP until ctx ends.
func (q *Quarantine) Run(ctx context.Context, logger *slog.Logger) error {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /"+ScriptName, q.script)
	routes.HandleFunc("POST /report", q.report)
	for _, name := range []string{image.Kernel, image.Initrd} {
		routes.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, q.image.Path(name)) })
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return driver.Serve(ctx, q.config.Server.String(), routes) })
	group.Go(func() error {
		return q.dnsmasq.run(ctx, q.config, q.image, logger, sync.OnceFunc(func() { close(q.ready) }))
	})
	return group.Wait()
}

// Expect lets a node boot once, until forget is called. position is its place in the site's list.
func (q *Quarantine) Expect(ctx context.Context, mac string, position int) (boot *Boot, forget func(), err error) {
	select {
	case <-q.ready:
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	address := Offset(q.subnet.Addr(), reserved+position)
	boot = &Boot{mac: mac, started: make(chan struct{}), ended: make(chan struct{})}
	return boot, func() { _ = q.set(address, nil) }, q.set(address, boot)
}

func (q *Quarantine) set(address netip.Addr, boot *Boot) error {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.boots[address] = boot; boot == nil {
		delete(q.boots, address)
	}
	var hosts strings.Builder
	for address, boot := range q.boots {
		fmt.Fprintf(&hosts, "%s,%s\n", boot.mac, address)
	}
	return q.dnsmasq.setHosts(hosts.String())
}

func peer(r *http.Request) netip.Addr {
	address, _ := netip.ParseAddrPort(r.RemoteAddr)
	return address.Addr()
}

// end spends the token of the caller's boot. The mutex must be held.
func (q *Quarantine) end(r *http.Request, record driver.WipeRecord, fault error) {
	boot := q.boots[peer(r)]
	delete(q.boots, peer(r))
	boot.record, boot.fault = record, fault
	close(boot.ended)
}

func (q *Quarantine) script(w http.ResponseWriter, r *http.Request) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	boot := q.boots[peer(r)]
	if boot == nil || boot.token != "" {
		if boot != nil {
			q.end(r, driver.WipeRecord{}, errors.New("its boot script was asked for twice: the node restarted during its wipe, or another machine has its address"))
		}
		http.NotFound(w, r)
		return
	}
	boot.token = rand.Text()
	close(boot.started)
	_, _ = io.WriteString(w, Script("wipe", q.kernelArgs, "billet_mac="+boot.mac, "billet_server="+q.config.Server.String(), "billet_token="+boot.token))
}

func (q *Quarantine) report(w http.ResponseWriter, r *http.Request) {
	var record driver.WipeRecord
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReport)).Decode(&record); err != nil || len(record.Checks) == 0 {
		http.Error(w, "not a report", http.StatusBadRequest)
		return
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	boot := q.boots[peer(r)]
	if boot == nil || boot.token == "" ||
		subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+boot.token)) != 1 {
		http.Error(w, "not the token of this boot", http.StatusForbidden)
		return
	}
	q.end(r, record, nil)
}
