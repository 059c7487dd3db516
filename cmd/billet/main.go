// Command billet is the CLI, and the program that the Ansible modules run.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/billet/billet/internal/ansible"
	"github.com/billet/billet/internal/cli"
	"github.com/billet/billet/internal/gc"
	"github.com/billet/billet/internal/kinds"
)

func main() {
	debug.SetGCPercent(gc.Percent)
	if status, ran := ansible.RunModule(os.Args, os.Stdin, os.Stdout); ran {
		os.Exit(status)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends the process at once.
	os.Exit(cli.Main(ctx, os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}, kinds.All()))
}
