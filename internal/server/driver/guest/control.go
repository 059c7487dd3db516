package guest

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/server/driver"
)

// interval is the pause between two looks at a machine that is not ready.
const interval = time.Second

// Update waits for a VM, and gives it the tenancy's present list of nodes.
func (c Cluster) Update(ctx context.Context, role string, limit time.Duration) error {
	files, err := c.Files(role)
	if err != nil {
		return err
	}
	vm := &shell{cluster: c, role: role}
	defer vm.close()
	return driver.Await(ctx, limit, interval, func(ctx context.Context) error {
		_, err := vm.run(ctx, "/usr/lib/billet/update", files)
		return err
	})
}

// AwaitLogin returns once sshd answers the user, which it does after home is mounted.
func (c Cluster) AwaitLogin(ctx context.Context, limit time.Duration) error {
	return driver.Await(ctx, limit, interval, func(ctx context.Context) error {
		connection, err := c.dial(ctx, Login)
		if err == nil {
			defer connection.Close()
			_ = connection.SetDeadline(time.Now().Add(30 * time.Second))
			_, err = io.ReadFull(connection, make([]byte, len("SSH-")))
		}
		if err != nil {
			return fmt.Errorf("the login VM: %w", err)
		}
		return nil
	})
}

// Prove returns once a job has run on every node. Nodes that have run one before are left alone.
func (c Cluster) Prove(ctx context.Context, limit time.Duration) error {
	return c.repeat(ctx, limit, "prove", c.Nodes, "no job has run on")
}

// Drain stops new jobs on the nodes, and gives running ones until the limit to finish. Then it ends them.
func (c Cluster) Drain(ctx context.Context, nodes []driver.Node, limit time.Duration) error {
	if limit > 0 && c.repeat(ctx, limit, "drain", nodes, "jobs still run on") == nil {
		return nil
	}
	return c.repeat(ctx, commandLimit, "evict", nodes, "jobs still run on")
}

// Forget takes nodes that are not running out of Slurm.
func (c Cluster) Forget(ctx context.Context, nodes []driver.Node, limit time.Duration) error {
	if len(nodes) == 0 {
		return nil
	}
	return c.repeat(ctx, limit, "forget", nodes, "Slurm still has")
}

// Answers reports whether the Slurm controller's VM can be reached within the limit.
func (c Cluster) Answers(ctx context.Context, limit time.Duration) bool {
	return c.repeat(ctx, limit, "none", nil, "") == nil
}

// repeat takes steps on the Slurm controller until no node is left.
func (c Cluster) repeat(ctx context.Context, limit time.Duration, action string, nodes []driver.Node, complaint string) error {
	controller := &shell{cluster: c, role: Slurm}
	defer controller.close()
	command := strings.Join(append([]string{"/usr/lib/billet/nodes", action}, names(nodes)...), " ")
	return driver.Await(ctx, limit, interval, func(ctx context.Context) error {
		output, err := controller.run(ctx, command, nil)
		if left := strings.Fields(output); len(left) > 0 {
			return fmt.Errorf("%s %.300s", complaint, diag.Printable(strings.Join(left, ", ")))
		}
		return err
	})
}

func names(nodes []driver.Node) (names []string) {
	for _, node := range nodes {
		names = append(names, NodeName(node))
	}
	return names
}
