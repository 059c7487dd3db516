package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

const invalidSpec = "InvalidSpec"

// readSpec reads the spec with the operator's own defaults, and its operator parameters whatever is wrong with the rest.
func (p *pass) readSpec() (err error) {
	if p.spec, err = document.FromValue(p.object.Object["spec"]); err != nil {
		return stall(invalidSpec, "%v", err)
	}
	p.spec = p.withOperatorDefaults(p.spec)
	report := param.Decode(p.only(p.spec, param.Operator), &p.settings, param.Options{})
	if report.Faulty(v1.DeleteResourceName) {
		return stall(invalidSpec, "%v", report.Diagnostics.Err())
	}
	return nil
}

func (p *pass) withOperatorDefaults(spec *document.Node) *document.Node {
	for _, field := range p.kind.Spec().Fields {
		gives := func(e document.Entry) bool { return p.kind.Spec().Field(e.Key) == field && !e.Value.IsNull() }
		if field.OperatorDefault != nil && !slices.ContainsFunc(spec.Entries, gives) {
			spec = spec.With(field.Name, field.OperatorDefault)
		}
	}
	return spec
}

// only returns the parameters of spec that have a role.
func (p *pass) only(spec *document.Node, role param.Role) *document.Node {
	return document.NewMap(slices.DeleteFunc(slices.Clone(spec.Entries), func(entry document.Entry) bool {
		field := p.kind.Spec().Field(entry.Key)
		return field == nil || field.Role != role
	})...)
}

func (p *pass) meta() engine.Meta { return engine.Meta{Name: p.key.Name, Namespace: p.key.Namespace} }

// target decodes the whole spec.
func (p *pass) target(ctx context.Context) (*engine.Target, error) {
	var unreachable error
	readSecret := func(source v1.SecretSource, _ diag.Pos) (string, error) {
		if source.SecretKeyRef == nil {
			return "", errors.New("the operator reads neither its own environment nor its files; use secretKeyRef")
		}
		value, err := p.secretValue(ctx, SecretName{p.key.Namespace, source.SecretKeyRef.Name}, source.SecretKeyRef.Key)
		if err != nil && !isStall(err) {
			unreachable = err
		}
		return value, err
	}
	target, faults := p.kind.Decode(p.meta(), p.spec, engine.DecodeOptions{Options: param.Options{ReadSecret: readSecret}})
	if unreachable != nil {
		return nil, unreachable
	}
	scrubber := &engine.Item{Target: target, Plan: &engine.Plan{}}
	var warnings []string
	for _, warning := range faults.Only(diag.Warning).Sorted() {
		warnings = append(warnings, warning.Message)
	}
	p.status.Warnings = lines(scrubber, warnings)
	if err := faults.Err(); err != nil {
		return nil, stall(invalidSpec, "%s", scrubber.Scrub(err.Error()))
	}
	return target, p.checkTrustedParameters(target)
}

// claimedTarget decodes what deleting reads: the identity from the claim, and the rest from the
// spec, where a faulty value takes its default.
func (p *pass) claimedTarget() (*engine.Target, error) {
	identity, faults := document.ParseJSON("", []byte(p.status.Claim.Identity))
	if identity == nil {
		return nil, stall(unreachableClaim, "status.claim.identity cannot be read: %v", faults.Err())
	}
	decode := func(settings *document.Node) (*engine.Target, diag.List) {
		spec := document.NewMap(slices.Concat(identity.Entries, p.withOperatorDefaults(settings).Entries)...)
		return p.kind.Decode(p.meta(), spec, engine.DecodeOptions{ForDelete: true})
	}
	settings := p.only(p.spec, param.Delete)
	_, faults = decode(settings)
	for _, fault := range faults.Only(diag.Error) {
		settings.Entries = slices.DeleteFunc(settings.Entries, func(entry document.Entry) bool {
			return p.kind.Spec().Field(entry.Key) == p.kind.Spec().Field(param.Top(fault.Path))
		})
	}
	target, faults := decode(settings)
	if err := faults.Err(); err != nil {
		return nil, stall(unreachableClaim, "status.claim.identity is not valid: %v", err)
	}
	return target, p.checkTrustedParameters(target)
}

func (p *pass) checkTrustedParameters(target *engine.Target) error {
	for _, entry := range param.Encode(target.Spec).Entries {
		if p.kind.Spec().Field(entry.Key).Trusted {
			return p.needTrust("set " + entry.Key)
		}
	}
	return nil
}

// needTrust refuses to do something for an object whose namespace is not trusted.
func (p *pass) needTrust(what string) error {
	if slices.Contains(p.TrustedNamespaces, p.key.Namespace) {
		return nil
	}
	return stall("NotTrusted", "an object may not %s, unless the operator's --%s lists its namespace, %s", what, trustFlag, p.key.Namespace)
}

// reach refuses an untrusted object the use of something in another namespace.
func (p *pass) reach(verb, namespace, name string) error {
	if namespace == p.key.Namespace {
		return nil
	}
	return p.needTrust(fmt.Sprintf("%s %s/%s, which is in another namespace", verb, namespace, name))
}
