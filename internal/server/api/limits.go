package api

import (
	"net"
	"net/http"
	"sync"

	"golang.org/x/time/rate"

	"github.com/billet/billet/internal/tenancy/wire"
)

// The limits of the API.
const (
	// MaxBodyBytes leaves room around the largest file for the MACs of the largest shrink.
	MaxBodyBytes = 2 << 20
	// RequestsPerSecond and Burst hold for each tenant, each tenancy, and each address that sends no valid token.
	RequestsPerSecond = 50
	Burst             = 500
	// MaxPage is the most entries of a log in one reply.
	MaxPage           = 10_000
	defaultPage       = 100
	evaluationsAtOnce = 2
)

// limits is a rate limiter for each caller.
type limits struct {
	mutex    sync.Mutex
	limiters map[string]*rate.Limiter
}

func (l *limits) allow(caller string) bool {
	const remembered = 50_000
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.limiters == nil || len(l.limiters) > remembered {
		l.limiters = map[string]*rate.Limiter{}
	}
	if l.limiters[caller] == nil {
		l.limiters[caller] = rate.NewLimiter(RequestsPerSecond, Burst)
	}
	return l.limiters[caller].Allow()
}

func tooOften() error {
	return wire.Refuse(http.StatusTooManyRequests, "too many requests: the limit is %d a second, after a burst of %d", RequestsPerSecond, Burst)
}

func host(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}
