package record

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/billet/billet/internal/emr/cloud"
	"github.com/billet/billet/internal/engine"
)

const (
	// Lease is how long a claim lasts.
	Lease = 25 * time.Second
	// A holder sends its call within sendBy of asking for the claim, and stops waiting for
	// the reply at replyBy. The rest of the lease lets listings catch up.
	sendBy  = 5 * time.Second
	replyBy = 15 * time.Second
	// maxUnanswered is how many calls may go without a clear reply before the step fails.
	maxUnanswered = 3
)

// Parameter is a stored record or claim.
type Parameter struct {
	Name, Value string
	Version     int64
	Written     time.Time
	// Age is by AWS's clock, so that a wrong local one cannot cut a lease short.
	Age time.Duration
}

// Expired reports whether the holder of a claim has stopped acting on it.
func (p *Parameter) Expired() bool { return p.Age >= Lease }

// For reports whether a claim was made for this purpose.
func (p *Parameter) For(purpose string) bool { return p.Value == claimText(purpose) }

func claimText(purpose string) string {
	text, _ := json.Marshal(map[string]any{"format": Format, "for": purpose}) // Text and numbers always encode.
	return string(text)
}

// Read returns those of up to BatchSize parameters that exist.
func Read(ctx context.Context, session *cloud.Session, names []string) (map[string]*Parameter, error) {
	reply, err := session.SSM.GetParameters(ctx, &ssm.GetParametersInput{Names: names})
	if err != nil {
		return nil, err
	}
	now, known := awsmiddleware.GetServerTime(reply.ResultMetadata)
	if !known {
		now = time.Now()
	}
	found := map[string]*Parameter{}
	for _, p := range reply.Parameters {
		name, written := aws.ToString(p.Name), aws.ToTime(p.LastModifiedDate)
		found[name] = &Parameter{Name: name, Value: aws.ToString(p.Value), Version: p.Version, Written: written, Age: now.Sub(written)}
	}
	return found, nil
}

// Claim reads the claim afresh. It is nil if there is none.
func (s Store) Claim(ctx context.Context) (*Parameter, error) {
	_, name := Names(s.Name)
	parameters, err := Read(ctx, s.Session, []string{name})
	return parameters[name], err
}

// Release removes the claim. It is sent once, since a repeat could remove the next holder's.
func (s Store) Release(ctx context.Context) error {
	_, name := Names(s.Name)
	return s.remove(ctx, name, sendOnce)
}

func sendOnce(options *ssm.Options) { options.Retryer = aws.NopRetryer{} }

// Call is an EMR call that has no idempotency token.
type Call struct {
	// Operation is its name, and Purpose is the same for all applies that would make the same call.
	Operation, Purpose string
	// Done looks for the call's effect. If someone may have sent it and told nobody, since is when; else it is zero.
	Done func(ctx context.Context, since time.Time) (bool, error)
	// Send makes the call, without retries.
	Send func(ctx context.Context) error
}

// Once returns the attempt function of a step that makes call exactly once among all applies.
//
// The claim is also the note of intent: whoever finds it expired knows to look, and that anything sent has
// had time to show. It stays until Drop, which the caller leaves until the effect is old enough to be in
// every read. Otherwise a rival could take the claim, read stale news, and make the call again.
func (s Store) Once(call Call) func(context.Context) error {
	// sent is set once AWS has accepted our own call, which is then never repeated.
	sent := false
	unanswered := 0
	return func(ctx context.Context) error {
		if sent {
			return call.confirm(ctx)
		}
		claim, err := s.Claim(ctx)
		if err != nil {
			return err
		}
		if claim != nil {
			if done, err := call.Done(ctx, claim.Written); done || err != nil {
				return err
			}
			if !claim.Expired() {
				return engine.NotYet("an earlier or parallel attempt may still take effect")
			}
		}
		if sent, err = s.send(ctx, call, claim); !sent {
			if lost, ok := errors.AsType[lostReply](err); ok {
				if unanswered++; unanswered < maxUnanswered {
					return engine.NotYet("looking for the outcome of %v", cloud.Explain(lost.error))
				}
			}
			return err
		}
		return call.confirm(ctx)
	}
}

// confirm waits for the effect of our own call.
func (c Call) confirm(ctx context.Context) error {
	if done, err := c.Done(ctx, time.Time{}); done || err != nil {
		return err
	}
	return engine.NotYet("EMR does not list it yet")
}

// Drop removes the claim if it was made for this purpose.
func (s Store) Drop(ctx context.Context, purpose string) error {
	claim, err := s.Claim(ctx)
	if claim == nil || !claim.For(purpose) {
		return err
	}
	return s.Release(ctx)
}

// send takes the claim, or takes over an expired one, and makes the call unless it has been made.
func (s Store) send(ctx context.Context, call Call, expired *Parameter) (sent bool, err error) {
	if admitted, err := s.Session.Admit(ctx, call.Operation); !admitted {
		return false, cmp.Or(err, engine.NotYet("EMR's rate limit"))
	}
	began := time.Now()
	if err := s.take(ctx, call.Purpose, expired); err != nil {
		return false, err
	}
	switch done, err := call.Done(ctx, time.Time{}); {
	case done || err != nil:
		return false, err
	case time.Since(began) > sendBy:
		return false, engine.NotYet("AWS was too slow to use the claim in time")
	}
	limited, cancel := context.WithDeadline(cloud.Admitted(ctx), began.Add(replyBy))
	defer cancel()
	switch err = call.Send(limited); {
	case err == nil:
		return true, nil
	case cloud.HadNoEffect(err):
		_ = s.Release(ctx) // At worst it expires.
		return false, err
	}
	return false, lostReply{err}
}

// lostReply is the error of a call that may have taken effect.
type lostReply struct{ error }

func (e lostReply) Unwrap() error { return e.error }

// take creates the claim, which is atomic, or overwrites an expired one, which only
// the writer who gets the next version has won.
func (s Store) take(ctx context.Context, purpose string, expired *Parameter) error {
	_, name := Names(s.Name)
	version, err := s.put(ctx, name, claimText(purpose), expired != nil)
	if cloud.Is(err, "ParameterAlreadyExists") || (err == nil && expired != nil && version != expired.Version+1) {
		return engine.NotYet("another apply holds the claim")
	}
	return err
}
