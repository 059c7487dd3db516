package metal_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/driver/drivertest"
	"github.com/billet/billet/internal/tenancy/wire"
)

func TestWipe(t *testing.T) {
	drivertest.Isolate(t, []string{"dnsmasq", "setpriv"}, func() {
		r := newRack(t, 7, 102, quarantineVLAN)
		for _, bmc := range r.bmcs {
			bmc.With(func() { bmc.Power = "On" })
		}
		hardware := r.run()

		t.Run("the node is off whenever its port is opened", func(t *testing.T) {
			record, err := hardware.Wipe(t.Context(), node(1))
			require.NoError(t, err)
			assert.Equal(t, []string{"power1 ForceOff", "port1 {10 true}", "power1 On", "port1 {10 false}", "power1 ForceOff"}, r.take())
			assert.Equal(t, "firmware "+node(1).MAC, r.hooks())
			assert.Equal(t, "D1", record.Disks[0].Serial)
			assert.Contains(t, record.Checks, wire.Check{Name: "disk count", OK: true, Detail: "found 1 of 1"})
		})
		t.Run("a node on a tenancy's network is not touched", func(t *testing.T) {
			_, err := hardware.Wipe(t.Context(), node(2))
			assert.ErrorContains(t, err, "on VLAN 102")
			assert.Empty(t, r.take())
			assert.Empty(t, r.hooks())
		})
		t.Run("a dead BMC", func(t *testing.T) {
			r.bmcs[3].With(func() { r.bmcs[3].Broken = true })
			_, err := hardware.Wipe(t.Context(), node(3))
			assert.ErrorContains(t, err, "BMC 127.0.0.1")
			assert.Empty(t, r.take(), "the port of a node that may be running stays shut")
		})
		t.Run("a hook that fails, and prints the password", func(t *testing.T) {
			r.write("broken", "")
			_, err := hardware.Wipe(t.Context(), node(1))
			require.ErrorContains(t, err, "firmware_hook failed for node "+node(1).MAC+": exit status 3")
			assert.NotContains(t, err.Error(), drivertest.Password)
			assert.Empty(t, r.take())
		})
	})
}
