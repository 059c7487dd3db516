package guest

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/billet/billet/internal/diag"
)

const (
	// commandLimit bounds a connection and one command.
	commandLimit = 2 * time.Minute
	// maxOutput bounds what is kept of an answer: a tenant has root on the machine that gives it.
	maxOutput = 4 << 20
)

// shell runs commands as root on one VM, and connects again after a failure.
type shell struct {
	cluster Cluster
	role    string
	client  *ssh.Client
}

// dial connects to a role's sshd through the gateway. The attempt is short, since
// a gateway that is still booting answers nothing, and TCP would back off.
func (c Cluster) dial(ctx context.Context, role string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 3 * time.Second}
	return dialer.DialContext(ctx, "tcp", netip.AddrPortFrom(c.Outside.Addr(), sshPort(role)).String())
}

func (s *shell) connect(ctx context.Context) error {
	connection, err := s.cluster.dial(ctx, s.role)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { connection.Close() })()
	client, channels, requests, err := ssh.NewClientConn(connection, s.role, &ssh.ClientConfig{
		User:              "root",
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(signer(s.cluster.controlKey()))},
		HostKeyCallback:   ssh.FixedHostKey(signer(s.cluster.hostKey(s.role)).PublicKey()),
		HostKeyAlgorithms: []string{ssh.KeyAlgoED25519},
	})
	if err == nil {
		s.client = ssh.NewClient(client, channels, requests)
	}
	return err
}

func (s *shell) run(ctx context.Context, command string, input []byte) (output string, err error) {
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	defer func() {
		if err != nil {
			s.close()
			err = fmt.Errorf("the %s VM: %w", s.role, err)
		}
	}()
	if s.client == nil {
		if err := s.connect(ctx); err != nil {
			return "", err
		}
	}
	client := s.client
	defer context.AfterFunc(ctx, func() { client.Close() })()
	session, err := client.NewSession()
	if err != nil {
		return "", err
	}
	defer session.Close()
	var stdout, stderr capped
	session.Stdin, session.Stdout, session.Stderr = bytes.NewReader(input), &stdout, &stderr
	if err := session.Run(command); err != nil {
		return "", fmt.Errorf("%w: %.300s", err, diag.Printable(strings.TrimSpace(string(stderr))))
	}
	return string(stdout), nil
}

func (s *shell) close() {
	if s.client != nil {
		s.client.Close()
		s.client = nil
	}
}

// capped keeps the first maxOutput bytes.
type capped []byte

func (c *capped) Write(data []byte) (int, error) {
	*c = append(*c, data[:min(len(data), maxOutput-len(*c))]...)
	return len(data), nil
}
