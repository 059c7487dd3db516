package manifest

import (
	"fmt"
	"slices"
	"strings"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/param"
)

func (l *loader) document(root *document.Node) {
	apiVersion, kindName := root.TextOf("apiVersion"), root.TextOf("kind")
	group, _, _ := strings.Cut(apiVersion, "/")
	kind, unknownKind := l.kinds.Lookup(kindName)
	switch {
	case root.IsNull():
	case root.Kind == document.List:
		for _, item := range root.Items {
			l.document(item)
		}
	case apiVersion == "v1" && kindName == "List":
		l.document(root.Get("items"))
	case root.Kind != document.Map:
		l.Diagnostics.Errorf(root.Pos, "expected a manifest with apiVersion and kind, found %s", root.Kind)
	case group == "core.oam.dev" && strings.EqualFold(kindName, "Application"):
		l.application(root)
	case apiVersion != "" && kindName != "" && unknownKind != nil && diag.Closest(group, []string{v1.Group}) == "":
		l.Skipped = append(l.Skipped, fmt.Sprintf("%s %s (%s)", kindName, root.Get("metadata").TextOf("name"), apiVersion))
	default:
		meta := l.envelope(root)
		if l.required(root, "apiVersion") && apiVersion != v1.APIVersion {
			l.Diagnostics.Errorf(root.Get("apiVersion").Pos, "unknown apiVersion %q; did you mean %q?", apiVersion, v1.APIVersion)
		}
		if l.required(root, "kind") && unknownKind != nil {
			l.Diagnostics.Errorf(root.Get("kind").Pos, "%v", unknownKind)
		}
		if kind != nil {
			l.resource(kind, meta, root, "spec")
		}
	}
}

// envelope checks what every document has, and returns its metadata.
func (l *loader) envelope(root *document.Node) engine.Meta {
	l.onlyKeys(root, "apiVersion", "kind", "metadata", "spec", "status")
	metadata := root.Get("metadata")
	if metadata.IsNull() {
		l.Diagnostics.Errorf(root.Pos, `missing required key "metadata"`)
		return engine.Meta{}
	}
	// The keys after the first two are Kubernetes's, so that the output of kubectl get is a manifest too.
	l.onlyKeys(metadata, "name", "namespace", "labels", "annotations", "uid", "resourceVersion", "generation",
		"creationTimestamp", "finalizers", "ownerReferences", "managedFields")
	l.required(metadata, "name")
	return engine.Meta{Name: l.name(metadata, "name"), Namespace: l.name(metadata, "namespace")}
}

func (l *loader) name(parent *document.Node, key string) string {
	node := parent.Get(key)
	if node.IsNull() {
		return ""
	}
	if err := engine.CheckName(node.Text); err != nil && (node.Text != "" || node.Kind != document.Scalar) {
		l.Diagnostics.Errorf(node.Pos, "%s: %v", key, err)
	}
	return node.Text
}

func (l *loader) required(parent *document.Node, key string) bool {
	given := parent.TextOf(key) != ""
	if !given {
		l.Diagnostics.Errorf(parent.Pos, "missing required key %q", key)
	}
	return given
}

func (l *loader) onlyKeys(node *document.Node, keys ...string) {
	for _, entry := range node.Entries {
		if !slices.Contains(keys, entry.Key) {
			l.Diagnostics.Errorf(entry.Pos, "unknown key %q%s", entry.Key, diag.DidYouMean(entry.Key, keys))
		}
	}
}

// resource decodes the spec that parent holds under key.
func (l *loader) resource(kind *engine.Definition, meta engine.Meta, parent *document.Node, key string) *engine.Target {
	spec := parent.Get(key)
	if spec == nil {
		spec = &document.Node{Pos: parent.Pos}
	}
	options := engine.DecodeOptions{ForDelete: l.purpose == Delete}
	if l.purpose == Apply {
		options.ReadSecret = ReadSecret
	}
	target, faults := kind.Decode(meta, spec, options)
	l.Diagnostics = append(l.Diagnostics, faults...)
	for _, entry := range spec.Entries {
		if field := kind.Spec().Field(entry.Key); field != nil && field.Role == param.Operator && field.Name != v1.DeleteResourceName {
			l.Diagnostics.Warnf(entry.Pos, "%s: only the operator acts on this", entry.Key)
		}
	}
	l.Targets = append(l.Targets, target)
	return target
}
