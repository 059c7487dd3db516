package power_test

import (
	"context"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/driver/drivertest"
	"github.com/billet/billet/internal/server/driver/power"
	"github.com/billet/billet/internal/server/driver/power/powertest"
	"github.com/billet/billet/internal/tenancy/site"
)

func open(t *testing.T, uri string, account driver.Account) *power.BMC {
	address, err := site.ParseBMC(uri)
	require.NoError(t, err)
	return power.New(address, account)
}

// redfish serves a stand-in, after change has had its way with it, and returns its power_uri.
func redfish(t *testing.T, change func(*powertest.BMC)) (*powertest.BMC, string) {
	service := powertest.New(drivertest.User, drivertest.Password)
	change(service)
	server := httptest.NewTLSServer(service)
	t.Cleanup(server.Close)
	return service, "redfish://" + server.Listener.Addr().String()
}

// cycle asks twice for each state, as a server does after a crash.
func cycle(t *testing.T, bmc *power.BMC) {
	for _, want := range []bool{true, true, false, false} {
		require.NoError(t, bmc.Set(t.Context(), want))
		on, err := bmc.On(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, on)
	}
}

func TestRedfishBootsFromTheNetwork(t *testing.T) {
	for name, c := range map[string]struct {
		change          func(*powertest.BMC)
		path, on, until string
	}{
		"plain":          {func(*powertest.BMC) {}, "", "On", "Continuous"},
		"only ForceOn":   {func(b *powertest.BMC) { b.ResetTypes = []string{"ForceOn", "ForceOff"} }, "", "ForceOn", "Continuous"},
		"staged":         {func(b *powertest.BMC) { b.Staged = true }, "", "On", "Continuous"},
		"only Once":      {func(b *powertest.BMC) { b.Overrides = []string{"Once"} }, "/", "On", "Once"},
		"one of several": {func(b *powertest.BMC) { b.Siblings = []string{"/redfish/v1/Systems/gpu"} }, powertest.System, "On", "Continuous"},
	} {
		t.Run(name, func(t *testing.T) {
			var resets []string
			service, uri := redfish(t, func(b *powertest.BMC) {
				c.change(b)
				b.Reset = func(resetType string) { resets = append(resets, resetType+" "+b.Target+" "+b.Enabled) }
			})
			cycle(t, open(t, uri+c.path, drivertest.Account(drivertest.Password)))
			service.With(func() { assert.Equal(t, []string{c.on + " Pxe " + c.until, "ForceOff Pxe " + c.until}, resets) })
		})
	}
}

func TestRedfishNodeBetweenStatesIsNotOff(t *testing.T) {
	for _, state := range []string{"PoweringOn", "PoweringOff", "Paused"} {
		service, uri := redfish(t, func(b *powertest.BMC) { b.Power = state })
		bmc := open(t, uri, drivertest.Account(drivertest.Password))
		on, err := bmc.On(t.Context())
		require.NoError(t, err)
		assert.True(t, on, state)
		require.NoError(t, bmc.Set(t.Context(), false))
		service.With(func() { assert.Equal(t, "Off", service.Power) })
	}
}

func TestRedfishFailuresLeaveTheNodeOffAndHideThePassword(t *testing.T) {
	for want, change := range map[string]func(*powertest.BMC){
		"wrong user name or password": func(b *powertest.BMC) { b.Password = "other" },
		"cannot serve admin":          func(b *powertest.BMC) { b.Broken = true },
		"it manages 2 systems":        func(b *powertest.BMC) { b.Siblings = []string{"/redfish/v1/Systems/other"} },
		"setting the boot device":     func(b *powertest.BMC) { b.Overrides = nil },
	} {
		service, uri := redfish(t, change)
		err := open(t, uri, drivertest.Account(drivertest.Password)).Set(t.Context(), true)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), drivertest.Password)
		service.With(func() { assert.Equal(t, "Off", service.Power) })
	}
}

func TestRedfishChecksTheCertificate(t *testing.T) {
	_, uri := redfish(t, func(*powertest.BMC) {})
	account := drivertest.Account(drivertest.Password)
	account.TLS = nil
	_, err := open(t, uri, account).On(t.Context())
	assert.ErrorContains(t, err, "certificate")
}

func TestRedfishThatNeverAnswers(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := open(t, "redfish://"+drivertest.Listen(t).Addr().String(), drivertest.Account(drivertest.Password)).On(ctx)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}
