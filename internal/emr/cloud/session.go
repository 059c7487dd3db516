package cloud

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"

	"github.com/billet/billet/internal/engine"
)

// Session is one run's way into one region. Its clients must stay out of interfaces,
// or the linker keeps every operation of EC2.
type Session struct {
	Region string
	EC2    *ec2.Client
	EMR    *emr.Client
	IAM    *iam.Client
	DNS    *route53.Client
	SSM    *ssm.Client
	sts    *sts.Client

	pool    *Pool
	access  engine.Access
	account Shared[Account]
	slots   chan struct{}
	// pacers are those of the services other than EMR, whose limits are too loose to matter between runs.
	pacers map[string]*pacer
}

// Account is whose credentials a session has.
type Account struct{ ID, Partition string }

// Session prepares the clients. It makes no call.
func (p *Pool) Session(ctx context.Context, access engine.Access, region string) (*Session, error) {
	config, err := p.config(ctx, access, region)
	if err != nil {
		return nil, err
	}
	s := &Session{Region: region, pool: p, access: access, slots: make(chan struct{}, inFlight), pacers: map[string]*pacer{}}
	for _, service := range []string{ec2.ServiceID, iam.ServiceID, route53.ServiceID, ssm.ServiceID, sts.ServiceID} {
		s.pacers[service] = &pacer{service: service}
	}
	if endpoint := access.Vars["AWS_ENDPOINT_URL"]; endpoint != "" {
		// Without the sources, no endpoint from the environment can win over this one.
		config.BaseEndpoint, config.ConfigSources = &endpoint, nil
	}
	config.Retryer, config.RetryMaxAttempts = newRetryer, 0
	config.APIOptions = []func(*middleware.Stack) error{func(stack *middleware.Stack) error {
		return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("billet", s.attempt), "Retry", middleware.After)
	}}
	s.EC2, s.EMR, s.IAM = ec2.NewFromConfig(config), emr.NewFromConfig(config), iam.NewFromConfig(config)
	s.DNS, s.SSM, s.sts = route53.NewFromConfig(config), ssm.NewFromConfig(config), sts.NewFromConfig(config)
	return s, nil
}

// Account asks once who we are.
func (s *Session) Account(ctx context.Context) (Account, error) {
	return s.account.Get(ctx, func() (Account, error) {
		caller, err := s.sts.GetCallerIdentity(ctx, nil)
		if err != nil {
			return Account{}, err
		}
		parsed, _ := arn.Parse(aws.ToString(caller.Arn))
		return Account{aws.ToString(caller.Account), cmp.Or(parsed.Partition, "aws")}, nil
	})
}

// IAMARN is the ARN of a role or instance profile, given as "role/NAME".
func (a Account) IAMARN(resource string) string {
	return "arn:" + a.Partition + ":iam::" + a.ID + ":" + resource
}

// PolicyARN is the ARN of one of AWS's own policies.
func (a Account) PolicyARN(name string) string {
	return "arn:" + a.Partition + ":iam::aws:policy/" + name
}

func (s *Session) pacer(ctx context.Context, service string) (*pacer, error) {
	if service != serviceEMR {
		return s.pacers[service], nil
	}
	account, err := s.Account(ctx)
	if err != nil {
		return nil, err
	}
	return s.pool.pacer(account.ID, s.Region), nil
}

// Admit reports whether the pace allows an EMR operation now, and if so reserves it for a call with SendOnce.
func (s *Session) Admit(ctx context.Context, operation string) (bool, error) {
	pace, err := s.pacer(ctx, serviceEMR)
	return err == nil && pace.admit(operation), err
}

type admittedKey struct{}

// Admitted marks the context of a call that Admit has allowed.
func Admitted(ctx context.Context) context.Context {
	return context.WithValue(ctx, admittedKey{}, true)
}

// SendOnce turns off the SDK's retries, for a call that must not be repeated blindly.
func SendOnce(options *emr.Options) { options.Retryer = aws.NopRetryer{} }

// attempt paces, bounds and logs each try of each call.
func (s *Session) attempt(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (out middleware.FinalizeOutput, metadata middleware.Metadata, err error) {
	service, operation := middleware.GetServiceID(ctx), middleware.GetOperationName(ctx)
	pace, err := s.pacer(ctx, service)
	if err == nil && ctx.Value(admittedKey{}) == nil {
		err = pace.wait(ctx, operation, s.access.Routine)
	}
	if err != nil {
		return out, metadata, err
	}
	s.slots <- struct{}{}
	began := time.Now()
	out, metadata, err = next.HandleFinalize(ctx, in)
	<-s.slots
	if Throttled(err) {
		pace.throttled(operation)
	}
	if s.access.Debug != nil {
		outcome := "ok"
		if err != nil {
			outcome = cmp.Or(code(err), "failed")
		}
		fmt.Fprintf(s.access.Debug, "aws %s %s: %s in %s\n", s.Region, action(service, operation), outcome, time.Since(began).Round(time.Millisecond))
	}
	return out, metadata, err
}

// action names an operation as IAM policies do.
func action(service, operation string) string {
	if service == serviceEMR {
		service = "elasticmapreduce"
	}
	return strings.ToLower(strings.ReplaceAll(service, " ", "")) + ":" + operation
}

// newRetryer is patient with throttling, and gives up soon on anything else.
func newRetryer() aws.Retryer {
	const throttledAttempts, otherAttempts, longestPause = 20, 4, 8 * time.Second
	return retry.NewStandard(func(options *retry.StandardOptions) {
		options.MaxAttempts, options.RateLimiter = throttledAttempts, ratelimit.None
		options.Retryables = append(options.Retryables, retry.RetryableErrorCode{Codes: map[string]struct{}{
			"TooManyUpdates": {}, "ConcurrentModification": {}, "InternalServerError": {}, "InternalServerException": {}, "InternalFailure": {},
		}})
		options.Backoff = retry.BackoffDelayerFunc(func(attempt int, err error) (time.Duration, error) {
			if attempt >= otherAttempts && !Throttled(err) {
				return 0, err
			}
			pause := min(100*time.Millisecond<<attempt, longestPause)
			return pause/2 + rand.N(pause/2), nil
		})
	})
}
