package emr

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/emr/record"
	"github.com/billet/billet/internal/engine"
)

// A route table has room for one S3 endpoint, so clusters share it. It keeps the tags of the
// cluster that made it, and is deleted by whichever is the last to leave the table.

// endpoint is an S3 gateway endpoint.
type endpoint struct {
	id, vpc string
	tables  []string
	tags    map[string]string
}

func (e *endpoint) String() string { return "S3 endpoint " + e.id }

// namedAs reports whether it has the name tag that the Terraform module gives that cluster's endpoint.
func (e *endpoint) namedAs(cluster string) bool {
	return slices.Contains([]string{e.tags["Name"], e.tags["name"], e.tags["NAME"]}, cluster)
}

// endpoints are a region's, in the order of their ids, by route table and by their id tag.
type endpoints struct{ onTable, madeFor map[string][]*endpoint }

// endpointTable is where the spec needs an endpoint, if anywhere.
func endpointTable(s *spec) string {
	if s.SubnetType == "private" && s.CreateVPCEndpointS3 {
		return s.RouteTableID
	}
	return ""
}

func (r *region) s3Service() string { return "com.amazonaws." + r.Region + ".s3" }

func (r *region) listEndpoints(ctx context.Context, filters ...types.Filter) (endpoints, error) {
	filters = append(filters, filter("vpc-endpoint-type", string(types.VpcEndpointTypeGateway)))
	all, err := cloud.Pages(func(token *string) ([]types.VpcEndpoint, *string, error) {
		page, err := r.EC2.DescribeVpcEndpoints(ctx, &ec2.DescribeVpcEndpointsInput{Filters: filters, MaxResults: aws.Int32(1000), NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return page.VpcEndpoints, page.NextToken, nil
	})
	slices.SortFunc(all, func(a, b types.VpcEndpoint) int { return strings.Compare(*a.VpcEndpointId, *b.VpcEndpointId) })
	index := endpoints{map[string][]*endpoint{}, map[string][]*endpoint{}}
	for _, live := range all {
		if state := strings.ToLower(string(live.State)); state != "available" && state != "pending" || aws.ToString(live.ServiceName) != r.s3Service() {
			continue
		}
		e := &endpoint{id: *live.VpcEndpointId, vpc: aws.ToString(live.VpcId), tables: live.RouteTableIds, tags: ec2TagMap(live.Tags)}
		index.madeFor[e.tags[idTag]] = append(index.madeFor[e.tags[idTag]], e)
		for _, table := range e.tables {
			index.onTable[table] = append(index.onTable[table], e)
		}
	}
	return index, err
}

// wantedTable is where this plan needs an endpoint, if anywhere.
func (p *planner) wantedTable() string {
	if p.deleting {
		return ""
	}
	return endpointTable(p.spec)
}

// leaveTable records that the cluster now needs an endpoint on table, or on none.
func leaveTable(r *record.Record, table string) {
	if r.RouteTable != "" && r.RouteTable != table {
		r.FormerTables = union(r.FormerTables, []string{r.RouteTable})
	}
	r.RouteTable = table
}

// formerEndpoints are the endpoints that billet made, which this cluster made or used and no longer needs.
func (p *planner) formerEndpoints(all endpoints) (former []*endpoint) {
	candidates := slices.DeleteFunc(slices.Clone(all.madeFor[p.key()]), func(e *endpoint) bool { return !p.owns(e.tags) })
	if p.stored != nil {
		for _, table := range union(p.stored.FormerTables, []string{p.stored.RouteTable}) {
			candidates = append(candidates, all.onTable[table]...)
		}
	}
	for _, e := range candidates {
		if e.tags[idTag] != "" && !slices.Contains(e.tables, p.wantedTable()) && !slices.Contains(former, e) {
			former = append(former, e)
		}
	}
	return former
}

func (p *planner) readEndpointUsers(ctx context.Context) (err error) {
	p.neededBy = map[*endpoint]string{}
	for _, e := range p.formerEndpoints(p.endpoints) {
		if p.neededBy[e], err = p.otherUser(ctx, e, p.aws.records); err != nil {
			return err
		}
	}
	return nil
}

// otherUser says who else needs an endpoint, by their records, or is empty.
func (p *planner) otherUser(ctx context.Context, e *endpoint, records *record.Listing) (string, error) {
	if len(e.tables) > 1 {
		return "the route tables " + strings.Join(e.tables, ", "), nil
	}
	for _, table := range e.tables {
		if other, err := records.OtherOn(ctx, table, p.key()); other != "" || err != nil {
			return kindName + "/" + other, err
		}
	}
	return "", nil
}

// planEndpoint returns the steps that a launch must come after.
func (p *planner) planEndpoint(launching bool) []*engine.Step {
	table, former := p.wantedTable(), p.formerEndpoints(p.endpoints)
	var ensured *engine.Step
	if present := p.endpoints.onTable[table]; table != "" && present == nil {
		movable := slices.IndexFunc(former, func(e *endpoint) bool {
			return p.owns(e.tags) && e.vpc == p.spec.VPCID && p.neededBy[e] == ""
		})
		var moved *endpoint
		if movable < 0 {
			p.creates("S3 endpoint on " + table)
		} else {
			moved, former = former[movable], slices.Delete(slices.Clone(former), movable, movable+1)
			p.change("route_table_id", orNil(strings.Join(moved.tables, ",")), table)
			p.retag(moved.String(), moved.tags, p.tags(p.spec), p.ec2Tagger(moved.id))
		}
		ensured = p.eager("give "+table+" an S3 endpoint", p.securing(table, func(ctx context.Context) error {
			if moved == nil {
				return p.provideEndpoint(ctx, table, nil)
			}
			return p.aws.tables.Take(strings.Join(moved.tables, ","), func(from *tableWork) error { return p.moveEndpoint(ctx, table, moved, from) })
		}))
	} else if table != "" {
		ensured = p.planPresentEndpoint(present, table, launching)
	}
	p.planEndpointRemoval(former, ensured)
	return []*engine.Step{ensured}
}

func (p *planner) planPresentEndpoint(present []*endpoint, table string, launching bool) *engine.Step {
	e := present[0]
	adoptable := p.Adopt && e.tags[idTag] == "" && e.namedAs(p.name)
	switch {
	case p.owns(e.tags) || adoptable && p.take(e.String(), e.tags):
		p.retag(e.String(), e.tags, p.tags(p.spec), p.ec2Tagger(e.id))
	case launching:
		p.Note("uses the %s, which is already on %s", e, table)
	}
	for _, second := range present[1:] {
		if p.owns(second.tags) {
			p.deletes(second.String())
			p.step("delete the "+second.String(), func(ctx context.Context) error { return p.deleteEndpoint(ctx, second) })
		}
	}
	if p.owns(e.tags) || e.tags[idTag] == "" || !launching && p.stored != nil && p.stored.RouteTable == table {
		return nil
	}
	// Another cluster made it, and its last user may be leaving just now.
	return p.eager("check the S3 endpoint on "+table, p.securing(table, func(ctx context.Context) error {
		still, err := p.aws.listEndpoints(ctx, filter("tag:"+idTag, e.tags[idTag]))
		if err != nil || still.onTable[table] != nil {
			return err
		}
		return p.provideEndpoint(ctx, table, nil)
	}))
}

// tableWork is what the steps of one run have done on one route table.
type tableWork struct {
	// secured is set once it has an endpoint for a cluster whose record says so.
	secured bool
	// looked is set once deletedByOthers has asked.
	looked  bool
	deleted []string
}

// securing runs ensure, unless another cluster of this run has made sure of the table's endpoint.
func (p *planner) securing(table string, ensure func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		return p.aws.tables.Take(table, func(work *tableWork) (err error) {
			if !work.secured {
				err = ensure(ctx)
				work.secured = err == nil
			}
			return err
		})
	}
}

// moveEndpoint takes our endpoint along, which keeps the id that bucket policies may name.
// If another cluster has come to need it where it is, the table gets a new one.
func (p *planner) moveEndpoint(ctx context.Context, table string, e *endpoint, from *tableWork) error {
	needed, err := p.stillNeeded(ctx, e)
	if err != nil {
		return err
	}
	if needed || from.secured {
		e = nil
	}
	return p.provideEndpoint(ctx, table, e)
}

// provideEndpoint moves an endpoint of ours to the table or makes one, unless one is there by now.
func (p *planner) provideEndpoint(ctx context.Context, table string, moved *endpoint) (err error) {
	if moved != nil {
		_, err = p.aws.EC2.ModifyVpcEndpoint(ctx, &ec2.ModifyVpcEndpointInput{VpcEndpointId: &moved.id, AddRouteTableIds: []string{table}, RemoveRouteTableIds: moved.tables})
	} else {
		_, err = p.aws.EC2.CreateVpcEndpoint(ctx, &ec2.CreateVpcEndpointInput{
			VpcId: &p.spec.VPCID, ServiceName: aws.String(p.aws.s3Service()), VpcEndpointType: types.VpcEndpointTypeGateway, RouteTableIds: []string{table},
			TagSpecifications: []types.TagSpecification{{ResourceType: types.ResourceTypeVpcEndpoint, Tags: ec2Tags(p.tags(p.spec))}},
		})
	}
	taken, among := cloud.Is(err, "RouteAlreadyExists"), filter("tag:"+idTag, p.key())
	if taken {
		among = filter("vpc-id", p.spec.VPCID)
	} else if err != nil {
		return err
	}
	found, err := p.aws.listEndpoints(ctx, among)
	switch {
	case err != nil:
		return err
	case taken && found.onTable[table] == nil:
		return fmt.Errorf("%s has an S3 endpoint, but %w", table, errUnseen)
	}
	return p.dropDuplicates(ctx, found.onTable[table])
}

// dropDuplicates keeps the first of a table's endpoints. AWS refuses a second, but emulators let racing applies make one each.
func (p *planner) dropDuplicates(ctx context.Context, onTable []*endpoint) error {
	for i, e := range onTable {
		if i > 0 && p.owns(e.tags) {
			if err := p.deleteEndpoint(ctx, e); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *planner) planEndpointRemoval(former []*endpoint, after ...*engine.Step) {
	for _, e := range former {
		if user := p.neededBy[e]; user != "" {
			p.Note("the %s is kept while %s needs it, and is deleted with the last cluster that does", e, user)
		} else {
			p.deletes(e.String())
		}
	}
	unneeded := slices.ContainsFunc(former, func(e *endpoint) bool { return p.neededBy[e] == "" })
	leaving := p.deleting || p.stored != nil && (p.stored.RouteTable != p.wantedTable() || p.stored.FormerTables != nil)
	if !unneeded && (!leaving || former == nil) {
		return
	}
	// Our record already says that we have left. So of two that leave at once, at least one sees nobody else.
	p.step("delete the S3 endpoint unless another cluster needs it", func(ctx context.Context) error {
		for _, e := range former {
			if err := p.aws.tables.Take(strings.Join(e.tables, ","), func(work *tableWork) error { return p.leaveEndpoint(ctx, e, work) }); err != nil {
				return err
			}
		}
		return nil
	}, after...)
}

func (p *planner) leaveEndpoint(ctx context.Context, e *endpoint, work *tableWork) error {
	if work.secured || slices.Contains(work.deleted, e.id) {
		return nil
	}
	gone, err := p.deletedByOthers(ctx, e, work)
	if err != nil {
		return err
	}
	if !gone {
		if needed, err := p.stillNeeded(ctx, e); needed || err != nil {
			return err
		}
		if err := p.deleteEndpoint(ctx, e); err != nil {
			return err
		}
	}
	work.deleted = append(work.deleted, e.id)
	return nil
}

// deletedByOthers looks once whether another run has deleted a shared endpoint, which saves listing every record.
// Its absence counts only when it is too old to be missing from listings.
func (p *planner) deletedByOthers(ctx context.Context, e *endpoint, work *tableWork) (bool, error) {
	if work.looked || p.neededBy[e] == "" && p.owns(e.tags) || time.Since(p.observed) < listingLag {
		return false, nil
	}
	found, err := p.aws.listEndpoints(ctx, filter("vpc-id", e.vpc), filter("tag:"+idTag, e.tags[idTag]))
	work.looked = err == nil
	return len(found.madeFor) == 0, err
}

// stillNeeded reads the records as they have been since ours was written.
func (p *planner) stillNeeded(ctx context.Context, e *endpoint) (bool, error) {
	records := p.aws.recordsSince(p.recorded)
	if user, err := p.otherUser(ctx, e, records); user != "" || err != nil {
		return true, err
	}
	maker := e.tags[idTag]
	if maker == p.key() {
		return false, nil
	}
	if recorded, err := records.Has(ctx, maker); recorded || err != nil {
		return false, err
	}
	// Its maker has been destroyed, or has only lost its record.
	clusters, err := p.aws.listClusters(ctx, liveStates(), nil)
	return clusters[strings.TrimPrefix(maker, p.region+"/")] != nil, err
}

func (p *planner) deleteEndpoint(ctx context.Context, e *endpoint) error {
	input := &ec2.DeleteVpcEndpointsInput{VpcEndpointIds: []string{e.id}}
	reply, err := p.aws.EC2.DeleteVpcEndpoints(ctx, input)
	if cloud.Is(err, "InvalidRoute.NotFound") {
		// Emulators lose the route of an endpoint that was moved or had a twin, and then delete it only once it is on no table.
		if _, err = p.aws.EC2.ModifyVpcEndpoint(ctx, &ec2.ModifyVpcEndpointInput{VpcEndpointId: &e.id, RemoveRouteTableIds: e.tables}); err == nil {
			reply, err = p.aws.EC2.DeleteVpcEndpoints(ctx, input)
		}
	}
	if err != nil {
		return cloud.Ignore(err, "InvalidVpcEndpointId.NotFound", "InvalidVpcEndpoint.NotFound")
	}
	// This call reports its failures inside a successful reply.
	for _, failure := range reply.Unsuccessful {
		if failure.Error != nil && !strings.HasSuffix(aws.ToString(failure.Error.Code), ".NotFound") {
			return fmt.Errorf("ec2:DeleteVpcEndpoints: %s: %s", aws.ToString(failure.Error.Code), aws.ToString(failure.Error.Message))
		}
	}
	return nil
}
