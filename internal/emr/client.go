package emr

import (
	"context"
	"slices"
	"sync"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	emrtypes "github.com/aws/aws-sdk-go-v2/service/emr/types"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/emr/record"
	"github.com/billet/billet/internal/engine"
)

// client serves one run.
type client struct {
	pool   *cloud.Pool
	access engine.Access
	// lookIn is the region for names that carry none; if empty, the SDK's default.
	lookIn string

	mutex   sync.Mutex
	regions map[string]*region
	// hosts maps each DNS name that this run plans to the key of the cluster that has it.
	hosts map[record.Host]string
	// expected counts the run's clusters, and zoneUsers those in each hosted zone. Only Expect writes them.
	expected  int
	zoneUsers map[string]int
}

func newClient(pool *cloud.Pool, access engine.Access, lookIn string) *client {
	return &client{pool: pool, access: access, lookIn: lookIn, regions: map[string]*region{}, hosts: map[record.Host]string{}}
}

// region holds the reads that the plans of one run share. Steps read afresh.
type region struct {
	*cloud.Session
	parameters cloud.Batch[*record.Parameter]
	groups     cloud.Batch[[]ec2types.SecurityGroup]
	zones      cloud.Batch[*zone]
	// policyHolders are the names of roles, by the ARN of a policy.
	policyHolders cloud.Batch[map[string]bool]
	// active and ended are clusters by name, and endpoints are by route table and by ownership.
	active, ended cloud.Shared[map[string][]emrtypes.ClusterSummary]
	endpoints     cloud.Shared[endpoints]
	records       *record.Listing
	survey        cloud.Shared[[]holding]
	// tables and laterRecords are what the steps on endpoints share.
	tables       cloud.Turns[tableWork]
	laterRecords cloud.Turns[*record.Listing]
}

func (c *client) region(ctx context.Context, name string) (*region, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if known := c.regions[name]; known != nil {
		return known, nil
	}
	session, err := c.pool.Session(ctx, c.access, name)
	if err != nil {
		return nil, err
	}
	r := &region{Session: session, records: record.List(session)}
	r.parameters.Size, r.parameters.Fetch = record.BatchSize, func(ctx context.Context, names []string) (map[string]*record.Parameter, error) {
		return record.Read(ctx, session, names)
	}
	r.groups.Size, r.groups.Fetch = maxFilterValues, r.groupsByName
	r.zones.Size, r.zones.Fetch = 1, r.readZones
	r.policyHolders.Size, r.policyHolders.Fetch = 1, r.readPolicyHolders
	c.regions[name] = r
	return r, nil
}

// recordsSince returns a recent listing that began after the given time.
func (r *region) recordsSince(after time.Time) (records *record.Listing) {
	_ = r.laterRecords.Take("", func(latest **record.Listing) error {
		if !(*latest).Serves(after) {
			*latest = record.List(r.Session)
		}
		records = *latest
		return nil
	})
	return records
}

// Expect leaves the counts alone for a single resource, as the operator plans several of those at once on one client.
func (c *client) Expect(all []resource) {
	zoneUsers := map[string]int{}
	if len(all) > 1 {
		c.expected, c.zoneUsers = len(all), zoneUsers
	}
	for _, r := range all {
		id := identify(r)
		if !r.Spec.Enabled {
			continue
		}
		zoneUsers[zoneID(r.Spec)]++
		// An error here comes again from the resource's own plan.
		if region, err := c.region(context.Background(), id.region); err == nil {
			region.parameters.Expect(record.Names(id.name))
			region.groups.Expect(slices.Concat(id.groupNames(), namedGroups(r.Spec))...)
		}
	}
}

// reserveHost returns the key of another cluster in this run that wants the same DNS name, or "".
func (c *client) reserveHost(host record.Host, key string) string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if other := c.hosts[host]; other != "" && other != key {
		return other
	}
	c.hosts[host] = key
	return ""
}

func (c *client) Plan(ctx context.Context, r resource, options engine.Options) (*engine.Plan, error) {
	if !r.Spec.Enabled {
		return disabled(), nil
	}
	p, err := c.observe(ctx, r, purpose{Options: options})
	if err != nil {
		return nil, cloud.Explain(err)
	}
	p.planApply()
	return p.Plan, nil
}

func (c *client) PlanDelete(ctx context.Context, r resource) (*engine.Plan, error) {
	if !r.Spec.Enabled {
		return disabled(), nil
	}
	p, err := c.observe(ctx, r, purpose{deleting: true})
	if err != nil {
		return nil, cloud.Explain(err)
	}
	p.planDelete()
	return p.Plan, nil
}

func disabled() *engine.Plan {
	return &engine.Plan{
		Action: engine.None, State: engine.State{Phase: engine.Stopped, Status: "DISABLED"},
		Notes: []string{"enabled is false, so nothing is created, changed or deleted"},
	}
}
