package admin

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/billet/billet/internal/tenancy/client"
	"github.com/billet/billet/internal/tenancy/wire"
)

func (t tree) node() *cobra.Command {
	enrol := t.wipeCommand("enrol", "Wipe new nodes, and add them to the pool", wire.EnrolNodes, wire.NodeNew)
	enrol.Aliases = []string{"enroll"}
	return group("node", "Manage the bare-metal nodes of a tenancy server",
		t.listNodes(), t.command("pool", "Count the nodes of each shape by state", showPool), enrol,
		t.wipeCommand("retry", "Wipe and check again the nodes that failed in Quarantine", wire.RetryNodes, wire.NodeFailed),
		t.command("assign TENANCY MAC...", "Grow a tenancy by these very nodes", func(s session, args []string) error {
			return s.do(client.To(wire.AddNodes, args[0]).With(wire.Nodes{Nodes: args[1:]}), "assigned to "+args[0]+": "+strings.Join(args[1:], ", "))
		}),
		t.command("power MAC [on|off|cycle]", "Show or change a leased node's power", power), t.listWipes(),
	)
}

func nodeStates() []string {
	return []string{wire.NodeAvailable, wire.NodeLeased, wire.NodeLeaving, wire.NodeWiping, wire.NodeFailed, wire.NodeNew}
}

// nodes returns, in order of MAC, those that fit each field of like that is not empty.
func (s session) nodes(like wire.Node) ([]wire.Node, error) {
	nodes, err := sorted(s, client.To(wire.ListNodes), func(n wire.Node) string { return n.MAC })
	differs := func(want, got string) bool { return want != "" && !strings.EqualFold(want, got) }
	return slices.DeleteFunc(nodes, func(n wire.Node) bool {
		return (like.Tenancy != "" && like.Tenancy != n.Tenancy) || differs(like.State, n.State) || differs(like.Shape, n.Shape)
	}), err
}

// place spells a tenancy's name or UID, Quarantine or Available as a node does. A slip is an error, not an empty list.
func (s session) place(ident string) (string, error) {
	for _, fixed := range []string{"", wire.Quarantine, wire.Available} {
		if strings.EqualFold(ident, fixed) {
			return fixed, nil
		}
	}
	tenancy, err := client.Call[wire.Tenancy](s.ctx, s.api, client.To(wire.GetTenancy, ident))
	return tenancy.Name, err
}

func (t tree) listNodes() *cobra.Command {
	var like wire.Node
	command := t.command("list", "List the nodes", func(s session, _ []string) error {
		if like.State != "" && !slices.Contains(nodeStates(), strings.ToLower(like.State)) {
			return fmt.Errorf("unknown state %q; the states are %s", like.State, strings.Join(nodeStates(), ", "))
		}
		var err error
		if like.Tenancy, err = s.place(like.Tenancy); err != nil {
			return err
		}
		nodes, err := s.nodes(like)
		if err != nil {
			return err
		}
		return table(s, "nodes", nodes, "MAC SHAPE TENANCY STATE REASON", func(n wire.Node) []string {
			return []string{n.MAC, n.Shape, n.Tenancy, n.State, n.Reason}
		})
	})
	command.Flags().StringVar(&like.Tenancy, "tenancy", "", "only those in this `tenancy`, or in Quarantine or Available")
	command.Flags().StringVar(&like.Shape, "shape", "", "only those of this `shape`")
	command.Flags().StringVar(&like.State, "state", "", "only those in this `state`: "+strings.Join(nodeStates(), ", "))
	return command
}

func showPool(s session, _ []string) error {
	site, err := client.Call[wire.Site](s.ctx, s.api, client.To(wire.GetSite))
	if err != nil {
		return err
	}
	rows := [][]string{strings.Fields("SHAPE " + strings.ToUpper(strings.Join(nodeStates(), " ")))}
	for _, shape := range slices.Sorted(maps.Keys(site.Shapes)) {
		row := []string{shape}
		for _, state := range nodeStates() {
			row = append(row, number(site.Shapes[shape][state]))
		}
		rows = append(rows, row)
	}
	return s.Print(site, rows)
}

// wipeCommand starts wipes. With --all it still names the nodes, so that only those that were agreed to are wiped.
func (t tree) wipeCommand(name, short string, route wire.Route, state string) *cobra.Command {
	var all bool
	command := t.command(name+" [MAC...]", short, func(s session, macs []string) error {
		if all == (len(macs) > 0) {
			return errors.New("name the nodes by MAC, or pass --all")
		}
		var err error
		if all {
			var nodes []wire.Node
			nodes, err = s.nodes(wire.Node{State: state})
			for _, node := range nodes {
				macs = append(macs, node.MAC)
			}
		}
		if err == nil && len(macs) > 0 {
			if err = s.Confirm("Erase every disk of " + countNodes(macs) + "?"); err == nil {
				macs, err = client.Call[[]string](s.ctx, s.api, client.To(route).With(wire.Nodes{Nodes: macs}))
			}
		}
		if err != nil {
			return err
		}
		done := either(len(macs) == 0, "no node is in the state "+state, "started to wipe "+countNodes(macs))
		return s.Print(map[string][]string{"wiping": append([]string{}, macs...)}, [][]string{{done}})
	})
	command.Flags().BoolVar(&all, "all", false, "every node in the state "+state)
	return command
}

func countNodes(macs []string) string {
	const most = 20
	return fmt.Sprintf("%d %s (%s%s)", len(macs), either(len(macs) == 1, "node", "nodes"),
		strings.Join(macs[:min(len(macs), most)], ", "), either(len(macs) > most, ", ...", ""))
}

func power(s session, args []string) error {
	request := client.To(wire.GetPower, args[0])
	if len(args) > 1 {
		want := strings.ToLower(args[1])
		if want == "off" || want == "cycle" {
			if err := s.Confirm("Cut the power of " + args[0] + ", and with it any job that runs there?"); err != nil {
				return err
			}
		}
		request = client.To(wire.SetPower, args[0]).With(wire.Power{Power: want})
	}
	state, err := client.Call[wire.Power](s.ctx, s.api, request)
	if err != nil {
		return err
	}
	return s.Print(state, [][]string{{state.Power}})
}

func (t tree) listWipes() *cobra.Command {
	query := url.Values{}
	command := t.command("wipes", "List the records of wipes; -o json has each disk and check", func(s session, _ []string) error {
		return list(s, client.Request{Route: wire.ListWipes, Query: query}, "wipes", "ID FINISHED MAC AFTER DISKS RESULT", func(w wire.Wipe) []string {
			return []string{number(w.ID), when(w.Finished), w.MAC, w.Tenancy, number(len(w.Disks)), either(w.OK, "verified", "FAILED: "+w.Reason)}
		})
	})
	filters(command, query, map[string]string{"node": "only those of the node with this `MAC`", "tenancy": "only those that ended a lease to this `tenancy`"})
	return command
}
