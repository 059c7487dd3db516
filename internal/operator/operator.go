// Package operator runs the engine from Kubernetes objects. It knows no kind by name.
//
// Each kind has two queues. Work holds objects that changed or have steps under way, and only
// it acts. Checks holds the periodic looks at all other objects: a check goes the same way as
// work does, but hands the object over at the first change. Checks have their own workers, so
// however long a rate limit holds them up, they never keep work waiting.
package operator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/engine"
)

const (
	programName = "billet-operator"
	// passTimeout frees a worker from a service that never answers.
	passTimeout = 10 * time.Minute
)

// Options configure Run.
type Options struct {
	Kinds engine.Kinds
	// Access is the operator's own. Objects that bring credentials share only its endpoints and transport.
	Access            engine.Access
	TrustedNamespaces []string
	DriftInterval     time.Duration
	// MetricsAddress and ProbeAddress are "0" to serve nothing.
	MetricsAddress, ProbeAddress string
	LeaderElect                  bool
	LeaseNamespace               string
}

// operator is what the reconcilers of all kinds share.
type operator struct {
	Options
	// live reads from the API server, because a stale status could repeat a launch.
	live client.Client
	// providers needs no discovery, so a missing Provider CRD is just a missing Provider.
	providers dynamic.NamespaceableResourceInterface
	claims    *claims
	events    events.EventRecorder
	metrics   *collector
}

// Run serves until ctx ends or the lease is lost. It writes to the logger in ctx, or else to the global one.
func Run(ctx context.Context, cluster *rest.Config, options Options) error {
	cluster = rest.CopyConfig(cluster)
	cluster.QPS = -1 // The API server's own fairness does the pacing.
	mgr, err := manager.New(cluster, managerOptions(log.FromContext(ctx), options))
	if err != nil {
		return fmt.Errorf("connect to Kubernetes: %w", err)
	}
	o, err := newOperator(mgr, options)
	if err != nil {
		return err
	}
	for _, kind := range options.Kinds {
		if err := o.watch(ctx, mgr, kind); err != nil {
			return fmt.Errorf("watch %s.%s (are the CRDs in deploy/crds installed?): %w", kind.Plural(), v1.Group, err)
		}
	}
	defer metrics.Registry.Unregister(o.metrics)
	err = errors.Join(metrics.Registry.Register(o.metrics), mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("cache", o.claims.loaded))
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func managerOptions(logger logr.Logger, options Options) manager.Options {
	return manager.Options{
		Logger:                        logger,
		Metrics:                       metricsserver.Options{BindAddress: options.MetricsAddress},
		HealthProbeBindAddress:        options.ProbeAddress,
		LeaderElection:                options.LeaderElect,
		LeaderElectionID:              programName,
		LeaderElectionNamespace:       options.LeaseNamespace,
		LeaderElectionReleaseOnCancel: true,
		// Names stay registered after a manager stops, which would forbid a second Run.
		Controller: config.Controller{SkipNameValidation: new(true), ReconciliationTimeout: passTimeout},
		Cache: cache.Options{
			DefaultTransform: slim,
			ByObject:         map[client.Object]cache.ByObject{&corev1.Secret{}: {Label: labels.SelectorFromSet(labels.Set{managedByLabel: programName})}},
		},
	}
}

func newOperator(mgr manager.Manager, options Options) (*operator, error) {
	live, err := client.New(mgr.GetConfig(), client.Options{HTTPClient: mgr.GetHTTPClient(), Mapper: mgr.GetRESTMapper(), FieldOwner: programName})
	if err != nil {
		return nil, err
	}
	untyped, err := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	return &operator{
		Options: options, live: live, events: mgr.GetEventRecorder(programName),
		providers: untyped.Resource(schema.GroupVersionResource{Group: "terraform.core.oam.dev", Version: "v1beta1", Resource: "providers"}),
		claims:    &claims{cache: mgr.GetCache(), kinds: options.Kinds, reserved: map[string]string{}},
		metrics:   newCollector(mgr.GetCache(), options.Kinds),
	}, nil
}

// slim drops all that the cache is not asked for. It serves only to notice changes, find claims and count objects.
func slim(cached any) (any, error) {
	if object, ok := cached.(client.Object); ok {
		object.SetManagedFields(nil)
	}
	if object, ok := cached.(*unstructured.Unstructured); ok {
		delete(object.Object, "spec")
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
		unstructured.RemoveNestedField(object.Object, "metadata", "labels")
		unstructured.RemoveNestedField(object.Object, "status", "plan")
		unstructured.RemoveNestedField(object.Object, "status", "outputs")
	}
	return cached, nil
}

func newObject(kind *engine.Definition) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": v1.APIVersion, "kind": kind.Name}}
}

func newList(kind *engine.Definition) *unstructured.UnstructuredList {
	return &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": v1.APIVersion, "kind": kind.Name + "List"}}
}

// fullName is an object as messages and annotations name it: KIND/NAMESPACE/NAME.
func fullName(kind string, key client.ObjectKey) string { return kind + "/" + key.String() }
