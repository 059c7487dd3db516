package operator

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/version"
)

const trustFlag = "trusted-namespaces"

// Command is billet-operator.
func Command(kinds engine.Kinds) *cobra.Command {
	options := Options{Kinds: kinds}
	kubeconfig := clientcmd.NewDefaultClientConfigLoadingRules()
	command := &cobra.Command{
		Use:     programName,
		Short:   "Keep the billet.dev objects of a Kubernetes cluster true to their specs",
		Version: version.Number, Args: cobra.NoArgs, SilenceUsage: true,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.DriftInterval < time.Second {
				return errors.New("--drift-interval must be at least 1s")
			}
			logger := logr.FromSlogHandler(slog.NewJSONHandler(command.ErrOrStderr(), nil))
			log.SetLogger(logger)
			klog.SetLogger(logger)
			loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(kubeconfig, nil)
			cluster, err := loader.ClientConfig()
			if err == nil {
				options.LeaseNamespace, _, err = loader.Namespace()
			}
			if err != nil {
				return fmt.Errorf("find the cluster (set KUBECONFIG, or run in a pod): %w", err)
			}
			return Run(command.Context(), cluster, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&kubeconfig.ExplicitPath, "kubeconfig", "", "kubeconfig `file`, in place of KUBECONFIG or the pod's account")
	flags.StringSliceVar(&options.TrustedNamespaces, trustFlag, nil, "`namespaces` whose objects may use the operator's credentials and reach into other namespaces")
	flags.DurationVar(&options.DriftInterval, "drift-interval", 10*time.Minute, "mean time between two checks of an object at rest")
	flags.StringVar(&options.MetricsAddress, "metrics-bind-address", "0", "`address` that serves /metrics, or 0 for none")
	flags.StringVar(&options.ProbeAddress, "health-probe-bind-address", "0", "`address` that serves /healthz and /readyz, or 0 for none")
	flags.BoolVar(&options.LeaderElect, "leader-elect", false, "work only while holding the lease in the operator's own namespace")
	return command
}
