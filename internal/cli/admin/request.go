package admin

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/tenancy/client"
	"github.com/billet/billet/internal/tenancy/wire"
)

func (t tree) request() *cobra.Command {
	return group("request", "Make and answer tenancies' requests for another number of nodes",
		t.command("list", "List the requests that await an answer", func(s session, _ []string) error {
			return list(s, client.To(wire.ListRequests), "requests", "UID TENANCY SHAPE HAS WANTS WIPES MADE", func(r wire.Request) []string {
				return []string{r.UID, r.Tenancy, r.Shape, number(r.Current), number(r.Count), strings.Join(r.Wipe, ","), when(r.Created)}
			})
		}),
		t.command("create COUNT [SHAPE]", "With a tenancy's token, ask for this many nodes in all", createRequest),
		t.approveRequest(),
		t.command("deny UID|TENANCY", "Drop a request", func(s session, args []string) error {
			request, err := s.findRequest(args[0])
			if err != nil {
				return err
			}
			return s.do(client.To(wire.DenyRequest, request.UID), "denied "+describe(request))
		}),
	)
}

func createRequest(s session, args []string) error {
	count, err := strconv.Atoi(args[0])
	if err != nil {
		return fmt.Errorf("the count must be a whole number, not %q", args[0])
	}
	return s.do(client.To(wire.RequestCount).With(wire.Count{Count: count, Shape: strings.Join(args[1:], "")}), "requested; the superadministrator decides")
}

func (t tree) approveRequest() *cobra.Command {
	var allowDisruption bool
	command := t.command("approve UID|TENANCY", "Resize a tenancy as it asked", func(s session, args []string) error {
		request, err := s.findRequest(args[0])
		if err != nil {
			return err
		}
		question := "Approve " + describe(request)
		if len(request.Wipe) > 0 {
			if !allowDisruption {
				return fmt.Errorf("this wipes %s; pass --allow-disruption to go ahead", countNodes(request.Wipe))
			}
			question += ", and wipe " + countNodes(request.Wipe)
		}
		if err := s.Confirm(question + "?"); err != nil {
			return err
		}
		return s.do(client.To(wire.ApproveRequest, request.UID).With(wire.Approval{Wipe: request.Wipe}), "approved "+describe(request))
	})
	command.Flags().BoolVar(&allowDisruption, "allow-disruption", false, "allow a shrink, which wipes the nodes that leave")
	return command
}

func (s session) findRequest(ident string) (wire.Request, error) {
	requests, err := client.Call[[]wire.Request](s.ctx, s.api, client.To(wire.ListRequests))
	if err != nil {
		return wire.Request{}, err
	}
	requests = slices.DeleteFunc(requests, func(r wire.Request) bool { return r.UID != ident && r.Tenancy != ident })
	switch len(requests) {
	case 0:
		return wire.Request{}, fmt.Errorf("the request %q: %w", ident, engine.ErrNotFound)
	case 1:
		return requests[0], nil
	}
	return wire.Request{}, fmt.Errorf("%s has %d requests; name one by the UID that `billet request list` shows", ident, len(requests))
}

func describe(r wire.Request) string {
	return fmt.Sprintf("the request of %s to go from %d to %d nodes of shape %s", r.Tenancy, r.Current, r.Count, r.Shape)
}
