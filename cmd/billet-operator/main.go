// Command billet-operator keeps Kubernetes objects of billet's kinds true to their specs.
package main

import (
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/billet/billet/internal/kinds"
	"github.com/billet/billet/internal/operator"
)

func main() {
	if operator.Command(kinds.All()).ExecuteContext(signals.SetupSignalHandler()) != nil {
		os.Exit(1)
	}
}
