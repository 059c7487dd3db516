package metal_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/driver/drivertest"
)

func quiet(string) {}

// cutAtEveryStep cuts work short at its first step, then at its second, and so on until it finishes.
func cutAtEveryStep(t *testing.T, work func(context.Context, func(string)) error) {
	for cut := 1; ; cut++ {
		ctx, cancel := context.WithCancel(t.Context())
		step := 0
		err := work(ctx, func(string) {
			if step++; step == cut {
				cancel()
			}
		})
		cancel()
		if step < cut {
			require.NoError(t, err)
			return
		}
		require.Error(t, err, "cut at step %d", cut)
	}
}

func TestATenancysLife(t *testing.T) {
	drivertest.Isolate(t, append(drivertest.LibvirtPrograms(), "nft", "bridge"), func() {
		r := newRack(t, quarantineVLAN, quarantineVLAN, 102)
		uri, pool := drivertest.Libvirtd(t)
		running := func() string { return drivertest.Shell(t, "virsh -q -c %s list --all", uri) }
		var busy atomic.Bool
		r.playGuests(pool, "alpha", func(command string) string {
			if command == "drain n2" && busy.Swap(false) {
				r.record("a job still runs")
				return "n2"
			}
			return ""
		})
		hardware, err := r.open()
		require.NoError(t, err)
		build := func(ctx context.Context, progress func(string), nodes ...int) error {
			_, err := hardware.Build(ctx, tenancy("alpha", nodes...), progress)
			return err
		}
		links := drivertest.Shell(t, "ls /sys/class/net")

		cutAtEveryStep(t, func(ctx context.Context, progress func(string)) error { return build(ctx, progress, 1) })
		assert.Equal(t, []string{"slurm forget n1", "port1 {101 true}", "power1 On", "slurm prove n1"}, r.take())
		vms := running()
		assert.Equal(t, 5, strings.Count(vms, "running"))

		t.Run("growing touches only the new node", func(t *testing.T) {
			require.NoError(t, build(t.Context(), quiet, 1, 2))
			assert.Equal(t, []string{"slurm forget n2", "port2 {101 true}", "power2 On", "slurm prove n1 n2"}, r.take())
			assert.Equal(t, "join "+node(1).MAC+" alpha\njoin "+node(2).MAC+" alpha", r.hooks())
		})
		t.Run("shrinking waits for jobs, and touches only the node that leaves", func(t *testing.T) {
			busy.Store(true)
			require.NoError(t, hardware.Shrink(t.Context(), tenancy("alpha", 1), []driver.Node{node(2)}, quiet))
			assert.Equal(t, []string{
				"slurm none", "slurm drain n2", "a job still runs", "slurm drain n2", "port2 {10 false}", "power2 ForceOff", "slurm forget n2",
			}, r.take())
			assert.Equal(t, "leave "+node(2).MAC+" alpha", r.hooks())
		})
		t.Run("a node on another tenancy's network is not taken", func(t *testing.T) {
			assert.ErrorContains(t, build(t.Context(), quiet, 1, 3), "on VLAN 102")
			assert.Empty(t, r.take())
		})
		t.Run("a database that is out of date cannot take or end the network", func(t *testing.T) {
			_, err := hardware.Build(t.Context(), tenancy("stale", 1), quiet)
			assert.ErrorContains(t, err, "belongs to another tenancy")
			assert.NoError(t, hardware.Teardown(t.Context(), tenancy("stale", 1), quiet))
			assert.Empty(t, r.take())
		})
		assert.Equal(t, vms, running(), "no VM was started again")

		t.Run("a dead BMC fails a build, and does not hold up the teardown", func(t *testing.T) {
			r.bmcs[2].With(func() { r.bmcs[2].Broken = true })
			assert.ErrorContains(t, build(t.Context(), quiet, 1, 2), "node "+node(2).MAC+": BMC 127.0.0.1")
			cutAtEveryStep(t, func(ctx context.Context, progress func(string)) error {
				return hardware.Teardown(ctx, tenancy("alpha", 1, 2, 3), progress)
			})
			events := slices.DeleteFunc(r.take(), func(event string) bool { return event == "slurm forget n2" })
			assert.Equal(t, []string{"port1 {10 false}", "power1 ForceOff"}, events)
			assert.NotContains(t, r.logged(), drivertest.Password)
		})
		assert.Empty(t, running())
		assert.Empty(t, drivertest.Shell(t, "find %s -type f ! -name 'billet-image-*'", pool))
		assert.Equal(t, links, drivertest.Shell(t, "ls /sys/class/net"))
	})
}

func TestAnEmptyPasswordIsRefused(t *testing.T) {
	drivertest.Isolate(t, nil, func() {
		r := newRack(t, quarantineVLAN)
		r.write("password", "\n")
		_, err := r.open()
		assert.ErrorContains(t, err, `credentials "bmc": the password is empty`)
	})
}
