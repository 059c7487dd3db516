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
	"github.com/billet/billet/internal/emr/label"
	"github.com/billet/billet/internal/emr/record"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

// holding is one resource of ours, as its record or its tags reveal it.
type holding struct {
	owner, key string
	stored     *record.Record
	groups     []ec2types.SecurityGroup
	// tags are those of one of its parts.
	tags map[string]string
}

func (h holding) name() string {
	_, name, _ := strings.Cut(h.key, "/")
	return name
}

// resource has the identity parameters, and defaults for the rest.
func (h holding) resource() resource {
	s := param.Defaults[spec]()
	s.Region, _, _ = strings.Cut(h.key, "/")
	if h.stored != nil {
		s.EMRLabel = storedLabel(h.stored)
	} else {
		s.EMRLabel = label.Guess(s.EMRLabel, h.name(), h.tags)
	}
	return resource{Meta: meta(h.owner), Spec: s}
}

// holdings lists all that is ours in the region: what has a record, and what has a security group with our tags.
func (r *region) holdings(ctx context.Context) ([]holding, error) {
	return r.survey.Get(ctx, func() (all []holding, err error) {
		var records recordIndex
		var groups []ec2types.SecurityGroup
		err = together(ctx,
			func(ctx context.Context) (err error) {
				records, err = r.records.Get(ctx, func() (recordIndex, error) { return r.indexRecords(ctx) })
				return err
			},
			func(ctx context.Context) (err error) {
				groups, err = r.describeGroups(ctx, filter("tag-key", idTag))
				return err
			})
		places := map[[2]string]int{}
		for _, stored := range records.all {
			places[[2]string{stored.Owner, stored.ID}] = len(all)
			all = append(all, holding{owner: stored.Owner, key: stored.ID, stored: stored})
		}
		for _, g := range groups {
			tags := ec2TagMap(g.Tags)
			if !r.isOurs(tags) {
				continue
			}
			i, known := places[[2]string{tags[ownerTag], tags[idTag]}]
			if !known {
				i, places[[2]string{tags[ownerTag], tags[idTag]}] = len(all), len(all)
				all = append(all, holding{owner: tags[ownerTag], key: tags[idTag], tags: tags})
			}
			all[i].groups = append(all[i].groups, ec2types.SecurityGroup{GroupId: g.GroupId, GroupName: g.GroupName})
		}
		return all, err
	})
}

// isOurs reports whether tags name some resource of billet's in this region.
func (r *region) isOurs(tags map[string]string) bool {
	return strings.Contains(tags[ownerTag], "/") && strings.HasPrefix(tags[idTag], r.Region+"/")
}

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
			matches = append(matches, holding{owner: tags[ownerTag], key: tags[idTag], tags: tags})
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
	var group errgroup.Group
	group.SetLimit(16)
	for i, h := range matches {
		group.Go(func() (err error) {
			found[i].Resource = h.resource()
			found[i].State, err = r.stateOf(ctx, h, identify(found[i].Resource))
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
	cluster, launch, err := r.clusterOf(ctx, h, id)
	parts := surroundings{exist: true}
	for _, g := range h.groups {
		switch aws.ToString(g.GroupName) {
		case id.names.ID("master"):
			parts.masterGroup = *g.GroupId
		case id.names.ID("slave"):
			parts.slaveGroup = *g.GroupId
		}
	}
	role := id.names.ID("ec2")
	if h.stored.Has("ec2_role_enabled") || h.stored == nil && cluster != nil && lastSegment(aws.ToString(cluster.Ec2InstanceAttributes.IamInstanceProfile)) == role {
		parts.role = role
	}
	if h.stored != nil && len(h.stored.Hosts) > 0 {
		parts.host = h.stored.Hosts[len(h.stored.Hosts)-1].Name
	}
	return stateOf(id.name, cluster, launch, parts), err
}

func (c *client) Leftovers(ctx context.Context, all []resource) (lines []string, err error) {
	mentioned, namespaces := map[[2]string]bool{}, map[string]map[string]bool{}
	for _, r := range all {
		id := identify(r)
		if mentioned[[2]string{id.owner, id.key()}] = true; !r.Spec.Enabled {
			continue
		}
		if namespaces[id.region] == nil {
			namespaces[id.region] = map[string]bool{}
		}
		namespaces[id.region][meta(id.owner).Namespace] = true
	}
	for name, inUse := range namespaces {
		r, err := c.region(ctx, name)
		if err != nil {
			return nil, err
		}
		holdings, err := r.holdings(ctx)
		if err != nil {
			return nil, cloud.Explain(err)
		}
		for _, h := range holdings {
			if inUse[meta(h.owner).Namespace] && !mentioned[[2]string{h.owner, h.key}] {
				lines = append(lines, h.describe())
			}
		}
	}
	return lines, nil
}

func (h holding) describe() string {
	what := "parts only"
	switch {
	case h.stored == nil:
		what = "no record"
	case h.stored.Cluster != "":
		what = "cluster " + h.stored.Cluster
	}
	return fmt.Sprintf("%s/%s (%s, %s)", kindName, meta(h.owner).Name, h.key, what)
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
