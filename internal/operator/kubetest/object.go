package kubetest

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/billet/billet/internal/operator"
)

const tick = 200 * time.Millisecond

// Object is a handle on an object in the cluster. Its methods fail the test if they cannot do their job.
type Object struct {
	*unstructured.Unstructured
	t       testing.TB
	cluster *Cluster
}

// Handle returns the object that a manifest describes, and does not create it.
func (c *Cluster) Handle(t testing.TB, manifest string) *Object {
	t.Helper()
	object := &Object{Unstructured: &unstructured.Unstructured{}, t: t, cluster: c}
	require.NoError(t, yaml.Unmarshal([]byte(manifest), object.Unstructured))
	return object
}

// Make creates the object that a manifest describes.
func (c *Cluster) Make(t testing.TB, manifest string) *Object {
	t.Helper()
	return c.Handle(t, manifest).Create()
}

// Override changes top-level parameters of an object that is yet to be created. Spec is the inside of a YAML flow map.
func (o *Object) Override(spec string) {
	o.t.Helper()
	var changes map[string]any
	require.NoError(o.t, yaml.Unmarshal([]byte("{"+spec+"}"), &changes))
	maps.Copy(o.Object["spec"].(map[string]any), changes)
}

// Create creates the object.
func (o *Object) Create() *Object {
	o.t.Helper()
	require.NoError(o.t, o.cluster.Create(o.t.Context(), o.Unstructured, client.FieldValidation(metav1.FieldValidationStrict)))
	return o
}

// Edit applies a merge patch, written in YAML.
func (o *Object) Edit(patch string) *Object {
	o.t.Helper()
	data, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(o.t, err)
	require.NoError(o.t, o.cluster.Patch(o.t.Context(), o.Unstructured, client.RawPatch(types.MergePatchType, data)))
	return o
}

// Annotate sets an annotation.
func (o *Object) Annotate(name, value string) *Object {
	o.t.Helper()
	return o.Edit("metadata: {annotations: {" + name + `: "` + value + `"}}`)
}

// Delete asks for deletion, and does not wait for it.
func (o *Object) Delete() *Object {
	o.t.Helper()
	require.NoError(o.t, o.cluster.Delete(o.t.Context(), o.Unstructured))
	_ = o.Refresh() // Deleting raises the generation, unless the object is gone already.
	return o
}

// Refresh reads the object again.
func (o *Object) Refresh() error {
	return o.cluster.Get(o.t.Context(), client.ObjectKeyFromObject(o), o.Unstructured)
}

// Status is the status as last read.
func (o *Object) Status() (status operator.Status) {
	stored, _ := o.Object["status"].(map[string]any)
	assert.NoError(o.t, runtime.DefaultUnstructuredConverter.FromUnstructured(stored, &status))
	return status
}

// Await waits until a condition is true for the present generation, with this reason and a message that has all the texts.
func (o *Object) Await(condition, reason string, texts ...string) operator.Status {
	o.t.Helper()
	Eventually(o.t, func(t *assert.CollectT) {
		require.NoError(t, o.Refresh())
		status := o.Status()
		require.Equal(t, o.GetGeneration(), status.ObservedGeneration)
		ready := meta.FindStatusCondition(status.Conditions, operator.Ready)
		require.Equal(t, reason, ready.Reason, ready.Message)
		for _, each := range status.Conditions {
			require.Equal(t, each.Type == condition, each.Status == metav1.ConditionTrue, each.Type)
		}
		for _, text := range texts {
			require.Contains(t, ready.Message, text)
		}
	})
	return o.Status()
}

// Ready waits until the object is ready.
func (o *Object) Ready() operator.Status {
	o.t.Helper()
	return o.Await(operator.Ready, "Ready")
}

// Stalled waits until the object needs a person, for this reason.
func (o *Object) Stalled(reason string, texts ...string) operator.Status {
	o.t.Helper()
	return o.Await(operator.Stalled, reason, texts...)
}

// Gone waits until the object no longer exists.
func (o *Object) Gone() {
	o.t.Helper()
	Eventually(o.t, func(t *assert.CollectT) {
		require.True(t, apierrors.IsNotFound(o.Refresh()), "%v", o.Status().Conditions)
	})
}

// Secret returns the data of a Secret, or nil if it does not exist.
func (c *Cluster) Secret(t testing.TB, namespace, name string) map[string]string {
	var secret corev1.Secret
	if err := c.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &secret); err != nil {
		assert.NoError(t, client.IgnoreNotFound(err))
		return nil
	}
	data := map[string]string{}
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	return data
}

// Eventually waits until check passes.
func Eventually(t testing.TB, check func(t *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, Patience, tick)
}
