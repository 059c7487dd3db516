package cloud

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	serviceEMR = "EMR"
	// allCalls stands for the limit that a service puts on its operations together.
	allCalls = "*"
	// calm is how long after the last throttled reply pacing ends.
	calm = 15 * time.Minute
)

// quota is AWS's default allowance. Those of IAM, STS and EC2 are not published as one figure, and are cautious guesses.
func quota(service, operation string) (burst int, perSecond rate.Limit) {
	if service != serviceEMR {
		switch {
		case operation == "PutParameter" || operation == "DeleteParameter":
			return 3, 3
		case operation != allCalls:
			return 1, rate.Inf
		case service == "Route 53":
			return 5, 5
		}
		return 20, 20
	}
	switch operation {
	case allCalls:
		return 25, 5
	case "DescribeCluster", "ListInstanceGroups", "ListBootstrapActions":
		return 10, 1
	case "ListClusters":
		return 20, 0.5
	case "RunJobFlow", "TerminateJobFlows", "ListSteps", "ModifyCluster":
		return 10, 0.5
	case "AddInstanceGroups", "SetTerminationProtection":
		return 5, 0.2
	}
	return 5, 0.5
}

// pacer keeps calls within a service's quotas, from the first throttled reply on.
// Routine calls to EMR are always held to half of them, which leaves the rest for real work.
type pacer struct {
	service string

	mutex   sync.Mutex
	until   time.Time
	buckets map[bucket]*rate.Limiter
}

type bucket struct {
	operation string
	routine   bool
}

func (p *pacer) bucket(key bucket) *rate.Limiter {
	if p.buckets == nil {
		p.buckets = map[bucket]*rate.Limiter{}
	}
	if p.buckets[key] == nil {
		burst, perSecond := quota(p.service, key.operation)
		if key.routine {
			burst, perSecond = burst/2, perSecond/2
		}
		p.buckets[key] = rate.NewLimiter(perSecond, burst)
	}
	return p.buckets[key]
}

// limiters returns what a call must pass, narrowest first.
func (p *pacer) limiters(operation string, routine bool) (all []*rate.Limiter) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if routine && p.service == serviceEMR {
		all = append(all, p.bucket(bucket{operation, true}), p.bucket(bucket{allCalls, true}))
	}
	if time.Now().Before(p.until) {
		all = append(all, p.bucket(bucket{operation: operation}), p.bucket(bucket{operation: allCalls}))
	}
	return all
}

func (p *pacer) wait(ctx context.Context, operation string, routine bool) error {
	for _, limiter := range p.limiters(operation, routine) {
		if err := limiter.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// admit takes the operation's own token if there is one. It may borrow against the limit on
// all calls, so that a queue of reads cannot starve a launch.
func (p *pacer) admit(operation string) bool {
	limiters := p.limiters(operation, false)
	if limiters == nil {
		return true
	}
	if !limiters[0].Allow() {
		return false
	}
	limiters[1].Reserve()
	return true
}

// throttled starts pacing, and empties the operation's bucket as AWS's own must be.
func (p *pacer) throttled(operation string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	now := time.Now()
	p.until = now.Add(calm)
	limiter := p.bucket(bucket{operation: operation})
	limiter.ReserveN(now, max(0, int(limiter.TokensAt(now))))
}
