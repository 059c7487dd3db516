// Package sandbox stands in for every service that billet calls.
//
// Requests are served in the calling process, with no socket, and the clients that make them are the
// production ones. Each stand-in keeps its state in a file of the sandbox's folder, or in memory for tests.
package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/sandbox/awssim"
	"github.com/billet/billet/internal/sandbox/cdpsim"
	"github.com/billet/billet/internal/sandbox/standin"
	"github.com/billet/billet/internal/sandbox/tenancysim"
)

// The hosts of the stand-ins. No name under .invalid can ever resolve.
const (
	AWSHost     = "aws.sandbox.invalid"
	CDPHost     = "cdp.sandbox.invalid"
	TenancyHost = "tenancy.sandbox.invalid"
)

// Sandbox is the stand-ins, kept in one folder. Any number of processes may use a folder at once.
type Sandbox struct {
	hosts    router
	journals []*journal
	// tenancy keeps a database of its own, in place of a journal.
	tenancy *tenancysim.Sim
}

// Open uses the sandbox in dir, and makes it if need be. A stand-in's file is read at its first request.
func Open(dir string) (*Sandbox, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the sandbox: %w", err)
	}
	s := &Sandbox{tenancy: tenancysim.New(dir)}
	s.hosts = router{
		AWSHost:     keep(s, filepath.Join(dir, "aws.jsonl"), forgetfulAWS),
		CDPHost:     keep(s, filepath.Join(dir, "cdp.jsonl"), cdpsim.New),
		TenancyHost: standin.Transport{Handler: s.tenancy},
	}
	return s, nil
}

// forgetfulAWS writes no secret to its file.
func forgetfulAWS(store *standin.Store) *awssim.Sim {
	sim := awssim.New(store)
	sim.ForgetSecrets = true
	return sim
}

func keep[H http.Handler](s *Sandbox, path string, build func(*standin.Store) H) http.RoundTripper {
	j := newJournal(path, new(standin.Store))
	s.journals = append(s.journals, j)
	return saved{j, sync.OnceValue(func() http.Handler { return build(j.store) })}
}

// Access reaches the stand-ins, and nothing else.
func (s *Sandbox) Access() engine.Access { return s.hosts.access() }

// Close releases the folder. Every change was saved before its reply was sent.
func (s *Sandbox) Close() error {
	err := s.tenancy.Close()
	for _, j := range s.journals {
		err = errors.Join(err, j.close())
	}
	return err
}

// InMemory is the stand-ins with no folder, where a test can tune and inspect them.
type InMemory struct {
	AWS *awssim.Sim
	CDP *cdpsim.Sim
	// Store holds the state of both.
	Store *standin.Store
	// Tenancy makes a temporary database at its first request. A test that uses it must Close it.
	Tenancy *tenancysim.Sim
}

// Memory returns new, empty stand-ins.
func Memory() *InMemory {
	store := new(standin.Store)
	return &InMemory{AWS: awssim.New(store), CDP: cdpsim.New(store), Store: store, Tenancy: tenancysim.New("")}
}

// Access reaches the stand-ins, and nothing else.
func (m *InMemory) Access() engine.Access {
	return router{
		AWSHost:     standin.Transport{Handler: m.AWS},
		CDPHost:     standin.Transport{Handler: m.CDP},
		TenancyHost: standin.Transport{Handler: m.Tenancy},
	}.access()
}

// router sends each request to the stand-in for its host.
type router map[string]http.RoundTripper

func (r router) access() engine.Access {
	vars := map[string]string{}
	maps.Copy(vars, awssim.Vars("https://"+AWSHost))
	maps.Copy(vars, cdpsim.Vars("https://"+CDPHost))
	maps.Copy(vars, tenancysim.Vars("https://"+TenancyHost))
	return engine.Access{Isolated: true, Vars: vars, Transport: r}
}

func (r router) RoundTrip(request *http.Request) (*http.Response, error) {
	if standIn := r[request.URL.Host]; standIn != nil {
		return standIn.RoundTrip(request)
	}
	if request.Body != nil {
		_ = request.Body.Close()
	}
	return nil, permanentError{fmt.Errorf("%s is outside the sandbox", request.URL.Host)}
}

// saved serves each request as one transaction on a journal.
type saved struct {
	journal *journal
	handler func() http.Handler
}

func (s saved) RoundTrip(request *http.Request) (response *http.Response, err error) {
	transport := standin.Transport{Handler: s.handler()}
	if err := s.journal.transact(func() { response, err = transport.RoundTrip(request) }); err != nil { //nolint:bodyclose // The caller closes it.
		return nil, permanentError{err}
	}
	return response, err
}

// permanentError tells the AWS SDK not to try again.
type permanentError struct{ error }

func (permanentError) RetryableError() bool { return false }
