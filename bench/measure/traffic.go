package measure

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"
)

// Traffic is a loopback server that counts requests, and can delay each reply.
type Traffic struct {
	URL string

	mutex         sync.Mutex
	calls, rounds int
}

// Watch serves handler until the benchmark ends.
func Watch(b testing.TB, handler http.Handler, latency time.Duration) *Traffic {
	traffic := &Traffic{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		traffic.mutex.Lock()
		traffic.calls++
		round := traffic.rounds + 1 // It may depend on any request that has been answered.
		traffic.mutex.Unlock()
		if latency > 0 {
			time.Sleep(latency)
			traffic.mutex.Lock()
			traffic.rounds = max(traffic.rounds, round)
			traffic.mutex.Unlock()
		}
		handler.ServeHTTP(w, r)
	}))
	b.Cleanup(server.Close)
	traffic.URL = server.URL
	return traffic
}

// Take returns the counts, and starts them again. Rounds are counted only with latency.
func (t *Traffic) Take() (calls, rounds int) {
	if t == nil {
		return 0, 0
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	calls, rounds, t.calls, t.rounds = t.calls, t.rounds, 0, 0
	return calls, rounds
}
