package operator

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/billet/billet/internal/engine"
)

const (
	workers, checkers     = 32, 2
	firstRetry, lastRetry = time.Second, 2 * time.Minute
	firstRecheck          = 2 * time.Second
)

// Priorities within a queue. A new event has priority 0.
const (
	background = -1
	normal     = 0
	urgent     = 1
)

type queue = priorityqueue.PriorityQueue[reconcile.Request]

// reconciler serves the objects of one kind.
type reconciler struct {
	*operator
	kind         *engine.Definition
	work, checks queue
	retries      workqueue.TypedRateLimiter[client.ObjectKey]
	// memories holds a *memory for each client.ObjectKey.
	memories sync.Map
	// due holds, for each client.ObjectKey, the time before which a read is too old for its next plan.
	due     sync.Map
	engines engines
}

// memory is what one pass over an object leaves to the next. A restart loses it, and costs only a new plan.
type memory struct {
	uid types.UID
	// job is touched only by work.
	job *job
	// access last reached what the object has claimed.
	access atomic.Pointer[engine.Access]
}

func (o *operator) watch(ctx context.Context, mgr manager.Manager, kind *engine.Definition) error {
	if err := mgr.GetFieldIndexer().IndexField(ctx, newObject(kind), claimIndex, indexClaim); err != nil {
		return err
	}
	workName, checksName := kind.Plural(), kind.Plural()+"_checks"
	r := &reconciler{
		operator: o, kind: kind,
		work: priorityqueue.New[reconcile.Request](workName), checks: priorityqueue.New[reconcile.Request](checksName),
		retries: workqueue.NewTypedItemExponentialFailureRateLimiter[client.ObjectKey](firstRetry, lastRetry),
	}
	checking := serving(r.checks, checkers)
	checking.Reconciler = reconcile.Func(r.check)
	if _, err := controller.New(checksName, mgr, checking); err != nil {
		return err
	}
	unguarded := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return controllerutil.ContainsFinalizer(e.ObjectOld, finalizer) && !controllerutil.ContainsFinalizer(e.ObjectNew, finalizer)
	}}
	edited := predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}, unguarded)
	noted := predicate.NewPredicateFuncs(func(object client.Object) bool {
		r.needsFreshReads(client.ObjectKeyFromObject(object))
		return true
	})
	notCreated := predicate.Funcs{CreateFunc: func(event.CreateEvent) bool { return false }}
	return builder.ControllerManagedBy(mgr).Named(workName).
		For(newObject(kind), builder.WithPredicates(edited, noted)).
		WatchesMetadata(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(r.secretOwner), builder.WithPredicates(notCreated)).
		WithOptions(serving(r.work, workers)).Complete(reconcile.Func(r.reconcile))
}

func (r *reconciler) needsFreshReads(key client.ObjectKey) { r.due.Store(key, time.Now()) }

func serving(q queue, count int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: count,
		NewQueue: func(string, workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
			return q
		},
	}
}

func (r *reconciler) secretOwner(_ context.Context, secret client.Object) []reconcile.Request {
	parts := strings.Split(secret.GetAnnotations()[ownerAnnotation], "/")
	if len(parts) != 3 || parts[0] != r.kind.Name {
		return nil
	}
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: parts[1], Name: parts[2]}}}
}

// reconcile does the work on one object, and says when it is to be seen again.
func (r *reconciler) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	p, err := r.begin(ctx, key)
	if apierrors.IsNotFound(err) {
		r.forget(key)
		r.due.Delete(key)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	if known := r.recall(p); !known && p.atRest() {
		// After a restart, what was at rest needs no more than a check.
		r.checks.AddWithOpts(priorityqueue.AddOpts{Priority: p.nextCheck().Priority}, request)
		return reconcile.Result{}, nil
	}
	resume, err := p.run(ctx)
	r.needsFreshReads(key)
	switch {
	case apierrors.IsConflict(err):
		return after(firstRetry, normal), nil
	case err != nil:
		return after(wait.Jitter(r.retries.When(key), 0.2), background), nil
	case resume > 0:
		return after(resume, p.memory.job.priority()), nil
	}
	r.retries.Forget(key)
	next := p.nextCheck()
	r.checks.AddWithOpts(priorityqueue.AddOpts{After: next.RequeueAfter, Priority: next.Priority}, request)
	return reconcile.Result{}, nil
}

// check looks at an object that is at rest, and hands it to work if there is anything to write.
func (r *reconciler) check(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p, err := r.begin(ctx, request.NamespacedName)
	if err != nil || !p.atRest() {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	p.checking, p.memory = true, r.memoryOf(p)
	if p.memory == nil {
		return reconcile.Result{}, nil
	}
	_, err = p.run(ctx)
	changed := errors.Is(err, errWouldWrite) && ctx.Err() == nil
	r.metrics.checked(r.kind, changed)
	if changed {
		r.needsFreshReads(p.key)
		r.work.Add(request)
		return reconcile.Result{}, nil
	}
	return p.nextCheck(), nil
}

// nextCheck spreads checks evenly. A stall often ends soon, when a Secret arrives or another
// object goes, so it is checked first, and after a pause as long as it has lasted.
func (p *pass) nextCheck() reconcile.Result {
	pause, priority := p.DriftInterval, background
	if stalled := meta.FindStatusCondition(p.status.Conditions, Stalled); isTrue(stalled) {
		pause, priority = min(pause, max(firstRecheck, time.Since(stalled.LastTransitionTime.Time))), normal
	}
	return after(wait.Jitter(pause*4/5, 0.5), priority)
}

func after(pause time.Duration, priority int) reconcile.Result {
	return reconcile.Result{RequeueAfter: pause, Priority: &priority}
}

// memoryOf returns nil for an object that work has not met, even if it met another of that name.
func (r *reconciler) memoryOf(p *pass) *memory {
	if known, ok := r.memories.Load(p.key); ok && known.(*memory).uid == p.object.GetUID() {
		return known.(*memory)
	}
	return nil
}

// recall gives the pass its object's memory, and reports whether there was one already.
func (r *reconciler) recall(p *pass) bool {
	if p.memory = r.memoryOf(p); p.memory != nil {
		return true
	}
	r.forget(p.key)
	p.memory = &memory{uid: p.object.GetUID()}
	r.memories.Store(p.key, p.memory)
	return false
}

func (r *reconciler) forget(key client.ObjectKey) {
	r.memories.Delete(key)
	r.retries.Forget(key)
	r.claims.release(fullName(r.kind.Name, key))
}
