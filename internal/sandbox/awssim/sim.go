// Package awssim stands in for the parts of STS, IAM, EC2, Route 53, Parameter Store and EMR that billet calls.
//
// It speaks their wire protocols, and is as awkward as they are: new things take time to appear,
// clusters fail after they were accepted, values come back changed, and deleting has an order.
// Every well-formed VPC, subnet, route table and hosted zone exists. A bootstrap action whose path
// ends in /bin/false fails, and so does a step whose first argument is "false".
package awssim

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/billet/billet/internal/sandbox/standin"
)

// Account is the only account there is.
const Account = "123456789012"

// Sim is one AWS account. Change its exported fields only while no request is in flight.
type Sim struct {
	// Delays are a second or so unless changed. Idle time-outs and the two months
	// for which EMR remembers a cluster always pass in real time.
	Delays Delays
	// RateLimits turns on EMR's default quotas.
	RateLimits bool
	// Strict stops roles, instance profiles and security group ids that nobody made from passing as the user's own.
	Strict bool
	// ForgetSecrets masks even the secrets that AWS does return, such as those in a step's arguments, so that none is stored.
	ForgetSecrets bool
	// PrivateSubnets lists subnets that are private. Any other is what the launch call takes it for.
	PrivateSubnets []string
	// Before, if set, sees each call's name, such as "RunJobFlow", and may refuse it.
	Before func(operation string) *Error

	store      *standin.Store
	roles      *standin.Table[role]
	profiles   *standin.Table[profile]
	groups     *standin.Table[securityGroup]
	endpoints  *standin.Table[endpoint]
	records    *standin.Table[recordSet]
	parameters *standin.Table[parameter]
	clusters   *standin.Table[cluster]

	services map[string]operations
	limiters map[string]*rate.Limiter
	calls    map[string]int
}

// Delays are how long things take. The zero value makes everything instant.
type Delays struct {
	// IAM is the time until a new role or profile can be used.
	IAM time.Duration
	// Listing is the time until a new security group or cluster is listed.
	Listing time.Duration
	// Settle is the time an endpoint takes to come or go, and a removed autoscaling policy to disappear.
	Settle                          time.Duration
	Launch, Step, Resize, Terminate time.Duration
	// Interfaces is how long network interfaces outlast their cluster.
	Interfaces time.Duration
}

// RealDelays are about those of AWS. They suit tests that run on a fake clock.
func RealDelays() Delays {
	return Delays{
		IAM: 10 * time.Second, Listing: 3 * time.Second, Settle: 20 * time.Second, Launch: 7 * time.Minute,
		Step: time.Minute, Resize: 3 * time.Minute, Terminate: 2 * time.Minute, Interfaces: 30 * time.Second,
	}
}

func fastDelays() Delays {
	const tick = 50 * time.Millisecond
	return Delays{IAM: 3 * tick, Listing: tick, Settle: 2 * tick, Launch: 20 * tick, Step: 4 * tick, Resize: 6 * tick, Terminate: 8 * tick, Interfaces: 3 * tick}
}

// New returns an account that keeps its state in store.
func New(store *standin.Store) *Sim {
	return &Sim{
		Delays:     fastDelays(),
		store:      store,
		roles:      standin.NewTable[role](store, "roles").Indexed(func(r *role) []string { return r.Attached }),
		profiles:   standin.NewTable[profile](store, "profiles").Indexed(func(p *profile) []string { return []string{p.Role} }),
		groups:     standin.NewTable[securityGroup](store, "groups").Indexed((*securityGroup).terms),
		endpoints:  standin.NewTable[endpoint](store, "endpoints").Indexed((*endpoint).terms),
		records:    standin.NewTable[recordSet](store, "records").Indexed(func(r *recordSet) []string { return []string{r.Zone} }),
		parameters: standin.NewTable[parameter](store, "parameters").Indexed((*parameter).paths),
		clusters:   standin.NewTable[cluster](store, "clusters").Indexed((*cluster).terms),
		services: map[string]operations{
			"sts": {"GetCallerIdentity": getCallerIdentity}, "iam": iamOperations(), "ec2": ec2Operations(),
			"route53": route53Operations(), "ssm": ssmOperations(), "elasticmapreduce": emrOperations(),
		},
		limiters: map[string]*rate.Limiter{},
		calls:    map[string]int{},
	}
}

// Vars returns the variables that point an AWS SDK at a Sim.
func Vars(endpoint string) map[string]string {
	return map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": "sandbox", "AWS_SECRET_ACCESS_KEY": "sandbox",
	}
}

// call is one request being served.
type call struct {
	*Sim
	request
	now time.Time
}

type operations map[string]func(*call) (object, *Error)

func (s *Sim) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &call{Sim: s, request: readRequest(r)}
	result, failure := c.serve()
	c.reply(w, result, failure)
}

func (c *call) serve() (object, *Error) {
	var refusal *Error
	if c.Before != nil {
		refusal = c.Before(c.operation)
	}
	c.store.Lock()
	defer c.store.Unlock()
	c.now = time.Now()
	c.calls[c.operation]++
	operation := c.services[c.service][c.operation]
	switch {
	case refusal != nil:
		return nil, refusal
	case c.service == "":
		return nil, &Error{http.StatusForbidden, "MissingAuthenticationToken", "Request is missing Authentication Token"}
	case operation == nil:
		return nil, fail("InvalidAction", "the sandbox has no %s call named %q", c.service, c.operation)
	case c.throttled():
		c.calls["throttled"]++
		return nil, fail("ThrottlingException", "Rate exceeded")
	}
	return operation(c)
}

// Calls counts the requests since it was last called, by operation.
// Those that a rate limit refused are also counted under "throttled".
func (s *Sim) Calls() map[string]int {
	s.store.Lock()
	defer s.store.Unlock()
	calls := maps.Clone(s.calls)
	clear(s.calls)
	return calls
}

func (c *call) partition() string {
	switch {
	case strings.HasPrefix(c.region, "cn-"):
		return "aws-cn"
	case strings.HasPrefix(c.region, "us-gov-"):
		return "aws-us-gov"
	}
	return "aws"
}

func (c *call) arn(service, region, resource string) string {
	return strings.Join([]string{"arn", c.partition(), service, region, Account, resource}, ":")
}

// minted starts every EC2 id made here, which tells a deleted group from one of the user's own.
const minted = "05a4db0c"

// Ids have a fixed width, so that their order is that of their making.
func (c *call) ec2ID(prefix string) string {
	return fmt.Sprintf("%s-%s%09x", prefix, minted, c.store.Next())
}

func (c *call) upperID(prefix string) string {
	return fmt.Sprintf("%s5ANDB0X%06X", prefix, c.store.Next())
}

func getCallerIdentity(c *call) (object, *Error) {
	return object{"Account": Account, "UserId": "AIDA5ANDB0X", "Arn": c.arn("iam", "", "user/sandbox")}, nil
}

// page returns up to size of the items whose key is past the token, and the token for the rest.
// The items are in order of key, so a deletion between two pages skips nothing.
func page[T any](items []T, key func(T) string, token string, size int) ([]T, any) {
	for token != "" && len(items) > 0 && key(items[0]) <= token {
		items = items[1:]
	}
	if size <= 0 || len(items) <= size {
		return items, nil
	}
	return items[:size], key(items[size-1])
}

func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
