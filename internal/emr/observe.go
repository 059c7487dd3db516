package emr

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/emr/label"
	"github.com/billet/billet/internal/emr/record"
	"github.com/billet/billet/internal/engine"
)

// purpose is what the reads are for.
type purpose struct {
	engine.Options
	deleting bool
}

// seen is everything that bears on one cluster, as it was when the plan was made.
type seen struct {
	observed time.Time
	account  cloud.Account
	// stored is the record, if it is ours, and rivalRecord the owner of one that is not.
	stored      *record.Record
	rivalRecord string
	claim       *record.Parameter

	clusters
	roles   []*role
	profile *profile
	// groupsNamed holds the security groups that have one of the names asked for, in any VPC.
	groupsNamed map[string][]ec2types.SecurityGroup
	endpoints   endpoints
	hosts       []*host
	// neededBy says who else needs each endpoint that this cluster is leaving, if anyone does.
	neededBy map[*endpoint]string
	// others are the region's records, read only if a DNS name may be theirs.
	others []*record.Record
}

// observe makes all of a plan's reads.
func (c *client) observe(ctx context.Context, r resource, why purpose) (*planner, error) {
	id := identify(r)
	region, err := c.region(ctx, id.region)
	if err != nil {
		return nil, err
	}
	p := &planner{
		Plan: &engine.Plan{Action: engine.None}, identity: id, purpose: why, spec: r.Spec, client: c, aws: region,
		store: record.Store{Session: region.Session, Name: id.name, Owner: id.owner, ID: id.key(), Tags: id.ownershipTags()},
	}
	if why.deleting {
		// The record's labels give the names that were really used.
		if err := p.readRecord(ctx); err != nil {
			return nil, err
		}
		if p.stored != nil {
			p.names, _ = label.New(storedLabel(p.stored))
		}
	}
	if err := p.read(ctx); err != nil {
		return nil, err
	}
	p.observed, p.Where = time.Now(), "account "+p.account.ID+", "+id.region
	return p, nil
}

func (p *planner) read(ctx context.Context) error {
	p.roles = p.declareRoles()
	var wrongAccount error
	err := together(ctx,
		func(ctx context.Context) (err error) {
			if p.account, err = p.aws.Account(ctx); err == nil && p.spec.AccountID != "" && p.spec.AccountID != p.account.ID {
				wrongAccount = fmt.Errorf("account_id is %s, but the credentials are for account %s", p.spec.AccountID, p.account.ID)
			}
			return err
		},
		func(ctx context.Context) (err error) {
			p.groupsNamed, err = p.aws.groups.Get(ctx, slices.Concat(p.groupNames(), namedGroups(p.spec))...)
			return err
		},
		func(ctx context.Context) (err error) {
			p.endpoints, err = p.aws.endpoints.Get(ctx, func() (endpoints, error) { return p.aws.listEndpoints(ctx) })
			return err
		},
		func(ctx context.Context) error {
			return p.readRoles(ctx, func(r *role) bool { return r.wanted && !p.deleting })
		},
		p.readZone,
		func(ctx context.Context) error {
			if err := p.readRecord(ctx); err != nil {
				return err
			}
			return together(ctx, p.readClusters, p.readHosts, func(ctx context.Context) error {
				return p.readRoles(ctx, func(r *role) bool { return p.deleting || !r.wanted && p.stored.Has(r.flag) })
			})
		},
	)
	if wrongAccount != nil {
		return wrongAccount
	}
	if err == nil && p.cluster == nil && p.stored == nil && p.ownsParts() {
		// A cluster from before the roles were made has been destroyed since.
		p.cluster, err = p.aws.lastEnded(ctx, p.identity, p.oldestRole())
	}
	if err == nil {
		err = p.readEndpointUsers(ctx)
	}
	if err == nil && p.mayAdoptHost() {
		p.others, err = p.aws.records.All(ctx)
	}
	return err
}

// together runs reads at once, and returns the error of the first in the list that failed.
// None cancels the others, since they may be making reads that other plans share.
func together(ctx context.Context, reads ...func(context.Context) error) error {
	var group sync.WaitGroup
	failures := make([]error, len(reads))
	for i, read := range reads {
		group.Go(func() { failures[i] = read(ctx) })
	}
	group.Wait()
	for _, err := range failures {
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) readRecord(ctx context.Context) error {
	recordName, claimName := record.Names(p.name)
	parameters, err := p.aws.parameters.Get(ctx, recordName, claimName)
	if err != nil {
		return err
	}
	stored, err := record.Parse(parameters[recordName])
	switch {
	case err != nil:
		return err
	case stored != nil && (stored.Owner != p.owner || stored.ID != p.key()):
		p.rivalRecord = stored.Owner + " (" + stored.ID + ")"
	default:
		p.stored, p.claim = stored, parameters[claimName]
	}
	return nil
}

// ownsParts reports whether a role, profile or security group has our tags.
func (p *planner) ownsParts() bool {
	return slices.ContainsFunc(p.roles, func(r *role) bool { return r.live != nil && p.owns(r.tags) }) ||
		p.profile != nil && p.owns(p.profile.tags) || p.ownGroups() != nil
}

// oldestRole is when the first of our roles was made, or zero.
func (p *planner) oldestRole() (oldest time.Time) {
	for _, r := range p.roles {
		if r.live != nil && r.live.CreateDate != nil && p.owns(r.tags) && (oldest.IsZero() || r.live.CreateDate.Before(oldest)) {
			oldest = *r.live.CreateDate
		}
	}
	return oldest
}
