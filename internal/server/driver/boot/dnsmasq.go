package boot

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/billet/billet/internal/server/driver/image"
)

// dnsmasq is a DHCP and TFTP server that lives no longer than this process.
type dnsmasq struct {
	dir     string
	process *os.Process
}

// run serves until ctx ends, and calls started once hosts may be set.
func (d *dnsmasq) run(ctx context.Context, config DHCP, from *image.Image, logger *slog.Logger, started func()) (err error) {
	if d.dir, err = os.MkdirTemp("", "billet-dnsmasq"); err != nil {
		return err
	}
	defer os.RemoveAll(d.dir)
	config.Loaders = filepath.Join(d.dir, "tftp")
	// With no router or name server named, dnsmasq would offer itself as both.
	text := fmt.Sprintf("%sdhcp-option=option:router\ndhcp-option=option:dns-server\ndhcp-hostsfile=%s\n", config, filepath.Join(d.dir, "hosts"))
	err = errors.Join(os.Mkdir(config.Loaders, 0o700), d.write("hosts", ""), d.write("dnsmasq.conf", text))
	for _, name := range []string{image.BIOSLoader, image.UEFILoader} {
		loader, unread := os.ReadFile(from.Path(name))
		err = errors.Join(err, unread, d.write(filepath.Join("tftp", name), string(loader)))
	}
	if err != nil {
		return err
	}

	// The kernel sends the parent-death signal when the thread that started the child ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	command := exec.CommandContext(ctx, "setpriv", "--pdeathsig", "KILL", "dnsmasq", "--no-daemon", "--conf-file="+filepath.Join(d.dir, "dnsmasq.conf"))
	log, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return err
	}
	d.process = command.Process
	var last string
	for lines := bufio.NewScanner(log); lines.Scan(); {
		last = lines.Text()
		logger.Debug(last)
		started()
	}
	if err = command.Wait(); ctx.Err() != nil {
		return nil
	}
	return errors.Join(fmt.Errorf("dnsmasq ended: %s", last), err)
}

// setHosts replaces the lines that say whom to answer.
func (d *dnsmasq) setHosts(lines string) error {
	if err := d.write("hosts.new", lines); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(d.dir, "hosts.new"), filepath.Join(d.dir, "hosts")); err != nil {
		return err
	}
	return d.process.Signal(syscall.SIGHUP)
}

// write overrides the umask: as root, dnsmasq serves only files that all may read. The folder is private.
func (d *dnsmasq) write(name, text string) error {
	path := filepath.Join(d.dir, name)
	return cmp.Or(os.WriteFile(path, []byte(text), 0o600), os.Chmod(path, 0o644))
}
