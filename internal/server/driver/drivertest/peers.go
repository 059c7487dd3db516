package drivertest

import (
	"archive/tar"
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/server/driver/image"
	"github.com/billet/billet/internal/testkit"
)

const (
	// User and Password are the login of every stand-in. The password is a marker to search for.
	User, Password = "admin", "s3cret-marker"
	// Hostile is text that would be syntax in XML, a shell, or a file of lines.
	Hostile = "x\"'</description><evil/>&amp;$(reboot)`reboot`;#\r\nPermitRootLogin yes\x1b[2J"
	// Key is a user's public key.
	Key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBcKGyh3WLyChULQZjboPiWxCYZJlGrlmYcNj9nP468H"
)

// Certificate returns the one with which httptest serves 127.0.0.1.
func Certificate() tls.Certificate {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	return server.TLS.Certificates[0]
}

// Account returns a login that trusts Certificate.
func Account(password string) driver.Account {
	roots := x509.NewCertPool()
	roots.AddCert(Certificate().Leaf)
	return driver.Account{User: User, Password: v1.NewSecret(password), TLS: &tls.Config{RootCAs: roots}}
}

// Listen listens on loopback until the test ends.
func Listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

// Image returns an image whose kernel halts at once, so that a VM costs next to nothing. Its other files hold their names.
func Image(t *testing.T) *image.Image {
	made := &image.Image{Dir: t.TempDir(), Format: image.Format, ID: "test", Accounts: []string{"root", "munge"}}
	manifest, err := json.Marshal(made)
	require.NoError(t, err)
	// The header of Linux's boot protocol 2.02, which jumps to a loop around HLT.
	kernel := make([]byte, 8192)
	copy(kernel[0x200:], "\xeb\x66HdrS\x02\x02")
	kernel[0x211] = 1
	copy(kernel[0x268:], "\xf4\xeb\xfd")
	files := map[string][]byte{image.Kernel: kernel, "image.json": manifest}
	for _, name := range []string{image.Initrd, image.Root, image.BIOSLoader, image.UEFILoader} {
		files[name] = []byte(name)
	}
	for name, content := range files {
		require.NoError(t, os.WriteFile(made.Path(name), content, 0o600))
	}
	return made
}

// LibvirtPrograms are what Libvirtd needs.
func LibvirtPrograms() []string {
	return []string{"libvirtd", "virsh", "qemu-system-x86_64", "qemu-img"}
}

// Libvirtd starts the lab's libvirt host inside Isolate, and returns its URI and the folder of its pool.
func Libvirtd(t *testing.T) (uri *url.URL, pool string) {
	dir := t.TempDir()
	testkit.Serve(t, exec.Command("unshare", "--mount", testkit.Root(t, "lab", "libvirtd"), dir, "127.0.0.1"), "127.0.0.1:16509")
	Eventually(t, func() error {
		_, err := os.Stat(filepath.Join(dir, "ready"))
		return err
	})
	return &url.URL{Scheme: "qemu+tcp", Host: "127.0.0.1", Path: "/system"}, filepath.Join(dir, "pool")
}

// Untar returns the files in an archive, by path.
func Untar(t *testing.T, archive []byte) map[string]string {
	files, reader := map[string]string{}, tar.NewReader(bytes.NewReader(archive))
	for header, err := reader.Next(); !errors.Is(err, io.EOF); header, err = reader.Next() {
		require.NoError(t, err)
		content, err := io.ReadAll(reader)
		require.NoError(t, err)
		files[header.Name] = string(content)
	}
	return files
}
