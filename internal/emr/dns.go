package emr

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	emrtypes "github.com/aws/aws-sdk-go-v2/service/emr/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/emr/record"
	"github.com/billet/billet/internal/engine"
)

const hostTTL = 300

// host is a DNS name that the spec wants or the record lists. DNS records have no tags:
// one is ours if our record says that we made it, or if it points at our cluster.
type host struct {
	record.Host
	wanted bool
	live   *types.ResourceRecordSet
	// set tells that this run has made it.
	set bool
}

func (h *host) String() string { return "DNS record " + h.Name }

func target(set *types.ResourceRecordSet) string {
	if set == nil || set.Type != types.RRTypeCname || set.SetIdentifier != nil || len(set.ResourceRecords) != 1 {
		return ""
	}
	return strings.TrimSuffix(aws.ToString(set.ResourceRecords[0].Value), ".")
}

func pointsAt(set *types.ResourceRecordSet, cluster *emrtypes.Cluster) bool {
	return cluster != nil && target(set) != "" && strings.EqualFold(target(set), aws.ToString(cluster.MasterPublicDnsName))
}

func (p *planner) holds(h *host) bool {
	return target(h.live) != "" && (h.Made || pointsAt(h.live, p.cluster))
}

func zoneID(s *spec) string { return strings.TrimPrefix(s.ZoneID, "/hostedzone/") }

// readZone starts the read that readHosts will need.
func (p *planner) readZone(ctx context.Context) error {
	if zoneID(p.spec) == "" {
		return nil
	}
	return errOf(p.aws.zones.Get(ctx, zoneID(p.spec)))
}

func (p *planner) readHosts(ctx context.Context) error {
	if p.stored != nil {
		for _, stored := range p.stored.Hosts {
			p.hosts = append(p.hosts, &host{Host: stored})
		}
	}
	if zone := zoneID(p.spec); zone != "" {
		zones, err := p.aws.zones.Get(ctx, zone)
		switch {
		case err != nil:
			return err
		case zones[zone] != nil:
			p.wantHost(zone, zones[zone].name)
		case !p.deleting:
			return fmt.Errorf("zone_id: there is no hosted zone %s", zone)
		}
	}
	var reads []func(context.Context) error
	for _, h := range p.hosts {
		reads = append(reads, func(ctx context.Context) (err error) {
			h.live, err = p.aws.plannedHost(ctx, h.Host, p.client.zoneUsers[h.Zone])
			return err
		})
	}
	return together(ctx, reads...)
}

func defaultHostName(id identity) string { return "emr-master-" + id.names.Name() }

func (p *planner) wantHost(zone, zoneName string) {
	name := strings.ToLower(strings.TrimSuffix(cmp.Or(p.spec.MasterDNSName, defaultHostName(p.identity)), "."))
	if !strings.HasSuffix(name, "."+zoneName) {
		name += "." + zoneName
	}
	i := slices.IndexFunc(p.hosts, func(h *host) bool { return h.Zone == zone && h.Name == name })
	if i < 0 {
		i, p.hosts = len(p.hosts), append(p.hosts, &host{Host: record.Host{Zone: zone, Name: name}})
	}
	p.hosts[i].wanted = !p.deleting
}

func (p *planner) mayAdoptHost() bool {
	return p.Adopt && slices.ContainsFunc(p.hosts, func(h *host) bool { return h.wanted && h.live != nil && !p.holds(h) })
}

func (p *planner) planHosts(next decision, up *engine.Step) {
	for _, h := range p.hosts {
		switch {
		case !h.wanted:
			p.planHostRemoval(h)
		case !p.takeHost(h) || !next.launch && !p.running():
		case next.launch || !pointsAt(h.live, p.cluster) || aws.ToInt64(h.live.TTL) != hostTTL:
			switch {
			case h.live == nil:
				p.creates(h.String())
			case !next.launch && pointsAt(h.live, p.cluster):
				p.change(h.String()+" TTL", aws.ToInt64(h.live.TTL), hostTTL)
			default:
				p.change(h.String(), target(h.live), "the cluster's master node")
			}
			p.eager("point "+h.Name+" at the master node", func(ctx context.Context) error { return p.setHost(ctx, h) }, up)
		}
	}
}

// takeHost reports whether we may manage the name, and otherwise refuses the plan.
func (p *planner) takeHost(h *host) bool {
	rival := p.client.reserveHost(record.Host{Zone: h.Zone, Name: h.Name}, p.key())
	for _, other := range p.others {
		if other.ID != p.key() && !p.holds(h) && slices.Contains(other.Hosts, record.Host{Zone: h.Zone, Name: h.Name, Made: true}) {
			rival = other.ID
		}
	}
	switch {
	case rival != "":
		p.Refuse("%s is also that of %s; set master_dns_name", h, rival)
	case h.live != nil && target(h.live) == "":
		p.Refuse("%s exists and is not a plain CNAME; set master_dns_name", h)
	case h.live == nil:
		return true
	case p.holds(h) || p.take(h.String(), nil):
		h.Made = true
		return true
	}
	return false
}

func (p *planner) setHost(ctx context.Context, h *host) error {
	cluster := p.latest.Load()
	if ended(cluster) {
		return nil
	}
	if aws.ToString(cluster.MasterPublicDnsName) == "" {
		return fmt.Errorf("EMR gives no host name for the master node of %s", *cluster.Id)
	}
	live, err := p.aws.readHost(ctx, h.Host)
	action := types.ChangeActionUpsert
	switch {
	case err != nil:
		return err
	case live == nil:
		action = types.ChangeActionCreate
	case !h.Made && !pointsAt(live, cluster):
		return fmt.Errorf("%s has appeared since the plan, and is not ours", h)
	}
	err = p.changeHost(ctx, h, action, &types.ResourceRecordSet{
		Name: &h.Name, Type: types.RRTypeCname, TTL: aws.Int64(hostTTL), ResourceRecords: []types.ResourceRecord{{Value: cluster.MasterPublicDnsName}},
	})
	h.set = err == nil
	return err
}

func (p *planner) changeHost(ctx context.Context, h *host, action types.ChangeAction, set *types.ResourceRecordSet) error {
	_, err := p.aws.DNS.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: &h.Zone, ChangeBatch: &types.ChangeBatch{Changes: []types.Change{{Action: action, ResourceRecordSet: set}}},
	})
	if text := fmt.Sprint(err); cloud.Is(err, "InvalidChangeBatch", "InvalidInput") &&
		(strings.Contains(text, "already exists") || strings.Contains(text, "not found") || strings.Contains(text, "do not match")) {
		return fmt.Errorf("%s has just changed, and %w: %w", h, errUnseen, err)
	}
	return err
}

func (p *planner) planHostRemoval(h *host) *engine.Step {
	if p.holds(h) {
		h.Made = true
		p.deletes(h.String())
	} else if h.live != nil || p.stored == nil {
		return nil
	}
	return p.eager("delete "+h.String(), func(ctx context.Context) error {
		if h.live == nil && p.running() && time.Since(p.observed) < listingLag {
			return engine.NotYet("it may be too new to be listed")
		}
		// A delete must repeat the record exactly.
		live, err := p.aws.readHost(ctx, h.Host)
		if target(live) == "" || !h.Made && !pointsAt(live, p.cluster) {
			return err
		}
		return p.changeHost(ctx, h, types.ChangeActionDelete, live)
	})
}

// noteHosts adds to the record the names that we hold or mean to take.
func (p *planner) noteHosts(r *record.Record) {
	for _, h := range p.hosts {
		i := slices.IndexFunc(r.Hosts, func(stored record.Host) bool { return stored.Zone == h.Zone && stored.Name == h.Name })
		if i >= 0 {
			r.Hosts[i].Made = r.Hosts[i].Made || h.Made || h.set
		} else if h.wanted || h.Made {
			r.Hosts = append(r.Hosts, record.Host{Zone: h.Zone, Name: h.Name, Made: h.Made || h.set})
		}
	}
}

// concludeHosts drops from the record the names that have been deleted.
func (p *planner) concludeHosts(r *record.Record) {
	r.Hosts = slices.DeleteFunc(r.Hosts, func(stored record.Host) bool {
		return slices.ContainsFunc(p.hosts, func(h *host) bool { return !h.wanted && stored.Zone == h.Zone && stored.Name == h.Name })
	})
}
