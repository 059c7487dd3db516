// Package record keeps, in SSM Parameter Store, the little about a cluster that AWS cannot tell us,
// and the claim that lets only one apply make a call that must not be repeated.
package record

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/engine"
)

const (
	// Format is the version of the stored JSON.
	Format = 1
	// MaxBytes is the most that a parameter holds.
	MaxBytes = 8192
	// BatchSize is the most names that one Read takes.
	BatchSize = 10

	recordFolder = "/billet/emr"
	claimFolder  = "/billet/claims"
)

// Record is what we remember of one cluster. It holds no secret.
type Record struct {
	Format int `json:"format"`
	// Owner and ID are the values of the two ownership tags.
	Owner string `json:"owner"`
	ID    string `json:"id"`
	// Label holds the label parameters, from which the names of all parts follow.
	Label json.RawMessage `json:"label,omitempty"`

	Launch

	// TagKeys, Rules and Set are what we put there, and so may take away: tags, the peers
	// admitted to each security group, and optional parameters by name.
	TagKeys []string            `json:"tagKeys,omitempty"`
	Rules   map[string][]string `json:"rules,omitempty"`
	Set     []string            `json:"set,omitempty"`
	// RouteTable is where the cluster needs an S3 endpoint, and FormerTables where one may be left over.
	RouteTable   string   `json:"routeTable,omitempty"`
	FormerTables []string `json:"formerTables,omitempty"`
	Hosts        []Host   `json:"hosts,omitempty"`
}

// Launch is the latest cluster.
type Launch struct {
	Cluster string `json:"cluster,omitempty"`
	// At is when it was launched, in Unix seconds.
	At int64 `json:"at,omitempty"`
	// Completes is set if the cluster is meant to end by itself, so that its end is not drift.
	Completes bool `json:"completes,omitempty"`
	// Retired is set if we terminated it, to replace or destroy it.
	Retired bool `json:"retired,omitempty"`
	// Steps is a digest of the steps it was launched with, less their secrets.
	Steps string `json:"steps,omitempty"`
	// Actions is a digest of its bootstrap actions, if they are known for certain. They cannot change, so it saves reading them.
	Actions string `json:"actions,omitempty"`
}

// Host is a DNS name.
type Host struct {
	Zone string `json:"zone"`
	Name string `json:"name"`
	// Made tells a name that we hold from one that we only mean to take.
	Made bool `json:"made,omitempty"`
}

// Text is the record as it is stored.
func (r *Record) Text() string {
	text, _ := json.Marshal(r) // Nothing in it can fail to encode.
	return string(text)
}

// Has reports whether we set an optional parameter. It may be called on nil.
func (r *Record) Has(path string) bool { return r != nil && slices.Contains(r.Set, path) }

// Names returns the parameters that hold the record and the claim for a label id.
func Names(id string) (record, claim string) {
	var name strings.Builder
	for _, b := range []byte(id) {
		if b == '-' || b == '_' || (b >= '0' && b <= '9') || (b|0x20 >= 'a' && b|0x20 <= 'z') {
			name.WriteByte(b)
		} else {
			fmt.Fprintf(&name, ".%02x", b)
		}
	}
	return recordFolder + "/" + name.String(), claimFolder + "/" + name.String()
}

// Parse reads a stored record. A nil parameter gives nil.
func Parse(parameter *Parameter) (*Record, error) {
	if parameter == nil {
		return nil, nil
	}
	var r Record
	err := json.Unmarshal([]byte(parameter.Value), &r)
	switch {
	case r.Format > Format:
		return nil, fmt.Errorf("the SSM parameter %s was written by a later release of billet; upgrade", parameter.Name)
	case err != nil || r.Format == 0:
		return nil, fmt.Errorf("the SSM parameter %s is not a billet record; delete it, and apply rebuilds it from the tags", parameter.Name)
	}
	return &r, nil
}

// Store is the record and claim of one cluster.
type Store struct {
	Session *cloud.Session
	// Name is the label id, and Owner and ID the values of the ownership tags.
	Name, Owner, ID string
	// Tags go on each parameter that is created.
	Tags map[string]string
}

// Get reads the record afresh. It is nil if there is none.
func (s Store) Get(ctx context.Context) (*Record, error) {
	name, _ := Names(s.Name)
	parameters, err := Read(ctx, s.Session, []string{name})
	if err != nil {
		return nil, err
	}
	r, err := Parse(parameters[name])
	if r != nil && (r.Owner != s.Owner || r.ID != s.ID) {
		return nil, fmt.Errorf("%s now belongs to %s", s.ID, r.Owner)
	}
	return r, err
}

// Update edits the record as it is now, making it if need be. It writes only if that changes it.
func (s Store) Update(ctx context.Context, edit func(*Record)) error {
	r, err := s.Get(ctx)
	if err != nil {
		return err
	}
	before := ""
	if r == nil {
		r = &Record{Format: Format, Owner: s.Owner, ID: s.ID}
	} else {
		before = r.Text()
	}
	if edit(r); r.Text() == before {
		return nil
	}
	name, _ := Names(s.Name)
	if _, err = s.put(ctx, name, r.Text(), before != ""); cloud.Is(err, "ParameterAlreadyExists") {
		return engine.NotYet("another apply has just made the record")
	}
	return err
}

// Delete removes the claim and then the record.
func (s Store) Delete(ctx context.Context) error {
	name, claim := Names(s.Name)
	if err := s.remove(ctx, claim); err != nil {
		return err
	}
	return s.remove(ctx, name)
}

func (s Store) put(ctx context.Context, name, value string, overwrite bool, options ...func(*ssm.Options)) (version int64, err error) {
	input := &ssm.PutParameterInput{
		Name: &name, Value: &value, Overwrite: &overwrite, Type: types.ParameterTypeString,
		// This stays in the free tier up to 4 KB.
		Tier: types.ParameterTierIntelligentTiering,
	}
	if !overwrite {
		input.Tags = cloud.TagList(s.Tags, func(key, value *string) types.Tag { return types.Tag{Key: key, Value: value} })
	}
	reply, err := s.Session.SSM.PutParameter(ctx, input, options...)
	if err != nil {
		return 0, err
	}
	return reply.Version, nil
}

func (s Store) remove(ctx context.Context, name string, options ...func(*ssm.Options)) error {
	_, err := s.Session.SSM.DeleteParameter(ctx, &ssm.DeleteParameterInput{Name: &name}, options...)
	return cloud.Ignore(err, "ParameterNotFound")
}
