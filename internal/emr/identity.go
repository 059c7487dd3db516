package emr

import (
	"cmp"
	"maps"
	"strings"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/emr/label"
	"github.com/billet/billet/internal/engine"
)

// The ownership tags. A thing is ours only if both match.
const (
	reservedPrefix = v1.Group + "/"
	ownerTag       = reservedPrefix + "owner"
	idTag          = reservedPrefix + "id"
)

// identity is all that it takes to find a cluster's parts and know them as ours.
type identity struct {
	owner, region string
	// name is the label id.
	name  string
	names label.Label
}

func identify(r resource) identity {
	names, _ := label.New(r.Spec.EMRLabel) // Check reports the error.
	return identity{
		owner:  cmp.Or(r.Namespace, engine.DefaultNamespace) + "/" + r.Name,
		region: cmp.Or(r.Spec.CustomRegion, r.Spec.Region), name: names.ID(), names: names,
	}
}

func (id identity) key() string { return id.region + "/" + id.name }

func (id identity) ownershipTags() map[string]string {
	return map[string]string{ownerTag: id.owner, idTag: id.key()}
}

func (id identity) owns(tags map[string]string) bool {
	return tags[ownerTag] == id.owner && tags[idTag] == id.key()
}

// rival describes another resource that the tags name as the owner, or is empty.
func (id identity) rival(tags map[string]string) string {
	owner, key := cmp.Or(tags[ownerTag], id.owner), cmp.Or(tags[idTag], id.key())
	if owner == id.owner && key == id.key() {
		return ""
	}
	return owner + " (" + key + ")"
}

// tags are all the tags of the part with that suffix.
func (id identity) tags(s *spec, suffix ...string) map[string]string {
	tags := id.names.Tags(suffix...)
	maps.Copy(tags, s.Tags)
	maps.Copy(tags, id.ownershipTags())
	return tags
}

// partNames lists the names of the roles and security groups, whether or not they are made.
func (id identity) partNames() (names []string) {
	for _, role := range roleParts(&spec{}) {
		names = append(names, id.names.ID(role.suffix...))
	}
	return append(names, id.groupNames()...)
}

func (id identity) groupNames() (names []string) {
	for _, group := range groupParts(&spec{}) {
		names = append(names, id.names.ID(group.suffix...))
	}
	return names
}

// meta is the metadata that an owner tag stands for.
func meta(owner string) engine.Meta {
	namespace, name, _ := strings.Cut(owner, "/")
	return engine.Meta{Name: name, Namespace: namespace}
}
