// Command billet-operator keeps Kubernetes objects of billet's kinds true to their specs.
package main

import (
	"os"
	"runtime/debug"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/billet/billet/internal/kinds"
	"github.com/billet/billet/internal/operator"
)

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(60) // It mostly waits, so memory is dearer than CPU.
	}
	if operator.Command(kinds.All()).ExecuteContext(signals.SetupSignalHandler()) != nil {
		os.Exit(1)
	}
}
