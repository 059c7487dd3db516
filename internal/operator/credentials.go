package operator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
)

const (
	noCredentials = "NoCredentials"
	awsKeyID      = "AWS_ACCESS_KEY_ID"
	awsSecretKey  = "AWS_SECRET_ACCESS_KEY"
)

// credentials returns the object's way to its service.
func (p *pass) credentials(ctx context.Context) (engine.Access, error) {
	vars, err := p.broughtVariables(ctx)
	if err != nil {
		return engine.Access{}, err
	}
	access := p.Access
	access.Routine = p.checking
	if vars == nil {
		return access, p.needTrust("go without credentials of its own (credentialsSecretRef or a Provider) and use the operator's")
	}
	for _, name := range p.kind.Endpoints {
		own := p.Access.Getenv(name)
		if vars[name] = cmp.Or(vars[name], own); vars[name] != own {
			// It would have the operator send requests, from inside the cluster, wherever it liked.
			if err := p.needTrust("set " + name + " in its Secret"); err != nil {
				return engine.Access{}, err
			}
		}
	}
	access.Vars, access.Isolated = vars, true
	return access, nil
}

// engineFor returns an engine whose errors about target do not quote the keys and tokens of access.
func (p *pass) engineFor(target *engine.Target, access engine.Access, deleting bool) *engine.Engine {
	for _, name := range p.kind.Variables {
		if strings.HasSuffix(name, "_KEY") || strings.HasSuffix(name, "_TOKEN") {
			target.Secrets = append(target.Secrets, access.Getenv(name))
		}
	}
	if due, known := p.due.Load(p.key); known && !p.checking {
		return p.engines.get(access, deleting, target.Key, due.(time.Time))
	}
	return engine.New(access)
}

// broughtVariables returns the credentials that the object brings, or nil if it brings none.
func (p *pass) broughtVariables(ctx context.Context) (map[string]string, error) {
	secret, named := p.settings.CredentialsSecretRef, p.settings.ProviderRef
	takesProvider := slices.Contains(p.kind.Variables, awsKeyID)
	switch {
	case secret != nil && named != nil:
		return nil, stall(invalidSpec, "give providerRef or credentialsSecretRef, not both")
	case secret != nil:
		return p.secretVariables(ctx, SecretName{p.key.Namespace, secret.Name})
	case named != nil && !takesProvider:
		return nil, stall(invalidSpec, "a Provider holds AWS credentials, which %s does not use; give credentialsSecretRef", p.kind.Name)
	case named != nil:
		return p.namedProvider(ctx, client.ObjectKey{Namespace: cmp.Or(named.Namespace, p.key.Namespace), Name: named.Name})
	case takesProvider:
		return p.usualProvider(ctx)
	}
	return nil, nil
}

func (p *pass) secretVariables(ctx context.Context, name SecretName) (map[string]string, error) {
	secret, err := p.readSecret(ctx, name)
	if err != nil {
		return nil, err
	}
	vars := map[string]string{}
	for _, variable := range p.kind.Variables {
		if value := strings.TrimSpace(string(secret.Data[variable])); value != "" {
			vars[variable] = value
		}
	}
	if len(vars) == 0 {
		return nil, stall(noCredentials, "the Secret %s has none of the keys %s", name, strings.Join(p.kind.Variables, ", "))
	}
	return vars, nil
}

func (p *pass) namedProvider(ctx context.Context, key client.ObjectKey) (map[string]string, error) {
	if err := cmp.Or(checkName("Provider", key), p.reach("use the Provider", key.Namespace, key.Name)); err != nil {
		return nil, err
	}
	provider, err := p.providers.Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, stall(noCredentials, "the Provider %s does not exist", key)
	} else if err != nil {
		return nil, fmt.Errorf("read the Provider %s: %w", key, err)
	}
	return p.providerVariables(ctx, provider)
}

// usualProvider looks where KubeVela does for a component that names no Provider, but first in the object's own namespace.
func (p *pass) usualProvider(ctx context.Context) (map[string]string, error) {
	for _, namespace := range slices.Compact([]string{p.key.Namespace, metav1.NamespaceDefault}) {
		for _, name := range []string{"aws", "default"} {
			provider, err := p.providers.Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
			switch {
			case apierrors.IsNotFound(err):
			case err != nil:
				return nil, fmt.Errorf("read the Provider %s/%s: %w", namespace, name, err)
			case specText(provider, "provider") == "aws":
				if err := p.reach("use the Provider", namespace, name); err != nil {
					return nil, err
				}
				return p.providerVariables(ctx, provider)
			}
		}
	}
	return nil, nil
}

func (p *pass) providerVariables(ctx context.Context, provider *unstructured.Unstructured) (map[string]string, error) {
	if specText(provider, "provider") != "aws" || specText(provider, "credentials", "source") != "Secret" {
		return nil, stall(noCredentials, "the Provider %s must have provider: aws and credentials.source: Secret", client.ObjectKeyFromObject(provider))
	}
	ref := func(field string) string { return specText(provider, "credentials", "secretRef", field) }
	secret := SecretName{cmp.Or(ref("namespace"), provider.GetNamespace()), ref("name")}
	// Whoever can write a Provider could point it at any Secret.
	if err := p.reach("use a Provider that reads the Secret", secret.Namespace, secret.Name); err != nil {
		return nil, err
	}
	text, err := p.secretValue(ctx, secret, ref("key"))
	if err != nil {
		return nil, err
	}
	// The parser's own faults are not passed on, as they may quote the text.
	if documents, _ := document.Parse("", []byte(text)); len(documents) == 1 {
		value := func(key string) string { return strings.TrimSpace(documents[0].TextOf(key)) }
		vars := map[string]string{awsKeyID: value("awsAccessKeyID"), awsSecretKey: value("awsSecretAccessKey"), "AWS_SESSION_TOKEN": value("awsSessionToken")}
		if vars[awsKeyID] != "" && vars[awsSecretKey] != "" {
			return vars, nil
		}
	}
	return nil, stall(noCredentials, "the key %q of the Secret %s must be YAML with awsAccessKeyID and awsSecretAccessKey", ref("key"), secret)
}

func specText(object *unstructured.Unstructured, path ...string) string {
	text, _, _ := unstructured.NestedString(object.Object, append([]string{"spec"}, path...)...)
	return text
}

func (p *pass) secretValue(ctx context.Context, name SecretName, key string) (string, error) {
	secret, err := p.readSecret(ctx, name)
	if err != nil {
		return "", err
	}
	value, found := secret.Data[key]
	if !found {
		return "", stall(noCredentials, "the Secret %s has no key %q", name, key)
	}
	return string(value), nil
}

func (p *pass) readSecret(ctx context.Context, name SecretName) (*corev1.Secret, error) {
	secret, err := p.findSecret(ctx, name)
	if err == nil && secret == nil {
		return nil, stall(noCredentials, "the Secret %s does not exist", name)
	}
	return secret, err
}

// findSecret returns nil for a Secret that does not exist.
func (p *pass) findSecret(ctx context.Context, name SecretName) (*corev1.Secret, error) {
	if err := checkName("Secret", client.ObjectKey(name)); err != nil {
		return nil, err
	}
	var secret corev1.Secret
	if err := p.live.Get(ctx, client.ObjectKey(name), &secret); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the Secret %s: %w", name, err)
	}
	return &secret, nil
}

func checkName(kind string, key client.ObjectKey) error {
	if validation.IsDNS1123Label(key.Namespace) != nil || validation.IsDNS1123Subdomain(key.Name) != nil {
		return stall(invalidSpec, "%q cannot name a %s: use lower-case letters, digits, hyphens and dots", key.String(), kind)
	}
	return nil
}
