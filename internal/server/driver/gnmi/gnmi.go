// Package gnmi sets the access VLANs of switch ports, over gNMI with the OpenConfig models.
package gnmi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"

	"github.com/billet/billet/internal/server/driver"
)

// limit bounds one call, and the wait for a change to show in the switch's state.
const limit = 30 * time.Second

// Port is the state of an access port.
type Port struct {
	VLAN    int
	Enabled bool
}

// Switch is one gNMI target.
type Switch struct {
	address string
	account driver.Account
	client  pb.GNMIClient
	// Many switches refuse a second change while they commit the first.
	changing sync.Mutex
}

// New returns the switch at HOST:PORT. It connects when first used.
func New(address string, account driver.Account) (*Switch, error) {
	connection, err := grpc.NewClient("passthrough:///"+address, grpc.WithNoProxy(), grpc.WithTransportCredentials(credentials.NewTLS(account.TLS)))
	return &Switch{address: address, account: account, client: pb.NewGNMIClient(connection)}, err
}

// Get reads what a port is doing, which may differ from what it was told.
func (s *Switch) Get(ctx context.Context, name string) (port Port, err error) {
	err = s.call(ctx, name, func(ctx context.Context) error {
		reply, err := s.client.Get(ctx, &pb.GetRequest{
			Encoding: pb.Encoding_JSON_IETF,
			Path:     []*pb.Path{path(name, "ethernet/switched-vlan/state"), path(name, "state/enabled")},
		})
		if err == nil {
			port, err = parse(reply)
		}
		return err
	})
	return port, err
}

// Set changes a port in one transaction, and returns once the change can be read back.
func (s *Switch) Set(ctx context.Context, name string, want Port) error {
	update := func(leaf, value string) *pb.Update {
		return &pb.Update{Path: path(name, leaf), Val: &pb.TypedValue{Value: &pb.TypedValue_JsonIetfVal{JsonIetfVal: []byte(value)}}}
	}
	s.changing.Lock()
	err := s.call(ctx, name, func(ctx context.Context) error {
		_, err := s.client.Set(ctx, &pb.SetRequest{Update: []*pb.Update{
			update("ethernet/switched-vlan/config/interface-mode", `"ACCESS"`),
			update("ethernet/switched-vlan/config/access-vlan", strconv.Itoa(want.VLAN)),
			update("config/enabled", strconv.FormatBool(want.Enabled)),
		}})
		return err
	})
	s.changing.Unlock()
	if err != nil {
		return err
	}
	return driver.Await(ctx, limit, 500*time.Millisecond, func(ctx context.Context) error {
		got, err := s.Get(ctx, name)
		if err == nil && got != want {
			return fmt.Errorf("switch %s accepted %+v for port %s, but reports %+v", s.address, want, name, got)
		}
		return err
	})
}

func (s *Switch) call(ctx context.Context, port string, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err := request(metadata.AppendToOutgoingContext(ctx, "username", s.account.User, "password", s.account.Password.Reveal())); err != nil {
		return s.account.Scrub(fmt.Errorf("switch %s, port %s: %w", s.address, port, err))
	}
	return nil
}

func path(port, below string) *pb.Path {
	elements := []*pb.PathElem{{Name: "interfaces"}, {Name: "interface", Key: map[string]string{"name": port}}}
	for name := range strings.SplitSeq(below, "/") {
		elements = append(elements, &pb.PathElem{Name: name})
	}
	return &pb.Path{Elem: elements}
}

// parse takes the leaves however a target groups them: singly or as a container, typed or as JSON.
func parse(reply *pb.GetResponse) (Port, error) {
	found := leaves{}
	for _, notification := range reply.GetNotification() {
		for _, update := range notification.GetUpdate() {
			var name string
			for _, element := range append(notification.GetPrefix().GetElem(), update.GetPath().GetElem()...) {
				name = element.GetName()
			}
			found.add(name, decode(update.GetVal()))
		}
	}
	enabled, err := strconv.ParseBool(found["enabled"])
	vlan, noVLAN := strconv.Atoi(found["access-vlan"])
	switch mode := found["interface-mode"]; {
	case mode != "" && mode != "ACCESS":
		return Port{}, fmt.Errorf("its mode is %.20q; a node must be on an access port", mode)
	case err != nil, noVLAN != nil:
		return Port{}, errors.New("it reports no access VLAN; make it an access port on the Quarantine VLAN")
	}
	return Port{VLAN: vlan, Enabled: enabled}, nil
}

func decode(typed *pb.TypedValue) (value any) {
	switch v := typed.GetValue().(type) {
	case *pb.TypedValue_JsonIetfVal:
		_ = json.Unmarshal(v.JsonIetfVal, &value)
	case *pb.TypedValue_JsonVal:
		_ = json.Unmarshal(v.JsonVal, &value)
	case *pb.TypedValue_StringVal:
		value = v.StringVal
	case *pb.TypedValue_UintVal:
		value = v.UintVal
	case *pb.TypedValue_BoolVal:
		value = v.BoolVal
	}
	return value
}

// leaves are values by name, without the name of their YANG module.
type leaves map[string]string

func (l leaves) add(name string, value any) {
	container, nested := value.(map[string]any)
	if !nested {
		l[name[strings.Index(name, ":")+1:]] = fmt.Sprint(value)
	}
	for name, value := range container {
		l.add(name, value)
	}
}
