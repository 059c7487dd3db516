package emr

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	emrtypes "github.com/aws/aws-sdk-go-v2/service/emr/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/emr/record"
)

// This file reads Route 53, which allows an account five calls a second.

const (
	recordsPerPage   = 300
	maxSearchedPages = 50
)

// zone is a hosted zone.
type zone struct {
	id, name string
	// pages is how many calls it takes to list.
	pages   int
	records cloud.Shared[map[string]*types.ResourceRecordSet]
}

func newZone(live *types.HostedZone) *zone {
	return &zone{id: lastSegment(*live.Id), name: hostName(live.Name), pages: 1 + int(aws.ToInt64(live.ResourceRecordSetCount)/recordsPerPage)}
}

func hostName(name *string) string {
	return strings.ToLower(strings.TrimSuffix(aws.ToString(name), "."))
}

// readZones reads one zone, which is nil if it does not exist.
func (r *region) readZones(ctx context.Context, ids []string) (map[string]*zone, error) {
	reply, err := r.DNS.GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: &ids[0]})
	if err != nil {
		return nil, cloud.Ignore(err, "NoSuchHostedZone")
	}
	return map[string]*zone{ids[0]: newZone(reply.HostedZone)}, nil
}

// listZone returns a record of each name.
func (r *region) listZone(ctx context.Context, z *zone) (map[string]*types.ResourceRecordSet, error) {
	byName, input := map[string]*types.ResourceRecordSet{}, &route53.ListResourceRecordSetsInput{HostedZoneId: &z.id}
	for {
		page, err := r.DNS.ListResourceRecordSets(ctx, input)
		if err != nil {
			return nil, err
		}
		for _, set := range page.ResourceRecordSets {
			byName[hostName(set.Name)] = &set
		}
		if !page.IsTruncated {
			return byName, nil
		}
		input.StartRecordName, input.StartRecordType, input.StartRecordIdentifier = page.NextRecordName, page.NextRecordType, page.NextRecordIdentifier
	}
}

// readHost returns a record of that name, or nil. A CNAME has no other beside it.
func (r *region) readHost(ctx context.Context, h record.Host) (*types.ResourceRecordSet, error) {
	reply, err := r.DNS.ListResourceRecordSets(ctx, &route53.ListResourceRecordSetsInput{HostedZoneId: &h.Zone, StartRecordName: aws.String(h.Name + "."), MaxItems: aws.Int32(1)})
	if err != nil || len(reply.ResourceRecordSets) == 0 || hostName(reply.ResourceRecordSets[0].Name) != h.Name {
		return nil, cloud.Ignore(err, "NoSuchHostedZone")
	}
	return &reply.ResourceRecordSets[0], nil
}

// plannedHost is readHost for plans. The clusters in a zone share a listing of it, if that takes fewer calls.
func (r *region) plannedHost(ctx context.Context, h record.Host, clusters int) (*types.ResourceRecordSet, error) {
	if clusters > 1 {
		zones, err := r.zones.Get(ctx, h.Zone)
		if err != nil {
			return nil, err
		}
		if z := zones[h.Zone]; z != nil && z.pages < clusters {
			byName, err := z.records.Get(ctx, func() (map[string]*types.ResourceRecordSet, error) { return r.listZone(ctx, z) })
			return byName[h.Name], err
		}
	}
	return r.readHost(ctx, h)
}

// hostsOf searches the account's zones for the names that point at a cluster. With an error come those found so far.
func (r *region) hostsOf(ctx context.Context, cluster *emrtypes.Cluster) (hosts []record.Host, err error) {
	zones, err := cloud.Pages(func(token *string) ([]types.HostedZone, *string, error) {
		page, err := r.DNS.ListHostedZones(ctx, &route53.ListHostedZonesInput{Marker: token})
		if err != nil {
			return nil, nil, err
		}
		return page.HostedZones, page.NextMarker, nil
	})
	pages := 0
	for _, live := range zones {
		z := newZone(&live)
		if pages += z.pages; pages > maxSearchedPages {
			return hosts, errors.New("there are too many zones and records")
		}
		byName, err := r.listZone(ctx, z)
		if err != nil {
			return hosts, err
		}
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			// A wildcard comes escaped.
			if pointsAt(byName[name], cluster) && !strings.Contains(name, `\`) {
				hosts = append(hosts, record.Host{Zone: z.id, Name: name})
			}
		}
	}
	return hosts, err
}
