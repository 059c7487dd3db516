package metal_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/billet/billet/internal/server/daemon"
	"github.com/billet/billet/internal/server/driver/drivertest"
)

func TestTheServerOnRealDrivers(t *testing.T) {
	drivertest.Isolate(t, []string{"dnsmasq", "setpriv", "curl", "jq"}, func() {
		// The nodes: sound, with a BMC that fails, on a tenancy's network that the database lacks, and never enrolled.
		r := newRack(t, quarantineVLAN, quarantineVLAN, 101, 7)
		r.bmcs[2].With(func() { r.bmcs[2].Broken = true })
		state := t.TempDir()
		t.Setenv("BILLET_ADMIN_TOKEN", "the-token-of-this-test")
		drivertest.Background(t, func(ctx context.Context) error {
			status := daemon.Main(ctx, []string{"--site", r.dir, "--db", filepath.Join(state, "db"), "--listen", "127.0.0.1:8080"}, r, r)
			return fmt.Errorf("status %d: %s", status, r.logged())
		})
		call := func(path, rest string) string {
			return drivertest.Shell(t, `curl -s --noproxy '*' --retry 200 --retry-delay 1 --retry-connrefused \
				-H "Authorization: Bearer $BILLET_ADMIN_TOKEN" http://127.0.0.1:8080/api/v1/%s %s`, path, rest)
		}
		call("nodes/enrol", fmt.Sprintf(`--json '{"nodes": [%q, %q, %q]}'`, node(1).MAC, node(2).MAC, node(3).MAC))
		drivertest.Eventually(t, func() error {
			if states := call("nodes", `| jq -r '[.data[]] | sort_by(.mac) | map(.state) | join(" ")'`); states != "available failed failed new" {
				return fmt.Errorf("the nodes are %s", states)
			}
			return nil
		})
		assert.Equal(t, []string{"port1 {10 true}", "power1 On", "port1 {10 false}", "power1 ForceOff"}, r.take(), "only the first is touched")

		nodes := call("nodes", "")
		assert.Contains(t, nodes, "a tenancy's network")
		for place, text := range map[string]string{
			"API":      strings.Join([]string{nodes, call("pool", ""), call("wipes", ""), call("audit", ""), call("site", "")}, ""),
			"log":      r.logged(),
			"database": drivertest.Shell(t, "find %s -type f -exec cat {} +", state),
		} {
			assert.True(t, strings.Contains(text, "cannot serve admin:"), "the %s has what the BMC said", place)
			assert.False(t, strings.Contains(text, drivertest.Password), "the %s has the password", place)
		}
	})
}
