package power_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/driver/drivertest"
)

// chassis keeps each setting in a file, and logs each change.
const chassis = `#!/bin/sh
if [ "$1" = get ]; then echo "$2:$(cat "$2")"; else echo "$3" >"$2"; echo "$2 $3" >>changes; fi
`

const lanConfig = `name "node"
set_working_mc 0x20
startlan 1
  addr 127.0.0.1 623
  priv_limit admin
  allowed_auths_admin md5
  guid 00000000000000000000000000000001
endlan
chassis_control "./chassis"
user 2 true %q %q admin 10 md5
`

func TestIPMIAgainstIPMISim(t *testing.T) {
	drivertest.Isolate(t, []string{"ipmi_sim"}, func() {
		t.Chdir(t.TempDir())
		for name, content := range map[string]string{
			"chassis": chassis, "power": "0", "boot": "default", "lan.conf": fmt.Sprintf(lanConfig, drivertest.User, drivertest.Password),
			"commands": "mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02\nmc_enable 0x20\n",
		} {
			require.NoError(t, os.WriteFile(name, []byte(content), 0o700))
		}
		drivertest.Background(t, func(ctx context.Context) error {
			return exec.CommandContext(ctx, "ipmi_sim", "-n", "-p", "-c", "lan.conf", "-f", "commands", "-s", ".").Run()
		})
		const uri = "ipmi://127.0.0.1?cipher=3&boot=bios"
		bmc := open(t, uri, drivertest.Account(drivertest.Password))
		drivertest.Eventually(t, func() error { return bmc.Set(t.Context(), false) })

		cycle(t, bmc)
		assert.Equal(t, "boot pxe\npower 1\npower 0", drivertest.Shell(t, "cat changes"))

		t.Run("sessions are closed", func(t *testing.T) {
			// ipmi_sim has room for 63.
			for range 70 {
				require.NoError(t, bmc.Set(t.Context(), false))
			}
		})
		t.Run("the default cipher suites fall back to 3", func(t *testing.T) {
			assert.NoError(t, open(t, "ipmi://127.0.0.1", drivertest.Account(drivertest.Password)).Set(t.Context(), false))
		})
		t.Run("a wrong password", func(t *testing.T) {
			err := open(t, uri, drivertest.Account("wrong-marker")).Set(t.Context(), true)
			require.ErrorContains(t, err, "BMC 127.0.0.1")
			assert.NotContains(t, err.Error(), "wrong-marker")
			assert.Equal(t, "0", drivertest.Shell(t, "cat power"))
		})
	})
}

func TestIPMIThatNeverAnswers(t *testing.T) {
	silent, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = open(t, "ipmi://"+silent.LocalAddr().String(), drivertest.Account(drivertest.Password)).On(ctx)
	assert.ErrorContains(t, err, "BMC 127.0.0.1")
}
