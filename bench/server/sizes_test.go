package server_test

import (
	"testing"

	"github.com/billet/billet/bench/measure"
	"github.com/billet/billet/internal/server/servertest"
	"github.com/billet/billet/internal/tenancy/wire"
)

// BenchmarkSizes takes 1 to 1,000 tenancies of four nodes through their lives, and reads them in between.
func BenchmarkSizes(b *testing.B) {
	onBoth(b, func(b *testing.B, kind backend) {
		measure.Growth(b, kind.name, measure.Passes, func(b *testing.B, size int, record measure.Recorder) {
			life(newPool(b, kind, 5*size), size, record)
		})
	})
}

func life(p *pool, size int, record measure.Recorder) {
	defer p.Kill()
	change := func(what string, call func(name string) servertest.Reply) {
		record(what, p.sample(size, func() { p.each(size, call) }))
	}
	read := func(what string, routes ...wire.Route) {
		samples := make([]measure.Sample, 15)
		for i := range samples {
			samples[i] = p.sample(len(routes), func() { p.read(routes...) })
		}
		record(what, measure.Median(samples))
	}
	change("create", func(name string) servertest.Reply { return p.Create("acme", name, cpus(4)) })
	change("grow", func(name string) servertest.Reply { return p.Resize(name, cpus(5)) })
	read("get one", wire.GetTenancy)
	read("list in full", wire.ListTenancies+"?show_details=true")
	read("list nodes", wire.ListNodes)
	read("web page", pageRoutes()...)
	change("delete and wipe", func(name string) servertest.Reply { return p.Call(wire.DeleteTenancy, nil, name) })
}
