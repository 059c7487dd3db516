package manifest

import (
	"fmt"
	"slices"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
)

// application reads a KubeVela Application: each component of one of our types is a resource.
func (l *loader) application(root *document.Node) {
	meta, spec := l.envelope(root), root.Get("spec")
	components := spec.Get("components")
	if components == nil || components.Kind != document.List {
		l.Diagnostics.Errorf(root.Pos, "an Application needs a list under spec.components")
		return
	}
	l.onlyKeys(spec, "components", "policies", "workflow")
	l.leftToKubeVela(spec, "policies", "workflow")
	ours, sources := map[string]*engine.Target{}, map[*engine.Target]*document.Node{}
	var names []string
	for _, component := range components.Items {
		names = append(names, component.TextOf("name"))
		if target := l.component(component, meta.Namespace); target != nil {
			ours[target.Meta.Name], sources[target] = target, component
		}
	}
	for target, component := range sources {
		if dependsOn := component.Get("dependsOn"); dependsOn != nil {
			if dependsOn.Kind != document.List && !dependsOn.IsNull() {
				l.Diagnostics.Errorf(dependsOn.Pos, "dependsOn: expected %s, found %s", document.List, dependsOn.Kind)
			}
			for _, name := range dependsOn.Items {
				if needed := ours[name.Text]; needed != nil {
					target.Needs = append(target.Needs, needed.KeyRef())
				} else if !slices.Contains(names, name.Text) {
					l.Diagnostics.Warnf(name.Pos, "dependsOn: no component is named %.80q%s", name.Text, diag.DidYouMean(name.Text, names))
				}
			}
		}
	}
}

func (l *loader) component(component *document.Node, namespace string) *engine.Target {
	l.onlyKeys(component, "name", "type", "properties", "dependsOn", "traits", "inputs", "outputs", "scopes", "externalRevision")
	if named, typed := l.required(component, "name"), l.required(component, "type"); !named || !typed {
		return nil
	}
	componentType := component.TextOf("type")
	var types []string
	for _, kind := range l.kinds {
		if kind.Component == componentType {
			l.leftToKubeVela(component, "traits", "inputs")
			return l.resource(kind, engine.Meta{Name: l.name(component, "name"), Namespace: namespace}, component, "properties")
		}
		types = append(types, kind.Component)
	}
	l.Skipped = append(l.Skipped, fmt.Sprintf("component %s (type %s%s)", component.TextOf("name"), componentType, diag.DidYouMean(componentType, types)))
	return nil
}

func (l *loader) leftToKubeVela(node *document.Node, keys ...string) {
	for _, entry := range node.Entries {
		if slices.Contains(keys, entry.Key) {
			l.Diagnostics.Warnf(entry.Pos, "%s: only KubeVela acts on this", entry.Key)
		}
	}
}
