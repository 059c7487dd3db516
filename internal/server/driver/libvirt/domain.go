package libvirt

import (
	"strings"

	x "libvirt.org/go/libvirtxml"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/server/driver/image"
)

// domainXML describes a VM with as few devices as will do. The kernel is booted directly.
func domainXML(machine Machine, paths map[string]string, emulate bool) (string, error) {
	domain := x.Domain{
		Type:        "kvm",
		CPU:         &x.DomainCPU{Mode: "host-passthrough"},
		Name:        machine.Name,
		Description: diag.Printable(machine.Description),
		Memory:      &x.DomainMemory{Value: uint(machine.RAMGB), Unit: "GiB"},
		VCPU:        &x.DomainVCPU{Value: uint(machine.VCPUs)},
		Features:    &x.DomainFeatureList{ACPI: &x.DomainFeature{}},
		OS: &x.DomainOS{
			Type:   &x.DomainOSType{Type: "hvm", Arch: "x86_64", Machine: "q35"},
			Kernel: paths[image.Kernel], Initrd: paths[image.Initrd], Cmdline: strings.Join(machine.KernelArgs, " "),
		},
		Devices: &x.DomainDeviceList{
			Disks: []x.DomainDisk{
				disk("vda", imageDisk, paths[image.Root]), disk("vdb", seedDisk, paths[seedDisk]), disk("vdc", dataDisk, paths[dataDisk]),
			},
			Controllers: []x.DomainController{{Type: "usb", Model: "none"}},
			MemBalloon:  &x.DomainMemBalloon{Model: "none"},
			RNGs: []x.DomainRNG{{
				Model: "virtio", Backend: &x.DomainRNGBackend{Random: &x.DomainRNGBackendRandom{Device: "/dev/urandom"}},
			}},
			Serials: []x.DomainSerial{{
				Source: &x.DomainChardevSource{Null: &x.DomainChardevSourceNull{}},
				Log:    &x.DomainChardevLog{File: "/var/log/libvirt/qemu/" + machine.Name + "-console.log"},
			}},
		},
	}
	if emulate {
		domain.Type, domain.CPU = "qemu", nil
	}
	for _, port := range machine.Interfaces {
		domain.Devices.Interfaces = append(domain.Devices.Interfaces, port.xml())
	}
	return domain.Marshal()
}

// disk states the format, so that libvirt never guesses it from what a tenant has written.
func disk(device, serial, path string) x.DomainDisk {
	disk := x.DomainDisk{
		Device: "disk", Serial: serial, ReadOnly: &x.DomainDiskReadOnly{},
		Driver: &x.DomainDiskDriver{Name: "qemu", Type: "raw"},
		Source: &x.DomainDiskSource{File: &x.DomainDiskSourceFile{File: path}},
		Target: &x.DomainDiskTarget{Dev: device, Bus: "virtio"},
	}
	if serial == dataDisk {
		disk.ReadOnly, disk.Driver.Type, disk.Driver.Discard = nil, "qcow2", "unmap"
	}
	return disk
}

func (i Interface) xml() x.DomainInterface {
	port := x.DomainInterface{
		MAC:    &x.DomainInterfaceMAC{Address: i.MAC},
		Source: &x.DomainInterfaceSource{Bridge: &x.DomainInterfaceSourceBridge{Bridge: i.Bridge}},
		Target: &x.DomainInterfaceTarget{Dev: i.Device},
		Model:  &x.DomainInterfaceModel{Type: "virtio"},
		ROM:    &x.DomainROM{Enabled: "no"},
	}
	if i.Isolated {
		port.PortOptions = &x.DomainInterfacePortOptions{Isolated: "yes"}
	}
	return port
}
