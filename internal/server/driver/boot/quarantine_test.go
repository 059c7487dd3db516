package boot_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/driver/boot"
	"github.com/billet/billet/internal/server/driver/drivertest"
	"github.com/billet/billet/internal/server/driver/image"
)

const (
	mac    = "52:54:00:00:00:01"
	server = "10.20.0.1:8069"
)

// serve runs Quarantine on an interface whose other end is eth0 in the namespace "node".
func serve(t *testing.T) *boot.Quarantine {
	drivertest.Shell(t, `ip netns add node
		ip link add quarantine up type veth peer name eth0 address %s netns node
		ip -n node link set eth0 up
		ip address add 10.20.0.1/24 dev quarantine`, mac)
	quarantine, err := boot.NewQuarantine("quarantine", 8069, 2, drivertest.Image(t), []string{"console=ttyS0"})
	require.NoError(t, err)
	drivertest.Background(t, func(ctx context.Context) error { return quarantine.Run(ctx, slog.New(slog.DiscardHandler)) })
	drivertest.Eventually(t, func() error {
		if _, kernel := (drivertest.Node{Server: server}).Call(http.MethodGet, "/"+image.Initrd, "", ""); kernel != image.Initrd {
			return errors.New(kernel)
		}
		return nil
	})
	return quarantine
}

func expect(t *testing.T, quarantine *boot.Quarantine, mac string, position int) (*boot.Boot, func()) {
	expected, forget, err := quarantine.Expect(t.Context(), mac, position)
	require.NoError(t, err)
	return expected, forget
}

func TestDHCPAndTFTPAgainstDnsmasq(t *testing.T) {
	drivertest.Isolate(t, []string{"dnsmasq", "busybox", "setpriv"}, func() {
		t.Chdir(t.TempDir())
		require.NoError(t, os.WriteFile("print", []byte("#!/bin/sh\n[ $1 != bound ] || echo \"$ip $bootfile$boot_file router=$router dns=$dns\"\n"), 0o700))
		ask := func(tries int, options string) string {
			line := fmt.Sprintf("netns exec node busybox udhcpc -f -q -n -t %d -T 1 -i eth0 -s ./print %s", tries, options)
			output, _ := exec.Command("ip", strings.Fields(line)...).Output()
			return strings.TrimSpace(string(output))
		}
		quarantine := serve(t)
		expect(t, quarantine, "52:54:00:00:00:02", 1)
		assert.Empty(t, ask(1, ""), "a node that is not being wiped gets no answer")

		expect(t, quarantine, mac, 0)
		for options, file := range map[string]string{
			"":                 image.BIOSLoader,
			"-x 0x5d:0007":     image.UEFILoader,
			"-x 0x4d:69505845": "http://" + server + "/" + boot.ScriptName, // the user class iPXE
		} {
			assert.Equal(t, "10.20.0.16 "+file+" router= dns=", ask(120, options))
		}
		drivertest.Shell(t, "ip -n node address add 10.20.0.16/24 dev eth0")
		assert.Equal(t, image.UEFILoader, drivertest.Shell(t, "ip netns exec node busybox tftp -g -l - -r %s 10.20.0.1", image.UEFILoader))
	})
}

func TestAReportCountsOnceWithTheTokenOfItsBoot(t *testing.T) {
	drivertest.Isolate(t, []string{"dnsmasq", "setpriv"}, func() {
		quarantine := serve(t)
		drivertest.Shell(t, "for host in 16 17; do ip address add 10.20.0.$host/32 dev lo; done")
		node, neighbour := drivertest.Node{Address: "10.20.0.16", Server: server}, drivertest.Node{Address: "10.20.0.17", Server: server}
		assert.Empty(t, node.Token(), "no boot is expected")

		_, forget := expect(t, quarantine, mac, 0)
		earlier := node.Token()
		forget()
		assert.Equal(t, http.StatusForbidden, node.Report(earlier, drivertest.Report), "that boot was given up")

		expected, forget := expect(t, quarantine, mac, 0)
		expect(t, quarantine, "52:54:00:00:00:02", 1)
		assert.Equal(t, http.StatusForbidden, node.Report("", drivertest.Report), "no token has been issued")
		token, neighbours := node.Token(), neighbour.Token()
		for _, wrong := range []string{"", earlier, neighbours} {
			assert.Equal(t, http.StatusForbidden, node.Report(wrong, drivertest.Report))
		}
		assert.Equal(t, http.StatusForbidden, neighbour.Report(token, drivertest.Report))
		for _, malformed := range []string{"", "{}", `{"checks":[{"name":"` + strings.Repeat("x", 256<<10) + `"}]}`} {
			assert.NotEqual(t, http.StatusOK, node.Report(token, malformed))
		}
		assert.Equal(t, http.StatusOK, node.Report(token, drivertest.Report))
		assert.Equal(t, http.StatusForbidden, node.Report(token, drivertest.Report), "the token is spent")
		record, err := expected.Await(t.Context(), time.Hour, time.Hour)
		require.NoError(t, err)
		assert.Equal(t, "D1", record.Disks[0].Serial)
		forget()

		t.Run("a node that is silent", func(t *testing.T) {
			expected, forget := expect(t, quarantine, mac, 0)
			defer forget()
			_, err := expected.Await(t.Context(), 0, time.Hour)
			assert.ErrorContains(t, err, "did not boot")
			node.Token()
			_, err = expected.Await(t.Context(), time.Hour, 0)
			assert.ErrorContains(t, err, "did not report")
		})
		t.Run("a second boot voids the token", func(t *testing.T) {
			expected, _ := expect(t, quarantine, mac, 0)
			token := node.Token()
			assert.Empty(t, node.Token())
			assert.Equal(t, http.StatusForbidden, node.Report(token, drivertest.Report))
			_, err := expected.Await(t.Context(), time.Hour, time.Hour)
			assert.ErrorContains(t, err, "asked for twice")
		})
		t.Run("a subnet that is too small", func(t *testing.T) {
			_, err := boot.NewQuarantine("quarantine", 8069, 240, nil, nil)
			assert.ErrorContains(t, err, "room for 240 nodes")
		})
	})
}
