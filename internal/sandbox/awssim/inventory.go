package awssim

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Inventory lists what exists, sorted, a line each: a sort of thing, then its name. Terminated clusters are left out.
func (s *Sim) Inventory() []string {
	s.store.Lock()
	defer s.store.Unlock()
	now := time.Now()
	lines := slices.Concat(
		each(s.roles.All(), func(r *role) string { return "role " + r.Name }),
		each(s.profiles.All(), func(p *profile) string { return "profile " + p.Name }),
		each(s.groups.All(), func(g *securityGroup) string { return "security-group " + g.Name }),
		each(s.records.All(), func(r *recordSet) string { return "record " + r.Name }),
		each(s.parameters.All(), func(p *parameter) string { return "parameter " + p.Name }),
	)
	for _, e := range s.endpoints.All() {
		if e.Gone.IsZero() {
			lines = append(lines, "endpoint "+strings.Join(e.RouteTables, " "))
		}
	}
	for _, k := range s.clusters.All() {
		if k.Stranded {
			lines = append(lines, "stranded-instances "+k.Name)
		}
		if !k.over(now) {
			lines = append(lines, "cluster "+k.Name)
		}
	}
	slices.Sort(lines)
	return lines
}

// Launch is a cluster that was launched, as it is now.
type Launch struct {
	ID, Name, State string
	// Groups has "ROLE COUNT" for each instance group, and Steps "NAME STATE" for each step, oldest first.
	Groups, Steps []string
}

// Launches lists every cluster there has ever been, oldest first.
func (s *Sim) Launches() []Launch {
	s.store.Lock()
	defer s.store.Unlock()
	now := time.Now()
	return each(s.clusters.All(), func(k *cluster) Launch {
		return Launch{
			ID: k.ID, Name: k.Name, State: k.state(now),
			Groups: each(k.Groups, func(g *instanceGroup) string { return fmt.Sprint(g.Role, " ", g.Count) }),
			Steps:  each(k.Steps, func(s *step) string { return s.Name + " " + s.state(k, now) }),
		}
	})
}
