package record

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/billet/billet/internal/emr/cloud"
)

// Listing is a region's records, less any that cannot be read as one. They come only ten to a
// call, so it reads no further than a question needs. It is safe for concurrent use.
type Listing struct {
	session *cloud.Session
	began   time.Time

	// turn guards the rest. Waiting for a mutex would stop the clock of a test.
	turn    chan struct{}
	next    *string
	ended   bool
	err     error
	spent   time.Duration
	all     []*Record
	ids     map[string]bool
	byTable map[string][]string
}

// List starts a listing. It makes no call.
func List(session *cloud.Session) *Listing {
	return &Listing{session: session, began: time.Now(), turn: make(chan struct{}, 1), ids: map[string]bool{}, byTable: map[string][]string{}}
}

// All returns every record.
func (l *Listing) All(ctx context.Context) ([]*Record, error) {
	if err := l.readUntil(ctx, func() bool { return false }); err != nil {
		return nil, err
	}
	return l.all, nil
}

// Has reports whether the cluster with this id tag has a record.
func (l *Listing) Has(ctx context.Context, id string) (found bool, err error) {
	err = l.readUntil(ctx, func() bool { found = l.ids[id]; return found })
	return found, err
}

// OtherOn returns the id of another cluster that needs an S3 endpoint on the route table, or "".
func (l *Listing) OtherOn(ctx context.Context, table, own string) (other string, err error) {
	err = l.readUntil(ctx, func() bool {
		for _, id := range l.byTable[table] {
			if id != own {
				other = id
				break
			}
		}
		return other != ""
	})
	return other, err
}

// Serves reports whether the listing began after the given time, and only seconds ago. A slow one
// serves longer, so that repeating it never takes more than a tenth of a run. It may be called on nil.
func (l *Listing) Serves(after time.Time) bool {
	if l == nil {
		return false
	}
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	return l.err == nil && l.began.After(after) && time.Since(l.began) < l.spent+max(5*time.Second, 10*l.spent)
}

func (l *Listing) readUntil(ctx context.Context, enough func() bool) error {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	for l.err == nil && !enough() && !l.ended {
		began := time.Now()
		l.err = l.readPage(ctx)
		l.spent += time.Since(began)
	}
	return l.err
}

func (l *Listing) readPage(ctx context.Context) error {
	page, err := l.session.SSM.GetParametersByPath(ctx, &ssm.GetParametersByPathInput{Path: aws.String(recordFolder), NextToken: l.next})
	if err != nil {
		return err
	}
	for _, parameter := range page.Parameters {
		if r, err := Parse(&Parameter{Value: aws.ToString(parameter.Value)}); err == nil {
			l.all, l.ids[r.ID], l.byTable[r.RouteTable] = append(l.all, r), true, append(l.byTable[r.RouteTable], r.ID)
		}
	}
	l.next, l.ended = page.NextToken, aws.ToString(page.NextToken) == ""
	return nil
}
