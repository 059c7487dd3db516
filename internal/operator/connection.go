package operator

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/billet/billet/api/v1"
)

const (
	// managedByLabel selects the only Secrets that the operator watches.
	managedByLabel = "app.kubernetes.io/managed-by"
	// ownerAnnotation holds the fullName of a Secret's object. An owner reference cannot cross namespaces.
	ownerAnnotation = v1.Group + "/owner"
)

func (n SecretName) String() string { return client.ObjectKey(n).String() }

// wantedSecret returns nil if the spec asks for no connection Secret.
func (p *pass) wantedSecret() (*SecretName, error) {
	ref := p.settings.WriteConnectionSecretToRef
	if ref == nil {
		return nil, nil
	}
	name := SecretName{cmp.Or(ref.Namespace, p.key.Namespace), ref.Name}
	return &name, p.reach("write the Secret", name.Namespace, name.Name)
}

func (p *pass) owns(secret *corev1.Secret) bool {
	return secret.Annotations[ownerAnnotation] == p.name()
}

// ownSecret is findSecret, but refuses a Secret that this object did not write.
func (p *pass) ownSecret(ctx context.Context, name SecretName) (*corev1.Secret, error) {
	secret, err := p.findSecret(ctx, name)
	if secret != nil && !p.owns(secret) {
		return nil, stall("SecretNotOurs", "the Secret %s exists and was not written for this object; delete it, or name another in writeConnectionSecretToRef", name)
	}
	return secret, err
}

// checkSecret finds a fault in writeConnectionSecretToRef before anything is made. Later, a
// Secret in the way must not stop the repair of what exists, so publish reports it.
func (p *pass) checkSecret(ctx context.Context) error {
	name, err := p.wantedSecret()
	if err == nil && name != nil && p.status.Claim == nil {
		_, err = p.ownSecret(ctx, *name)
	}
	return err
}

// publish brings the connection Secret up to date with the outputs.
func (p *pass) publish(ctx context.Context) error {
	name, err := p.wantedSecret()
	switch {
	case err != nil:
		return err
	case name == nil:
		return p.withdraw(ctx)
	}
	secret, err := p.ownSecret(ctx, *name)
	if err != nil {
		return err
	}
	if recorded := p.status.ConnectionSecret; recorded == nil || *recorded != *name {
		if err := p.withdraw(ctx); err != nil {
			return err
		}
		// Recorded first, so that no Secret is written which deletion would not find.
		p.status.ConnectionSecret = name
		if err := p.save(ctx); err != nil {
			return err
		}
	}
	return p.writeSecret(ctx, *name, secret)
}

func (p *pass) writeSecret(ctx context.Context, name SecretName, secret *corev1.Secret) (err error) {
	data := map[string][]byte{}
	for key, value := range p.status.Outputs {
		data[key] = []byte(value)
	}
	switch {
	case secret != nil && secret.Labels[managedByLabel] == programName && maps.EqualFunc(secret.Data, data, bytes.Equal):
		return nil
	case p.checking:
		return errWouldWrite
	case secret == nil:
		err = p.live.Create(ctx, &corev1.Secret{Data: data, ObjectMeta: metav1.ObjectMeta{
			Namespace: name.Namespace, Name: name.Name,
			Labels: map[string]string{managedByLabel: programName}, Annotations: map[string]string{ownerAnnotation: p.name()},
		}})
	default:
		secret.Data = data
		metav1.SetMetaDataLabel(&secret.ObjectMeta, managedByLabel, programName)
		err = p.live.Update(ctx, secret)
	}
	if err != nil {
		return fmt.Errorf("write the Secret %s: %w", name, err)
	}
	return nil
}

// withdraw deletes the Secret that was last written, if it is still this object's.
func (p *pass) withdraw(ctx context.Context) error {
	name := p.status.ConnectionSecret
	switch {
	case name == nil:
		return nil
	case p.checking:
		return errWouldWrite
	}
	secret, err := p.findSecret(ctx, *name)
	if secret != nil && p.owns(secret) {
		err = client.IgnoreNotFound(p.live.Delete(ctx, secret, client.Preconditions{UID: &secret.UID, ResourceVersion: &secret.ResourceVersion}))
	}
	if err != nil {
		return fmt.Errorf("delete the Secret %s: %w", name, err)
	}
	p.status.ConnectionSecret = nil
	return nil
}
