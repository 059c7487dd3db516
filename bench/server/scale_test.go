package server_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet/billet/bench/measure"
	"github.com/billet/billet/internal/server/servertest"
	"github.com/billet/billet/internal/tenancy/wire"
)

const (
	manyTenancies = 2000
	nodesEach     = 10
	// spareNodes are Available beside the 20,000 that are leased. They last the crowd even if none is wiped in time.
	spareNodes = 1200
	clients    = 64
	rounds     = 3
)

// BenchmarkScale holds 20,000 nodes in 2,000 tenancies, and works on beside them.
func BenchmarkScale(b *testing.B) {
	onBoth(b, func(b *testing.B, kind backend) {
		began := time.Now()
		large := newPool(b, kind, manyTenancies*nodesEach+spareNodes)
		cpu, mib := large.usage()
		measure.Sample{Wall: time.Since(began), CPU: cpu, MiB: mib}.Print(kind.name + " first start, 21,200 nodes wiped")
		large.sample(manyTenancies, func() {
			large.each(manyTenancies, func(name string) servertest.Reply { return large.Create("acme", name, cpus(nodesEach)) })
		}).Print(kind.name + " 2,000 tenancies built")

		compareCreation(b, kind, newPool(b, kind, 200), large)
		crowd(b, kind, large)
		lists := slices.Repeat(append(pageRoutes(), wire.ListNodes, wire.ListTenancies+"?show_details=true"), 13)
		large.sample(len(lists), func() { large.read(lists...) }).Print(kind.name + " 65 lists at once")
		_, mib = large.usage()
		measure.AtMost(b, kind.name+", peak MiB with 20,000 nodes in 2,000 tenancies", mib, 300)
		resume(b, kind, large)
	})
}

// compareCreation takes the two pools in turn, so that both meet the same noise.
func compareCreation(b *testing.B, kind backend, small, large *pool) {
	var samples [2][]measure.Sample
	for range 31 {
		for i, p := range []*pool{small, large} {
			samples[i] = append(samples[i], p.sample(1, func() {
				p.must(p.Create("acme", "probe", cpus(20)))
				p.await("probe", wire.Ready)
			}))
			p.must(p.Call(wire.DeleteTenancy, nil, "probe"))
			p.idle()
		}
	}
	inSmall, inLarge := measure.Median(samples[0]), measure.Median(samples[1])
	inSmall.Print(kind.name + " 20 nodes, upload to ready, pool of 200")
	inLarge.Print(kind.name + " 20 nodes, upload to ready, pool of 21,200")
	measure.AtMost(b, kind.name+", time of creating in the large pool over the small", inLarge.Wall.Seconds()/inSmall.Wall.Seconds(), 2)
	measure.AtMost(b, kind.name+", CPU of creating in the large pool over the small", inLarge.CPU.Seconds()/inSmall.CPU.Seconds(), 2)
}

func (p *pool) await(name, status string) {
	servertest.Until(p.b, name+" to be "+status, func() bool {
		return servertest.Data[wire.Tenancy](p.b, p.Call(wire.GetTenancy, nil, name)).Status == status
	})
}

// crowd fails on any refusal, and on any node that is lost or shared.
func crowd(b *testing.B, kind backend, p *pool) {
	replicas := []servertest.Client{p.Client}
	if p.books.Shared() {
		second := servertest.Start(b, p.site, p.db)
		defer second.Kill()
		replicas = append(replicas, second.Client)
	}
	var changes int
	sample := p.sample(0, func() {
		changes = servertest.Crowd(b, replicas, "acme", clients, rounds)
		p.idle()
	})
	sample.Calls = changes
	sample.Print(fmt.Sprintf("%s %d clients at once, %d replicas", kind.name, clients, len(replicas)))
	p.CheckBooks(b, p.nodes)
	require.Equal(b, servertest.Counts{wire.NodeLeased: p.nodes - spareNodes, wire.NodeAvailable: spareNodes}, p.Settle(b))
	measure.AtLeast(b, kind.name+", changes made by 64 clients with no failure and no node lost or shared", float64(changes), 4*clients*rounds)
}

// resume kills the server just as it has taken a job, which is when the job is held longest.
func resume(b *testing.B, kind backend, p *pool) {
	p.Kill()
	p.Process = servertest.Start(b, p.site, p.db, "--sim-delay", "1h")
	p.must(p.Create("acme", "cut-short", cpus(20)))
	servertest.Until(b, "the build to begin", func() bool {
		return servertest.Data[wire.Tenancy](b, p.Call(wire.GetTenancy, nil, "cut-short")).Step != ""
	})
	p.Kill()
	began := time.Now()
	p.Process = servertest.Start(b, p.site, p.db)
	p.await("cut-short", wire.Ready)
	measure.AtMost(b, kind.name+", seconds from a restart after kill -9 until the build has ended", time.Since(began).Seconds(), 15)
}
