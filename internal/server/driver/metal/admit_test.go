package metal

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/driver/drivertest"
	"github.com/billet/billet/internal/tenancy/site"
)

func TestAdmit(t *testing.T) {
	size := func(n int) driver.Capacity { return driver.Capacity{VCPUs: n, RAMGB: n, StorageGB: n} }
	m := &metal{
		config: &site.Hardware{Networks: site.Networks{Count: 2}}, image: drivertest.Image(t),
		hypervisors: []*hypervisor{{name: "large", size: size(6)}, {name: "small", size: size(4)}},
	}
	tenancy := driver.Tenancy{Network: 2, User: "ada", PubKey: drivertest.Key, VMs: []driver.VM{{Capacity: size(4)}, {Capacity: size(3)}, {Capacity: size(3)}}}

	vms, err := m.Admit(tenancy, nil)
	require.NoError(t, err)
	assert.Equal(t, []driver.VM{{Capacity: size(4), Hypervisor: "small"}, {Capacity: size(3), Hypervisor: "large"}, {Capacity: size(3), Hypervisor: "large"}}, vms,
		"the only fit is not the greedy one")

	for _, used := range []driver.Capacity{{VCPUs: 1}, {RAMGB: 1}, {StorageGB: 1}} {
		_, err = m.Admit(tenancy, map[string]driver.Capacity{"large": used})
		assert.ErrorContains(t, err, "small has 4 vCPUs, 4 GB of memory and 4 GB of storage free")
	}
	tenancy.User = "munge"
	_, err = m.Admit(tenancy, nil)
	assert.ErrorContains(t, err, "system account")
	tenancy.Network = 3
	_, err = m.Admit(tenancy, nil)
	assert.ErrorContains(t, err, "all 2 tenancy networks")
}
