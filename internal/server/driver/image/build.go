package image

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed files
var files embed.FS

// Options are the choices in an image's recipe.
type Options struct {
	Packages, Mirrors []string
	Virtual, Refresh  bool
}

const (
	suite = "bookworm"
	// tiny-initramfs only satisfies the kernel's dependency, in place of a tool that would bring udev.
	packages = "busybox-static,tiny-initramfs,kmod,cpio,lz4,iproute2,nftables,e2fsprogs,dnsmasq-base,ipxe,chrony," +
		"nfs-kernel-server,openssh-server,sudo,curl,ca-certificates,munge,slurmctld,slurmd,slurm-client," +
		"prometheus,prometheus-node-exporter,mount,less,nano"
	virtualDrivers = "drivers/virtio drivers/block/virtio_blk.ko drivers/net/virtio_net.ko drivers/char/hw_random/virtio-rng.ko"
	metalDrivers   = " drivers/net/ethernet drivers/net/phy drivers/nvme/host drivers/ata drivers/scsi drivers/message" +
		" drivers/mmc drivers/usb/host drivers/usb/storage drivers/pci/controller"
)

// Build makes an image in dir, unless dir holds one from the same recipe. Progress goes to log.
func Build(ctx context.Context, dir string, options Options, log io.Writer) (*Image, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	work, err := os.MkdirTemp(dir, ".build")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)

	recipe := sha256.New()
	fmt.Fprintln(recipe, options.arguments())
	if err := unpack(work, recipe); err != nil {
		return nil, err
	}
	image := &Image{Dir: dir, Format: Format, ID: strings.ToLower(rand.Text()[:12]), Recipe: fmt.Sprintf("%x", recipe.Sum(nil))}
	if old, err := Open(dir); err == nil && old.Recipe == image.Recipe && !options.Refresh {
		return old, nil
	}
	if err := bootstrap(ctx, work, options, log); err != nil {
		return nil, err
	}
	return image, image.install(work)
}

// arguments are those of mmdebstrap, which runs in the work folder and writes a tar stream.
func (o Options) arguments() []string {
	kernel, drivers := "linux-image-amd64", virtualDrivers+metalDrivers
	if o.Virtual {
		kernel, drivers = "linux-image-cloud-amd64", virtualDrivers
	}
	return slices.Concat([]string{
		"--variant=apt", "--architectures=amd64", "--format=tar",
		"--include=" + strings.Join(append([]string{packages, kernel}, o.Packages...), ","),
		"--dpkgopt=path-exclude=/usr/share/man/*", "--dpkgopt=path-exclude=/usr/share/locale/*",
		`--customize-hook=cp -r files/. "$1"`,
		`--customize-hook=chroot "$1" /usr/lib/billet/assemble ` + drivers,
		`--customize-hook=for file in boot/vmlinuz boot/initrd etc/passwd usr/lib/ipxe/undionly.kpxe usr/lib/ipxe/snponly.efi; do cp "$1/$file" . || exit; done`,
		"--", suite, "-",
	}, o.Mirrors)
}

// unpack writes the embedded files under work, and to digest.
func unpack(work string, digest io.Writer) error {
	return fs.WalkDir(files, "files", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target, mode := filepath.Join(work, path), fs.FileMode(0o755)
		if entry.IsDir() {
			return errors.Join(os.Mkdir(target, mode), os.Chmod(target, mode))
		}
		data, err := files.ReadFile(path)
		if !bytes.HasPrefix(data, []byte("#!")) {
			mode = 0o644
		}
		fmt.Fprintf(digest, "%s %q\n", path, data)
		return errors.Join(err, os.WriteFile(target, data, mode), os.Chmod(target, mode))
	})
}

func bootstrap(ctx context.Context, work string, options Options, log io.Writer) error {
	// The mounts that mmdebstrap makes end with its namespace, however it ends.
	// LZ4, because every machine unpacks what it reads at every boot.
	const pipeline = `umask 022; unshare --mount mmdebstrap "$@" | mksquashfs - ` + Root + ` -tar -exports -comp lz4 -root-mode 755 -quiet -no-progress`
	for _, program := range []string{"mmdebstrap", "mksquashfs"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%w; install mmdebstrap and squashfs-tools", err)
		}
	}
	command := exec.CommandContext(ctx, "bash", append([]string{"-o", "pipefail", "-c", pipeline, "image"}, options.arguments()...)...)
	command.Dir, command.Stdout, command.Stderr = work, log, log
	command.Env = append(os.Environ(), "INITRD=No")
	if err := command.Run(); err != nil {
		return fmt.Errorf("building the image: %w", err)
	}
	return nil
}

// install moves the files into place, the manifest last: a folder that has one is complete.
func (i *Image) install(work string) error {
	passwd, err := os.ReadFile(filepath.Join(work, "passwd"))
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(passwd)) {
		name, _, _ := strings.Cut(line, ":")
		i.Accounts = append(i.Accounts, name)
	}
	data, err := json.MarshalIndent(i, "", "  ")
	if err := errors.Join(err, os.WriteFile(filepath.Join(work, manifest), data, 0o644), os.RemoveAll(i.Path(manifest))); err != nil {
		return err
	}
	for _, name := range []string{Kernel, Initrd, Root, BIOSLoader, UEFILoader, manifest} {
		if err := os.Rename(filepath.Join(work, name), i.Path(name)); err != nil {
			return err
		}
	}
	return nil
}
