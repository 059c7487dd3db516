package metal_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/billet/billet/internal/server/driver/drivertest"
)

// playGuests stands in for the sshd of a tenancy's VMs, with the host keys on their seed disks.
// It records the commands for the Slurm controller, which prints what answer returns.
func (r *rack) playGuests(pool, uid string, answer func(command string) string) {
	for role, port := range map[string]int{"login": 22, "head": 2201, "slurm": 2202, "sensu": 2203} {
		listener, err := net.Listen("tcp", fmt.Sprint("198.51.100.11:", port))
		require.NoError(r.t, err)
		r.t.Cleanup(func() { listener.Close() })
		run := func(command string) string {
			if command, found := strings.CutPrefix(command, "/usr/lib/billet/nodes "); found {
				r.record("slurm %s", command)
				return answer(command)
			}
			return ""
		}
		go func() {
			for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
				go r.serveSSH(connection, filepath.Join(pool, "billet-"+uid+"-"+role+"-seed"), run)
			}
		}()
	}
}

func (r *rack) serveSSH(connection net.Conn, seedDisk string, run func(string) string) {
	defer connection.Close()
	archive, _ := os.ReadFile(seedDisk)
	hostKey, err := ssh.ParsePrivateKey([]byte(drivertest.Untar(r.t, archive)["etc/ssh/ssh_host_ed25519_key"]))
	if err != nil {
		return
	}
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(hostKey)
	_, channels, requests, err := ssh.NewServerConn(connection, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		channel, requests, err := offered.Accept()
		if err != nil {
			return
		}
		if exec := <-requests; exec != nil {
			_ = exec.Reply(true, nil)
			_, _ = io.Copy(io.Discard, channel)
			_, _ = io.WriteString(channel, run(string(exec.Payload[4:])))
			_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
		}
		channel.Close()
	}
}
