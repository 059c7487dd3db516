// Command billet-server leases bare-metal nodes as isolated Slurm clusters.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/billet/billet/internal/server/daemon"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(daemon.Main(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
