package gnmi_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/driver/drivertest"
	"github.com/billet/billet/internal/server/driver/gnmi"
	"github.com/billet/billet/internal/server/driver/gnmi/gnmitest"
)

// port has the characters that mean something in the text form of a path.
const port = "Ethernet1/1[a=b]"

func serve(t *testing.T, password string, apply func(string, gnmi.Port) bool) (*gnmitest.Switch, *gnmi.Switch) {
	device := &gnmitest.Switch{User: drivertest.User, Password: password, Apply: apply, Ports: map[string]gnmi.Port{port: {VLAN: 10}, "other": {VLAN: 7}}}
	listener := drivertest.Listen(t)
	drivertest.Background(t, func(ctx context.Context) error { return device.Serve(ctx, listener, drivertest.Certificate()) })
	client, err := gnmi.New(listener.Addr().String(), drivertest.Account(drivertest.Password))
	require.NoError(t, err)
	return device, client
}

func TestSetIsReadBack(t *testing.T) {
	device, client := serve(t, drivertest.Password, nil)
	for _, want := range []gnmi.Port{{VLAN: 101, Enabled: true}, {VLAN: 101, Enabled: true}, {VLAN: 10}} {
		require.NoError(t, client.Set(t.Context(), port, want))
		assert.Equal(t, want, device.Port(port))
	}
	assert.Equal(t, gnmi.Port{VLAN: 7}, device.Port("other"))
}

func TestAChangeThatIsAcceptedAndIgnoredNeverSucceeds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, client := serve(t, drivertest.Password, func(string, gnmi.Port) bool {
		// Set would go on reading the port for half a minute.
		time.AfterFunc(200*time.Millisecond, cancel)
		return false
	})
	assert.ErrorContains(t, client.Set(ctx, port, gnmi.Port{VLAN: 101, Enabled: true}), "canceled")
}

func TestFailuresNameTheirCause(t *testing.T) {
	_, client := serve(t, drivertest.Password, nil)
	_, err := client.Get(t.Context(), "Ethernet9")
	assert.ErrorContains(t, err, "port Ethernet9: rpc error: code = NotFound")

	_, client = serve(t, "other", nil)
	err = client.Set(t.Context(), port, gnmi.Port{VLAN: 101})
	require.ErrorContains(t, err, "Unauthenticated")
	assert.NotContains(t, err.Error(), drivertest.Password)
}
