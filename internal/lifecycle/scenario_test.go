package lifecycle

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/sandbox"
	"github.com/billet/billet/internal/sandbox/awssim"
	"github.com/billet/billet/internal/sandbox/standin"
	"github.com/billet/billet/internal/sandbox/tenancysim"
)

// secret is planted in every secret parameter.
const secret = "PlantedSecret4711"

// subject is what a scenario needs to know of a kind.
type subject struct {
	kind string
	// neighbours are another user's resources, with names and networks close to ours.
	neighbours func(s *scenario) []resource
	draw       func(s *scenario) []resource
	edit       func(s *scenario)
	// inventory lists what the service has, and exists what it should have of the resources.
	inventory, exists func(s *scenario) []string
	// once names the calls that must not be carried out twice for one version of the file.
	once []string
	// grow is an edit that needs one of them.
	grow func(s *scenario)
	// check, if set, holds what the inventory cannot show.
	check func(s *scenario)
	// shorten, if set, makes the first resource one that ends by itself.
	shorten func(s *scenario)
	// mishap, if set, is something that happens to the resources while billet is not running.
	mishap func(s *scenario)
	// writes is about how many each command makes: a create, an edit and a destroy.
	writes [3]int

	// rows, and for tenancies folder, are the stand-ins' state with the neighbours in it.
	rows   []standin.Change
	folder string
}

// scenario is the life of one manifest.
type scenario struct {
	*testing.T
	*subject
	random   *rand.Rand
	services *sandbox.InMemory
	network  *network
	mode     engine.Mode

	resources []resource
	// others is the inventory that is not ours.
	others []string
	// launches is how often the resource was asked to be made, and skipped how many of those may have been given up.
	launches, skipped int
	// mayReplace is the consent to make it again, and pending is set while the file's latest version asks for that.
	mayReplace, pending bool
	// unsure lists the starts of inventory lines that may or may not be there.
	unsure []string
	// forgotten is set once the service may have forgotten a resource that has ended, which then cannot be exported.
	forgotten bool
	// abandoned is set while an earlier version of the file is half applied.
	abandoned bool
	// versions counts the versions of the file.
	versions int
	// struck counts the commands that met a fault.
	struck int

	output, story lockedBuffer
	jitter        func() time.Duration
}

type lockedBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(data)
}

// play runs a script on new stand-ins, and checks at the end what must hold for every script.
func (subject *subject) play(t *testing.T, seed int, script func(*scenario)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := newScenario(t, subject, seed)
		defer func() {
			if t.Failed() || testing.Verbose() && *scenarios == 1 {
				t.Logf("\n%s", &s.story.text)
			}
		}()
		require.NoError(t, s.services.Store.Apply(subject.rows))
		if subject.folder != "" {
			folder := t.TempDir()
			require.NoError(t, os.CopyFS(folder, os.DirFS(subject.folder)))
			s.keepTenanciesIn(folder)
		}
		time.Sleep(time.Hour) // The neighbours were made on a clock that started at the same time.
		s.others = s.inventory(s)
		s.resources = subject.draw(s)
		script(s)
		s.checkRows()
		for line := range strings.Lines(s.output.text.String()) {
			if strings.Contains(line, secret) {
				t.Fatalf("a secret was printed: %s", line)
			}
		}
	})
}

func newScenario(t *testing.T, subject *subject, seed int) *scenario {
	s := &scenario{T: t, subject: subject, random: rand.New(rand.NewPCG(uint64(seed), 0)), services: sandbox.Memory(), launches: 1, pending: true}
	s.network = &network{transport: s.services.Access().Transport, replies: map[string]reply{}, accepted: map[[2]string]int{}}
	s.mode = pick(s, engine.Block, engine.Block, engine.Yield)
	// The waits that only cost polls are short. Those that claims and retries depend on are real.
	delays := awssim.RealDelays()
	delays.Launch, delays.Step, delays.Resize, delays.Terminate, delays.Interfaces = 45*time.Second, 5*time.Second, 8*time.Second, 8*time.Second, 2*time.Second
	s.services.AWS.Delays, s.services.AWS.Strict = delays, true
	s.services.CDP.Pace = 2 * time.Second
	jitter := rand.New(rand.NewPCG(uint64(seed), 1))
	s.jitter = func() time.Duration { return time.Duration(jitter.Int64N(int64(slowestAnswer / 2))) }
	return s
}

// settle makes the neighbours, once for all scenarios.
func (subject *subject) settle(t *testing.T) *subject {
	synctest.Test(t, func(t *testing.T) {
		s := newScenario(t, subject, 0)
		s.keepTenanciesIn(subject.folder)
		s.resources = subject.neighbours(s)
		s.must("apply", apply)
		subject.rows = s.rowsNow()
	})
	return subject
}

func (s *scenario) keepTenanciesIn(folder string) {
	s.services.Tenancy = tenancysim.New(folder)
	s.network.transport = s.services.Access().Transport
	s.Cleanup(func() { require.NoError(s, s.services.Tenancy.Close()) })
}

func pick[T any](s *scenario, choices ...T) T { return choices[s.random.IntN(len(choices))] }

func (s *scenario) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func (s *scenario) latency() time.Duration {
	s.network.mutex.Lock()
	defer s.network.mutex.Unlock()
	return s.jitter()
}

// note adds to the story that a failure prints.
func (s *scenario) note(format string, args ...any) {
	fmt.Fprintf(&s.story, "%s %s\n", time.Now().UTC().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

func (s *scenario) noteFile() {
	s.versions++
	text, _ := json.Marshal(s.resources)
	s.note("file: %s", text)
}

// must runs a command with no fault.
func (s *scenario) must(name string, do command) {
	s.Helper()
	s.note("%s", name)
	_, err := s.start(0, fault{}, do)
	if s.metOldParts(err) {
		_, err = s.start(0, fault{}, do)
	}
	if err != nil {
		s.Fatalf("%s failed: %v", name, err)
	}
}

// metOldParts reports an apply that stopped at what an abandoned version of the file made, too new for its plan to see.
func (s *scenario) metOldParts(err error) bool {
	return s.abandoned && err != nil && strings.HasSuffix(err.Error(), "; apply again")
}

// try runs a command with a fault, and reports whether the fault struck and whether the command said it succeeded.
func (s *scenario) try(name string, f fault, do command) (struck, succeeded bool) {
	s.Helper()
	s.note("%s, with %+v", name, f)
	var rivals sync.WaitGroup
	if f.rivals {
		for id := range 2 {
			lag := pick(s, 0, 0, 100*time.Millisecond, 2*time.Second, 12*time.Second)
			rivals.Go(func() {
				time.Sleep(lag)
				_, err := s.start(id+1, fault{rivals: true}, do)
				s.note("  %d ended: %v", id+1, err)
			})
		}
	}
	p, err := s.start(0, f, do)
	s.note("  0 ended: %.600v", err)
	rivals.Wait()
	if struck = f.rivals || p.hits > 0; struck {
		s.struck++
	}
	if err != nil && !f.rivals && !s.metOldParts(err) && (!struck || f.calls <= 2 && (f.kind == throttled || f.kind == slow)) {
		s.Fatalf("%s failed: %v", name, err)
	}
	return struck, err == nil
}

// replaces notes an edit that needs a new resource.
func (s *scenario) replaces() {
	if s.mayReplace = true; !s.pending {
		s.launches, s.pending = s.launches+1, true
	}
}

// abandon leaves a version of the file half applied.
func (s *scenario) abandon() {
	if s.abandoned = true; s.pending {
		s.skipped, s.pending = s.skipped+1, false
	}
	s.checkOnce()
}

// launched checks how often the resource was made.
func (s *scenario) launched(times int) {
	s.Helper()
	if times > s.launches || times < s.launches-s.skipped {
		s.Fatalf("it was made %d times, not %d", times, s.launches)
	}
	s.launches, s.skipped = times, 0
}

// checkOnce holds that no call which must not be repeated was, for this version of the file.
func (s *scenario) checkOnce() {
	s.Helper()
	for write, times := range s.network.accepted {
		if times > 1 && slices.Contains(s.once, write[0]) {
			s.Fatalf("%s was carried out %d times", write[0], times)
		}
	}
	clear(s.network.accepted)
}

// holds checks that the neighbours and these things exist, each once, and nothing else.
func (s *scenario) holds(ours []string, unsure ...string) {
	s.Helper()
	surplus := map[string]int{}
	for _, line := range s.inventory(s) {
		surplus[line]++
	}
	for _, line := range slices.Concat(s.others, ours) {
		surplus[line]--
	}
	for line, count := range surplus {
		if count == 0 || count*count == 1 && slices.ContainsFunc(unsure, func(start string) bool { return strings.HasPrefix(line, start) }) {
			delete(surplus, line)
		}
	}
	if len(surplus) > 0 {
		s.Fatalf("the inventory has too many, or too few, of %v", surplus)
	}
}

// converged checks what must hold after an apply that succeeded.
func (s *scenario) converged() {
	s.Helper()
	s.holds(s.exists(s), s.unsure...)
	if s.check != nil {
		s.check(s)
	}
	s.checkOnce()
	s.must("plan", planNothing)
	s.mayReplace, s.pending, s.abandoned = false, false, false
}

func (s *scenario) rowsNow() []standin.Change {
	rows, err := s.services.Store.Snapshot()
	require.NoError(s, err)
	return rows
}

// checkRows looks in the stand-ins' own state for a neighbour that has changed, and for a secret in a tag or record.
func (s *scenario) checkRows() {
	s.Helper()
	now := map[[2]string]string{}
	for _, row := range s.rowsNow() {
		now[[2]string{row.Table, row.Key}] = string(row.Value)
		if row.Table == "clusters" { // The rest of a cluster is what it has to be sent.
			var cluster struct{ Tags json.RawMessage }
			require.NoError(s, json.Unmarshal(row.Value, &cluster))
			row.Value = cluster.Tags
		}
		require.NotContains(s, string(row.Value), secret, "in %s", row.Table)
	}
	for _, row := range s.rows {
		if row.Table != "counters" {
			require.Equal(s, string(row.Value), now[[2]string{row.Table, row.Key}], "a neighbour has changed")
		}
	}
}
