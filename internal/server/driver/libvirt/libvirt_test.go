package libvirt_test

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"libvirt.org/go/libvirtxml"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/driver/drivertest"
	"github.com/billet/billet/internal/server/driver/image"
	"github.com/billet/billet/internal/server/driver/libvirt"
)

func TestMachinesAgainstLibvirtd(t *testing.T) {
	drivertest.Isolate(t, drivertest.LibvirtPrograms(), func() {
		uri, pool := drivertest.Libvirtd(t)
		virsh := func(command string) string { return drivertest.Shell(t, "virsh -q -c %s %s", uri, command) }
		host := &libvirt.Hypervisor{URI: uri, Pool: "default", Emulate: true, ImageDir: drivertest.Image(t).Dir}
		machine := libvirt.Machine{
			Name: "vm", Description: drivertest.Hostile, Capacity: driver.Capacity{VCPUs: 2, RAMGB: 1, StorageGB: 3},
			KernelArgs: []string{"quiet"}, Seed: []byte("the seed"),
			Interfaces: []libvirt.Interface{{Bridge: "billet1", Device: "blt1-vm", MAC: "02:00:00:00:00:01", Isolated: true}},
		}
		// An upload that a crash cut short, and a volume that is someone else's.
		virsh("vol-create-as default billet-image-test-" + image.Root + " 2")
		virsh("vol-create-as default vm-backup 2")

		require.ErrorContains(t, host.Start(t.Context(), machine), "billet1", "the bridge is missing")
		drivertest.Shell(t, "ip link add billet1 type bridge")
		require.NoError(t, host.Start(t.Context(), machine))
		id := virsh("domid vm")
		require.NoError(t, host.Start(t.Context(), machine))
		assert.Equal(t, id, virsh("domid vm"), "a VM that runs is left alone")
		assert.Equal(t, "running", virsh("domstate vm"))
		assert.Equal(t, image.Root+"the seed", drivertest.Shell(t, "cd %s; cat *%s vm-seed", pool, image.Root))
		assert.Equal(t, "600\n600", drivertest.Shell(t, "cd %s; stat -c %%a vm-seed vm-data", pool))
		assert.Contains(t, virsh("domblkinfo vm vdc"), "3221225472")
		assert.Contains(t, drivertest.Shell(t, "bridge -d link show dev blt1-vm"), "isolated on")

		var domain libvirtxml.Domain
		require.NoError(t, domain.Unmarshal(virsh("dumpxml vm")))
		assert.Equal(t, diag.Printable(drivertest.Hostile), domain.Description)
		assert.Equal(t, []uint{2, 1 << 20}, []uint{domain.VCPU.Value, domain.Memory.Value})

		virsh("destroy vm")
		require.NoError(t, host.Start(t.Context(), machine))
		assert.Equal(t, "running", virsh("domstate vm"), "a VM that has stopped is started")

		for range 2 {
			require.NoError(t, host.Remove(t.Context(), "vm"))
		}
		assert.Empty(t, virsh("list --all --name"))
		left, err := filepath.Glob(filepath.Join(pool, "vm-*"))
		require.NoError(t, err)
		assert.Equal(t, []string{filepath.Join(pool, "vm-backup")}, left)

		t.Run("the image is stocked again if a file has gone", func(t *testing.T) {
			virsh("vol-delete --pool default billet-image-test-" + image.Initrd)
			require.NoError(t, host.Stock(t.Context()))
			content, err := os.ReadFile(filepath.Join(pool, "billet-image-test-"+image.Initrd))
			require.NoError(t, err)
			assert.Equal(t, image.Initrd, string(content))
		})
		t.Run("a pool that does not exist", func(t *testing.T) {
			assert.ErrorContains(t, (&libvirt.Hypervisor{URI: uri, Pool: "absent"}).Remove(t.Context(), "vm"), "absent")
		})
	})
}

func TestALibvirtdThatNeverAnswers(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	host := &libvirt.Hypervisor{URI: &url.URL{Scheme: "qemu+tcp", Host: drivertest.Listen(t).Addr().String(), Path: "/system"}}
	assert.ErrorIs(t, host.Remove(ctx, "vm"), context.DeadlineExceeded)
}
