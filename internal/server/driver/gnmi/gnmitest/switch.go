// Package gnmitest is a stand-in for a switch: a gNMI target with a few OpenConfig leaves, for tests and the lab.
package gnmitest

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"

	pb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/billet/billet/internal/server/driver/gnmi"
)

// Switch is the target. Its fields must not change once it serves.
type Switch struct {
	pb.UnimplementedGNMIServer
	User, Password string
	// Ports holds each port's state at the start.
	Ports map[string]gnmi.Port
	// Apply, if set, carries a change out. If it returns false the change is accepted and has no effect.
	Apply func(name string, port gnmi.Port) bool

	mutex sync.Mutex
}

// Serve answers on the listener until ctx ends.
func (s *Switch) Serve(ctx context.Context, listener net.Listener, certificate tls.Certificate) error {
	server := grpc.NewServer(grpc.Creds(credentials.NewServerTLSFromCert(&certificate)), grpc.UnaryInterceptor(s.admit))
	pb.RegisterGNMIServer(server, s)
	defer context.AfterFunc(ctx, server.Stop)()
	return server.Serve(listener)
}

// Port returns a port's present state.
func (s *Switch) Port(name string) gnmi.Port {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.Ports[name]
}

func (s *Switch) admit(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	given := func(key, want string) bool { return slices.Contains(metadata.ValueFromIncomingContext(ctx, key), want) }
	if !given("username", s.User) || !given("password", s.Password) {
		return nil, status.Error(codes.Unauthenticated, "wrong user name or password")
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return handle(ctx, request)
}

// Get answers in JSON_IETF, with module names as RFC 7951 has them.
func (s *Switch) Get(_ context.Context, request *pb.GetRequest) (*pb.GetResponse, error) {
	reply := &pb.GetResponse{}
	for _, path := range request.GetPath() {
		name, below := split(path)
		port, exists := s.Ports[name]
		value, known := map[string]string{
			"state/enabled":                fmt.Sprint(port.Enabled),
			"ethernet/switched-vlan/state": fmt.Sprintf(`{"openconfig-vlan:interface-mode": "ACCESS", "openconfig-vlan:access-vlan": %d}`, port.VLAN),
		}[below]
		if !exists || !known {
			return nil, status.Errorf(codes.NotFound, "no %s on interface %q", below, name)
		}
		update := &pb.Update{Path: path, Val: &pb.TypedValue{Value: &pb.TypedValue_JsonIetfVal{JsonIetfVal: []byte(value)}}}
		reply.Notification = append(reply.Notification, &pb.Notification{Update: []*pb.Update{update}})
	}
	return reply, nil
}

// Set applies all updates or none.
func (s *Switch) Set(_ context.Context, request *pb.SetRequest) (*pb.SetResponse, error) {
	reply, next := &pb.SetResponse{}, maps.Clone(s.Ports)
	for _, update := range request.GetUpdate() {
		name, below := split(update.GetPath())
		port, exists := next[name]
		leaf := map[string]any{
			"config/enabled": &port.Enabled,
			"ethernet/switched-vlan/config/access-vlan":    &port.VLAN,
			"ethernet/switched-vlan/config/interface-mode": new(string),
		}[below]
		err := errors.New("not found")
		if exists && leaf != nil {
			err = json.Unmarshal(update.GetVal().GetJsonIetfVal(), leaf)
		}
		if err != nil {
			return nil, status.Errorf(codes.InvalidArgument, "%s on interface %q: %v", below, name, err)
		}
		next[name] = port
		reply.Response = append(reply.Response, &pb.UpdateResult{Path: update.GetPath(), Op: pb.UpdateResult_UPDATE})
	}
	for name, port := range next {
		if port != s.Ports[name] && (s.Apply == nil || s.Apply(name, port)) {
			s.Ports[name] = port
		}
	}
	return reply, nil
}

func split(path *pb.Path) (port, below string) {
	var names []string
	for _, element := range path.GetElem() {
		names, port = append(names, element.GetName()), port+element.GetKey()["name"]
	}
	return port, strings.TrimPrefix(strings.Join(names, "/"), "interfaces/interface/")
}
