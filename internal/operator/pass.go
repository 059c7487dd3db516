package operator

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/document"
)

const finalizer = v1.Group + "/finalizer"

// errWouldWrite ends a check at its first write.
var errWouldWrite = errors.New("the object needs work")

// pass is one look at one object.
type pass struct {
	*reconciler
	key    client.ObjectKey
	object *unstructured.Unstructured
	spec   *document.Node
	// settings are the spec's operator parameters.
	settings v1.Operated
	status   Status
	memory   *memory
	// checking is set for a periodic check, which changes nothing.
	checking bool
	// released is set once a deleted object has been let go.
	released bool
}

// outcome is how a pass ended, unless it failed or stalled. The object is ready if resume is zero.
type outcome struct {
	reason, message string
	resume          time.Duration
}

// stallError is a failure that trying again will not mend.
type stallError struct{ reason, message string }

func (e *stallError) Error() string { return e.message }

func stall(reason, format string, args ...any) error {
	return &stallError{reason, fmt.Sprintf(format, args...)}
}

func isStall(err error) bool {
	_, stalled := errors.AsType[*stallError](err)
	return stalled
}

func (r *reconciler) begin(ctx context.Context, key client.ObjectKey) (p *pass, err error) {
	p = &pass{reconciler: r, key: key, object: newObject(r.kind)}
	if err = r.live.Get(ctx, key, p.object); err == nil {
		p.status, err = statusOf(p.object)
	}
	return p, err
}

func (p *pass) name() string   { return fullName(p.kind.Name, p.key) }
func (p *pass) deleting() bool { return p.object.GetDeletionTimestamp() != nil }

// atRest reports whether the object's present spec ended as Ready or Stalled.
func (p *pass) atRest() bool {
	return !p.deleting() && p.status.ObservedGeneration == p.object.GetGeneration() && meta.IsStatusConditionFalse(p.status.Conditions, Reconciling)
}

// run takes the object as far as it goes without waiting, and writes the status on every way out.
// It returns when to go on, or an error to try again after, or neither if the object is at rest.
func (p *pass) run(ctx context.Context) (time.Duration, error) {
	result, err := p.advance(ctx)
	if p.released || errors.Is(err, errWouldWrite) || apierrors.IsConflict(err) {
		return 0, err
	}
	switch stalled, _ := errors.AsType[*stallError](err); {
	case stalled != nil:
		p.mark(Stalled, stalled.reason, stalled.message)
		if !p.deleting() {
			err = nil // Checks will notice when the cause is gone.
		}
	case err != nil:
		p.mark(Reconciling, retrying, err.Error())
	case result.resume > 0:
		p.mark(Reconciling, result.reason, result.message)
	default:
		p.mark(Ready, result.reason, result.message)
	}
	unsaved := p.save(ctx)
	if unsaved == nil {
		return result.resume, err
	}
	if !p.checking && !apierrors.IsConflict(unsaved) && ctx.Err() == nil {
		log.FromContext(ctx).Error(unsaved, "cannot write the status")
	}
	return 0, unsaved
}

const retrying = "Retrying"

// mark makes one condition true and the others false. Ready always carries the message.
func (p *pass) mark(which, reason, message string) {
	p.status.ObservedGeneration = p.object.GetGeneration()
	for _, name := range []string{Ready, Reconciling, Stalled} {
		condition := metav1.Condition{Type: name, Status: metav1.ConditionFalse, Reason: reason, ObservedGeneration: p.status.ObservedGeneration}
		if name == which {
			condition.Status = metav1.ConditionTrue
		}
		if name == which || name == Ready {
			condition.Message = clip(message, maxMessage)
		}
		meta.SetStatusCondition(&p.status.Conditions, condition)
	}
}

// save writes the status if it differs. It fails if the object has changed since it was read,
// so nothing is ever claimed or begun for a spec that is out of date.
func (p *pass) save(ctx context.Context) error {
	stored, err := statusOf(p.object)
	switch {
	case err != nil || equality.Semantic.DeepEqual(stored, p.status):
		return err
	case p.checking && !onlyStateMoved(stored, p.status):
		return errWouldWrite
	}
	updated := p.object.DeepCopy()
	updated.SetManagedFields(nil) // The server keeps its own.
	if updated.Object["status"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&p.status); err != nil {
		return err
	}
	if err := p.live.Status().Update(ctx, updated); err != nil {
		return err
	}
	p.object = updated
	now, before := meta.FindStatusCondition(p.status.Conditions, Ready), meta.FindStatusCondition(stored.Conditions, Ready)
	if now != nil && (before == nil || before.Reason != now.Reason) {
		p.announce(ctx, now.Reason == retrying || meta.IsStatusConditionTrue(p.status.Conditions, Stalled), now.Reason, now.Message)
	}
	return nil
}

// onlyStateMoved reports whether a ready resource merely has another state, as a cluster has when it
// begins a job. A check records that itself, since work would read everything again at the full rate.
func onlyStateMoved(before, after Status) bool {
	ready := meta.IsStatusConditionTrue(before.Conditions, Ready) && meta.IsStatusConditionTrue(after.Conditions, Ready)
	before.State, before.Conditions = after.State, after.Conditions
	return ready && equality.Semantic.DeepEqual(before, after)
}

func (p *pass) announce(ctx context.Context, warning bool, reason, message string) {
	severity := corev1.EventTypeNormal
	if warning {
		severity = corev1.EventTypeWarning
	}
	log.FromContext(ctx).Info(message, "reason", reason)
	p.events.Eventf(p.object, nil, severity, reason, "Reconcile", "%s", message)
}

// setFinalizer adds or removes the finalizer.
func (p *pass) setFinalizer(ctx context.Context, present bool) error {
	change, updated := controllerutil.RemoveFinalizer, p.object.DeepCopy()
	if present {
		change = controllerutil.AddFinalizer
	}
	switch {
	case !change(updated, finalizer):
		return nil
	case p.checking:
		return errWouldWrite
	}
	if err := p.live.Patch(ctx, updated, client.MergeFromWithOptions(p.object, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	p.object = updated
	return nil
}
