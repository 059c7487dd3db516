package lifecycle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/billet/billet/internal/sandbox"
	"github.com/billet/billet/internal/sandbox/awssim"
	"github.com/billet/billet/internal/sandbox/standin"
)

type faultKind string

const (
	noFault      faultKind = ""
	slow         faultKind = "slow on its way"
	lateTimeOut  faultKind = "time-out after the effect"
	throttled    faultKind = "throttled"
	serverError  faultKind = "5xx"
	lateError    faultKind = "5xx after the effect"
	timedOut     faultKind = "time-out"
	lostReply    faultKind = "lost reply"
	staleReads   faultKind = "stale reads"
	expired      faultKind = "expired credentials"
	killedBefore faultKind = "killed before the effect"
	killedAfter  faultKind = "killed after the effect"
)

const (
	requestLimit = 30 * time.Second
	slowCall     = 8 * time.Second
	staleAtMost  = 5 * time.Second
	// raceWindow holds back a call that must not be repeated, so that a rival has time to make it too.
	raceWindow    = 4 * time.Second
	slowestAnswer = 60 * time.Millisecond
)

func faultKinds() []faultKind {
	return []faultKind{throttled, serverError, lateError, slow, timedOut, lateTimeOut, lostReply, staleReads, expired, killedBefore, killedAfter}
}

// fault strikes a process from its call number at, for that many calls.
type fault struct {
	kind      faultKind
	at, calls int
	// onWrite counts only writes, and onOnce only the calls that must not be repeated.
	onWrite, onOnce bool
	// rivals runs the same command in two more processes at about the same time.
	rivals bool
	// hasty leaves without waiting, as --no-wait does.
	hasty bool
}

// misleads reports whether a command may say that it succeeded with its work unfinished.
func (f fault) misleads() bool { return f.hasty || f.kind == staleReads }

var errKilled = errors.New("killed")

// call is a request with its body read.
type call struct {
	*http.Request
	body []byte
	name string
}

func readCall(request *http.Request) call {
	c := call{Request: request, name: request.Method + " " + request.URL.Path}
	if request.Body != nil {
		c.body, _ = io.ReadAll(request.Body)
		request.Body.Close()
	}
	switch request.URL.Host {
	case sandbox.AWSHost:
		c.name = awssim.Operation(c.fresh())
	case sandbox.CDPHost:
		c.name = path.Base(request.URL.Path)
	}
	return c
}

func (c call) fresh() *http.Request {
	request := c.WithContext(context.WithoutCancel(c.Context()))
	request.Body = io.NopCloser(bytes.NewReader(c.body))
	return request
}

func (c call) writes() bool {
	return !strings.HasSuffix(c.name, "/preview") && !slices.ContainsFunc([]string{"get", "list", "describe"}, func(verb string) bool { return strings.HasPrefix(strings.ToLower(c.name), verb) })
}

// refuse answers in the service's own form. The message quotes the request, secrets and all, as some services do.
func (c call) refuse(status int, code string) (*http.Response, error) {
	message := fmt.Sprintf("injected for %s", c.body)
	var handler http.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(map[string]any{"code": code, "message": message, "success": false, "reason": message})
	})
	if c.URL.Host == sandbox.AWSHost {
		handler = &awssim.Error{Status: status, Code: code, Message: message}
	}
	return standin.Transport{Handler: handler}.RoundTrip(c.fresh())
}

// network is the way to the stand-ins that all processes of a scenario share. It remembers replies, to serve them stale.
type network struct {
	transport http.RoundTripper

	mutex   sync.Mutex
	replies map[string]reply
	writes  []time.Time
	// accepted counts the writes that a service carried out, by name and body.
	accepted map[[2]string]int
}

type reply struct {
	response http.Response
	body     []byte
	at       time.Time
	// writes is how many writes came before it.
	writes int
}

func (r reply) open() *http.Response {
	r.response.Header, r.response.Body = r.response.Header.Clone(), io.NopCloser(bytes.NewReader(r.body))
	return &r.response
}

func (n *network) send(c call, stale bool) (*http.Response, error) {
	key := c.name + c.URL.String() + string(c.body)
	n.mutex.Lock()
	old, known := n.replies[key]
	writes := len(n.writes)
	if known && old.writes < writes {
		old.at = n.writes[old.writes] // It held until then.
	}
	if c.writes() {
		n.writes = append(n.writes, time.Now())
	}
	n.mutex.Unlock()
	if stale && known && !c.writes() && time.Since(old.at) < staleAtMost {
		response := old.open()
		response.Header.Set("Date", time.Now().UTC().Format(http.TimeFormat))
		return response, nil
	}
	response, err := n.transport.RoundTrip(c.fresh())
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	latest := reply{*response, body, time.Now(), writes}
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if !c.writes() {
		n.replies[key] = latest
	} else if response.StatusCode < http.StatusMultipleChoices {
		n.accepted[[2]string{c.name, string(c.body)}]++
	}
	return latest.open(), err
}

// process is one run of billet, as the network sees it.
type process struct {
	*scenario
	id    int
	fault fault
	ctx   context.Context
	kill  context.CancelCauseFunc
	// readOnly is set by commands that must not write.
	readOnly bool

	mutex         sync.Mutex
	counted, hits int
}

// strike returns the fault that meets a call.
func (p *process) strike(c call) faultKind {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	counts := (c.writes() || !p.fault.onWrite) && (slices.Contains(p.once, c.name) || !p.fault.onOnce)
	if counts {
		p.counted++
	}
	lasting := p.fault.kind == expired || p.fault.kind == staleReads
	if p.fault.kind == noFault || p.counted <= p.fault.at || !lasting && (!counts || p.hits >= p.fault.calls) {
		return noFault
	}
	p.hits++
	return p.fault.kind
}

func (p *process) RoundTrip(request *http.Request) (*http.Response, error) {
	c := readCall(request)
	way := p.latency()
	if p.fault.rivals && slices.Contains(p.once, c.name) {
		way += raceWindow
	}
	if err := p.travel(c, way); err != nil {
		return nil, err
	}
	if p.readOnly && c.writes() {
		p.Errorf("%s is a write", c.name)
	}
	kind := p.strike(c)
	response, err := p.meet(c, kind)
	if outcome := any(err); c.writes() || *traceReads || kind != noFault && kind != staleReads {
		if err == nil {
			outcome = response.StatusCode
		}
		p.note("  %d: %s %.110s: %v %s", p.id, c.name, c.body, outcome, kind)
	}
	if err == nil {
		err = p.travel(c, p.latency())
	}
	if err != nil {
		return nil, err
	}
	return response, nil
}

// travel takes time. Nothing leaves or reaches a process that was killed, whatever context it used.
func (p *process) travel(c call, duration time.Duration) error {
	select {
	case <-time.After(duration):
	case <-c.Context().Done():
	}
	if p.ctx.Err() != nil {
		return errKilled
	}
	return c.Context().Err()
}

func (p *process) meet(c call, kind faultKind) (*http.Response, error) {
	if kind == lateError || kind == lateTimeOut || kind == lostReply || kind == killedAfter {
		if response, err := p.network.send(c, false); err == nil {
			response.Body.Close()
		}
	}
	switch aws := c.URL.Host == sandbox.AWSHost; {
	case kind == throttled && aws:
		return c.refuse(http.StatusBadRequest, "ThrottlingException")
	case kind == throttled:
		return c.refuse(http.StatusTooManyRequests, "RESOURCE_EXHAUSTED")
	case kind == expired && aws:
		return c.refuse(http.StatusForbidden, "ExpiredToken")
	case kind == expired:
		return c.refuse(http.StatusUnauthorized, "AUTHENTICATION_FAILURE")
	case kind == serverError || kind == lateError:
		return c.refuse([]int{500, 502, 503, 504}[p.fault.at%4], "InternalFailure")
	case kind == slow:
		if err := p.travel(c, slowCall); err != nil {
			return nil, err
		}
	case kind == timedOut || kind == lateTimeOut:
		if err := p.travel(c, requestLimit); err != nil {
			return nil, err
		}
		return nil, &net.OpError{Op: "read", Net: "tcp", Err: os.ErrDeadlineExceeded}
	case kind == lostReply:
		return nil, &net.OpError{Op: "read", Net: "tcp", Err: syscall.ECONNRESET}
	case kind == killedBefore || kind == killedAfter:
		p.kill(errKilled)
		return nil, errKilled
	}
	return p.network.send(c, kind == staleReads)
}
