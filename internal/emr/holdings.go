package emr

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/emr/label"
	"github.com/billet/billet/internal/emr/record"
	"github.com/billet/billet/internal/param"
)

// ownership is the values of the two ownership tags.
type ownership struct{ owner, key string }

func ownershipOf(tags map[string]string) ownership { return ownership{tags[ownerTag], tags[idTag]} }

// holding is one resource of ours, as its record or its tags reveal it.
type holding struct {
	ownership
	stored *record.Record
	// tags are those of one of its parts. They are needed only if it has no record.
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
		var records []*record.Record
		var groups map[string]map[string]string
		err = together(ctx,
			func(ctx context.Context) (err error) {
				records, err = r.records.All(ctx)
				return err
			},
			func(ctx context.Context) (err error) {
				groups, err = r.groupOwners(ctx)
				return err
			})
		known := map[ownership]bool{}
		add := func(h holding) {
			if !known[h.ownership] {
				known[h.ownership], all = true, append(all, h)
			}
		}
		for _, stored := range records {
			add(holding{ownership: ownership{stored.Owner, stored.ID}, stored: stored})
		}
		if err != nil {
			return nil, err
		}
		// Tags are listed for a while after their group has been deleted.
		maps.DeleteFunc(groups, func(_ string, tags map[string]string) bool { return known[ownershipOf(tags)] || !r.isOurs(tags) })
		for ids := range slices.Chunk(slices.Sorted(maps.Keys(groups)), maxFilterValues) {
			existing, err := r.describeGroups(ctx, filter("group-id", ids...))
			if err != nil {
				return nil, err
			}
			for _, g := range existing {
				add(holding{ownership: ownershipOf(groups[*g.GroupId]), tags: ec2TagMap(g.Tags)})
			}
		}
		return all, nil
	})
}

// groupOwners returns the ownership tags of the security groups that have any, by id.
func (r *region) groupOwners(ctx context.Context) (map[string]map[string]string, error) {
	tags, err := cloud.Pages(func(token *string) ([]ec2types.TagDescription, *string, error) {
		page, err := r.EC2.DescribeTags(ctx, &ec2.DescribeTagsInput{
			Filters:    []ec2types.Filter{filter("resource-type", string(ec2types.ResourceTypeSecurityGroup)), filter("key", ownerTag, idTag)},
			MaxResults: aws.Int32(1000), NextToken: token,
		})
		if err != nil {
			return nil, nil, err
		}
		return page.Tags, page.NextToken, nil
	})
	groups := map[string]map[string]string{}
	for _, tag := range tags {
		id := aws.ToString(tag.ResourceId)
		if groups[id] == nil {
			groups[id] = map[string]string{}
		}
		groups[id][aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return groups, err
}

// isOurs reports whether tags name some resource of billet's in this region.
func (r *region) isOurs(tags map[string]string) bool {
	return strings.Contains(tags[ownerTag], "/") && strings.HasPrefix(tags[idTag], r.Region+"/")
}

func (c *client) Leftovers(ctx context.Context, all []resource) (lines []string, err error) {
	mentioned, namespaces := map[ownership]bool{}, map[string]map[string]bool{}
	for _, r := range all {
		id := identify(r)
		if mentioned[ownership{id.owner, id.key()}] = true; !r.Spec.Enabled {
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
			if inUse[meta(h.owner).Namespace] && !mentioned[h.ownership] {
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
