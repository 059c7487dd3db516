package emr

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/billet/billet/internal/engine"
)

// tagger changes the tags of one part.
type tagger struct {
	set    func(ctx context.Context, tags map[string]string) error
	remove func(ctx context.Context, keys []string) error
}

// retag gives a part the wanted tags, and takes away those that we once put there and want nowhere now.
func (p *planner) retag(part string, have, want map[string]string, t tagger) *engine.Step {
	set := maps.Clone(want)
	maps.DeleteFunc(set, func(key, value string) bool { old, has := have[key]; return has && old == value })
	var remove []string
	if p.stored != nil {
		remove = slices.DeleteFunc(slices.Clone(p.stored.TagKeys), func(key string) bool {
			_, has := have[key]
			return !has || slices.Contains(p.tagKeys(), key)
		})
	}
	if len(set)+len(remove) == 0 {
		return nil
	}
	for _, key := range slices.Concat(remove, slices.Sorted(maps.Keys(set))) {
		p.tagChange(part, key, lookUp(have, key), lookUp(set, key))
	}
	return p.eager("tag "+part, func(ctx context.Context) error {
		// Removal comes first, because IAM takes keys that differ only in case for the same.
		if len(remove) > 0 {
			if err := t.remove(ctx, remove); err != nil || len(set) == 0 {
				return err
			}
		}
		return t.set(ctx, set)
	})
}

// tagChange shows the same change to several parts as one.
func (p *planner) tagChange(part, key string, from, to any) {
	path := "tags." + key
	i := slices.IndexFunc(p.Changes, func(c engine.Change) bool { return c.Path == path && c.From == from && c.To == to })
	if i < 0 {
		p.Changes = append(p.Changes, engine.Change{Path: path, From: from, To: to, Note: "on " + part})
	} else if !strings.HasSuffix(p.Changes[i].Note, " and more") {
		p.Changes[i].Note += " and more"
	}
}

func lookUp(tags map[string]string, key string) any {
	if value, has := tags[key]; has {
		return value
	}
	return nil
}

// allTagKeys are the keys that the spec puts on any part.
func (id identity) allTagKeys(s *spec) []string {
	tags := id.tags(s, "master")
	maps.DeleteFunc(tags, func(key, _ string) bool { return key == ownerTag || key == idTag })
	return slices.Sorted(maps.Keys(tags))
}

func (p *planner) tagKeys() []string { return p.allTagKeys(p.spec) }
