package emr

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	emrtypes "github.com/aws/aws-sdk-go-v2/service/emr/types"
	"golang.org/x/sync/errgroup"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/emr/record"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

// locate splits a name into the region to look in and the rest. exact tells a key from a name that may be the metadata's.
func (c *client) locate(ctx context.Context, name string) (r *region, rest string, exact bool, err error) {
	where, rest, exact := strings.Cut(name, "/")
	if !exact {
		if rest, where = name, c.lookIn; where == "" {
			where, err = c.pool.DefaultRegion(ctx, c.access)
		}
	}
	if err != nil {
		return nil, "", false, err
	}
	// The region becomes part of a host name.
	if !param.TypeOf[spec]().Field("region").Pattern.MatchString(where) {
		return nil, "", false, fmt.Errorf("%q is not an AWS region; name a cluster as NAME or REGION/ID", where)
	}
	r, err = c.region(ctx, where)
	return r, rest, exact, err
}

// matching returns the holdings that a name fits, or all of them.
func (r *region) matching(ctx context.Context, name string, exact bool) ([]holding, error) {
	all, err := r.holdings(ctx)
	matches := slices.DeleteFunc(slices.Clone(all), func(h holding) bool {
		return name != "" && h.name() != name && (exact || meta(h.owner).Name != name && (h.stored == nil || h.stored.Cluster != name))
	})
	if err != nil || len(matches) > 0 || name == "" {
		return matches, err
	}
	// A cluster in existing security groups that has lost its record shows only in its own tags.
	listed, err := r.activeNamed(ctx, name)
	for _, summary := range listed {
		cluster, err := r.describe(ctx, *summary.Id)
		if err != nil {
			return nil, err
		}
		if cluster != nil && r.isOurs(clusterTags(cluster)) {
			tags := clusterTags(cluster)
			matches = append(matches, holding{ownership: ownershipOf(tags), tags: tags})
		}
	}
	return matches, err
}

func (c *client) Find(ctx context.Context, name string) ([]engine.Found[spec], error) {
	r, name, exact, err := c.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	matches, err := r.matching(ctx, name, exact)
	if err != nil {
		return nil, cloud.Explain(err)
	}
	found := make([]engine.Found[spec], len(matches))
	ids := make([]identity, len(matches))
	for i, h := range matches {
		found[i].Resource = h.resource()
		ids[i] = identify(found[i].Resource)
		r.groups.Expect(ids[i].names.ID("master"), ids[i].names.ID("slave"))
	}
	var group errgroup.Group
	group.SetLimit(16)
	for i, h := range matches {
		group.Go(func() (err error) {
			found[i].State, err = r.stateOf(ctx, h, ids[i])
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, cloud.Explain(err)
	}
	return found, nil
}

// clusterOf returns the holding's latest cluster, which is nil if EMR knows none.
func (r *region) clusterOf(ctx context.Context, h holding, id identity) (*emrtypes.Cluster, record.Launch, error) {
	launch := cmp.Or(h.stored, &record.Record{}).Launch
	found, err := r.findClusters(ctx, id, launch.Cluster, true)
	if err == nil && found.cluster == nil && h.stored == nil {
		found.cluster, err = r.lastEnded(ctx, id, time.Time{})
	}
	if found.cluster != nil && *found.cluster.Id != launch.Cluster {
		launch = record.Launch{Cluster: *found.cluster.Id}
	}
	return found.cluster, launch, err
}

func (r *region) stateOf(ctx context.Context, h holding, id identity) (engine.State, error) {
	var cluster *emrtypes.Cluster
	var launch record.Launch
	var groups map[string][]ec2types.SecurityGroup
	master, slave := id.names.ID("master"), id.names.ID("slave")
	err := together(ctx,
		func(ctx context.Context) (err error) { cluster, launch, err = r.clusterOf(ctx, h, id); return err },
		func(ctx context.Context) (err error) { groups, err = r.groups.Get(ctx, master, slave); return err })
	ours := func(name string) string {
		if i := slices.IndexFunc(groups[name], func(g ec2types.SecurityGroup) bool { return id.owns(ec2TagMap(g.Tags)) }); i >= 0 {
			return *groups[name][i].GroupId
		}
		return ""
	}
	parts := surroundings{exist: true, masterGroup: ours(master), slaveGroup: ours(slave)}
	role := id.names.ID("ec2")
	if h.stored.Has("ec2_role_enabled") || h.stored == nil && cluster != nil && lastSegment(aws.ToString(cluster.Ec2InstanceAttributes.IamInstanceProfile)) == role {
		parts.role = role
	}
	if h.stored != nil && len(h.stored.Hosts) > 0 {
		parts.host = h.stored.Hosts[len(h.stored.Hosts)-1].Name
	}
	return stateOf(id.name, cluster, launch, parts), err
}

// query is the search of the Ansible module emr_info.
type query struct {
	Name   string `json:"name" doc:"The resource's name, or the id made from its labels. Without it, all clusters of ours are returned."`
	Region string `json:"region" pattern:"[a-z]+(-[a-z]+)+-[0-9]+" must:"be a region such as us-east-1" doc:"The AWS region; by default that of the AWS configuration."`
}

func (k *kind) search(ctx context.Context, access engine.Access, q *query) (states []engine.State, err error) {
	found, err := newClient(&k.pool, access, q.Region).Find(ctx, q.Name)
	for _, one := range found {
		states = append(states, one.State)
	}
	slices.SortFunc(states, func(a, b engine.State) int {
		return strings.Compare(a.Outputs["cluster_name"], b.Outputs["cluster_name"])
	})
	return states, err
}
