package operator_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/bench/measure"
	"github.com/billet/billet/internal/operator"
	"github.com/billet/billet/internal/operator/kubetest"
	"github.com/billet/billet/internal/sandbox/awssim"
	"github.com/billet/billet/internal/sandbox/standin"
)

// fleet is a new AWS account, an operator, and the EMRCluster objects that it serves.
type fleet struct {
	b        *testing.B
	cluster  *kubetest.Cluster
	store    *standin.Store
	aws      *awssim.Sim
	traffic  *measure.Traffic
	operator *kubetest.Operator
	objects  []*kubetest.Object
}

func newFleet(b *testing.B, cluster *kubetest.Cluster, latency time.Duration) *fleet {
	f := &fleet{b: b, cluster: cluster, store: new(standin.Store)}
	f.aws = awssim.New(f.store)
	f.traffic = measure.Watch(b, f.aws, latency)
	return f
}

func (f *fleet) limitRates() {
	f.store.Lock()
	defer f.store.Unlock()
	f.aws.RateLimits = true
}

// startOperator kills the one before it.
func (f *fleet) startOperator(driftInterval time.Duration) {
	if f.operator != nil {
		require.NoError(f.b, f.operator.Kill())
	}
	f.operator = f.cluster.StartOperator(f.b, awssim.Vars(f.traffic.URL), "--trusted-namespaces=default", "--drift-interval="+driftInterval.String())
}

// measure gives the operator's share of work. The memory is its peak since it started.
func (f *fleet) measure(work func()) measure.Sample {
	f.traffic.Take()
	before, _ := f.usage()
	began := time.Now()
	work()
	sample := measure.Sample{Wall: time.Since(began)}
	sample.CPU, sample.MiB = f.usage()
	sample.CPU -= before
	sample.Calls, sample.Rounds = f.traffic.Take()
	return sample
}

func (f *fleet) usage() (cpu time.Duration, peakMiB float64) {
	process, err := procfs.NewProc(f.operator.Pid)
	require.NoError(f.b, err)
	stat, err := process.Stat()
	require.NoError(f.b, err)
	status, err := process.NewStatus()
	require.NoError(f.b, err)
	return time.Duration(stat.CPUTime() * float64(time.Second)), float64(status.VmHWM) / (1 << 20)
}

// create makes up objects, and returns once all of them are ready.
func (f *fleet) create(count int) {
	objects := make([]*kubetest.Object, count)
	for i := range objects {
		objects[i] = f.cluster.Handle(f.b, fmt.Sprintf(`apiVersion: billet.dev/v1
kind: EMRCluster
metadata: {namespace: default, name: %[1]s}
spec:
  region: us-east-1
  vpc_id: vpc-0123456789abcdef0
  subnet_id: subnet-0123456789abcdef0
  route_table_id: rtb-0123456789abcdef0
  release_label: emr-7.12.0
  applications: [Spark]
  master_instance_group_instance_type: m5.xlarge
  master_instance_group_ebs_size: 32
  master_allowed_cidr_blocks: [10.%[2]d.0.0/16]
  core_instance_group_instance_type: m5.xlarge
  core_instance_group_instance_count: %[2]d
  core_instance_group_ebs_size: 32
  tags: {team: team-%[2]d}
  writeConnectionSecretToRef: {name: %[1]s}`, fmt.Sprintf("etl-%d-%x", i, rand.Uint32()), 1+rand.IntN(200)))
	}
	f.objects = append(f.objects, objects...)
	f.each(objects, func(o client.Object) error { return f.cluster.Create(f.b.Context(), o) }, func(event watch.Event) bool {
		conditions, _, _ := unstructured.NestedSlice(event.Object.(*unstructured.Unstructured).Object, "status", "conditions")
		for _, condition := range conditions {
			if fields := condition.(map[string]any); fields["status"] == "True" {
				require.NotEqual(f.b, operator.Stalled, fields["type"], fields["message"])
				return fields["type"] == operator.Ready
			}
		}
		return false
	})
}

func (f *fleet) deleteAll() {
	f.each(f.objects, func(o client.Object) error { return f.cluster.Delete(f.b.Context(), o) }, func(event watch.Event) bool {
		return event.Type == watch.Deleted
	})
}

// each acts on the objects, and watches until it has seen each of them done.
func (f *fleet) each(objects []*kubetest.Object, act func(client.Object) error, done func(watch.Event) bool) {
	pending := map[string]bool{}
	for _, object := range objects {
		pending[object.GetName()] = true
	}
	ctx, cancel := context.WithTimeout(f.b.Context(), kubetest.Patience+time.Duration(len(objects))*time.Second)
	defer cancel()
	acting, ctx := errgroup.WithContext(ctx)
	begin := func(cache.Store) (bool, error) {
		acting.Go(func() error {
			for _, object := range objects {
				if err := act(object.Unstructured); err != nil {
					return err
				}
			}
			return nil
		})
		return false, nil
	}
	all := f.cluster.Dynamic.Resource(schema.GroupVersionResource{Group: v1.Group, Version: v1.Version, Resource: "emrclusters"})
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return all.List(ctx, options)
		},
		WatchFuncWithContext: all.Watch,
	}
	_, err := watchtools.UntilWithSync(ctx, cache.ToListWatcherWithWatchListSemantics(source, listFirst{}), &unstructured.Unstructured{}, begin, func(event watch.Event) (bool, error) {
		if done(event) {
			delete(pending, event.Object.(client.Object).GetName())
		}
		return len(pending) == 0, nil
	})
	require.NoError(f.b, errors.Join(err, acting.Wait()), "%d objects are not done", len(pending))
}

// listFirst turns off streamed lists, which wait for seconds on an etcd that sends no progress notices.
type listFirst struct{}

func (listFirst) IsWatchListSemanticsUnSupported() bool { return true }
