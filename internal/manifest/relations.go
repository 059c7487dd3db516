package manifest

import "github.com/billet/billet/internal/engine"

func (l *loader) refuseTwins() {
	first := map[engine.Ref]*engine.Target{}
	for _, target := range l.Targets {
		if twin := first[target.KeyRef()]; twin != nil && target.Meta.Name != "" {
			l.Diagnostics.Errorf(target.Pos, "%s is declared twice; the first is at %s", target.KeyRef(), twin.Pos)
		} else {
			first[target.KeyRef()] = target
		}
	}
}

// refuseCycles finds resources that wait for each other, which only dependsOn can bring about.
func (l *loader) refuseCycles() {
	targets := map[engine.Ref]*engine.Target{}
	for _, target := range l.Targets {
		targets[target.KeyRef()] = target
	}
	entered, left := map[*engine.Target]bool{}, map[*engine.Target]bool{}
	var visit func(*engine.Target)
	visit = func(target *engine.Target) {
		switch {
		case target == nil || left[target]:
		case entered[target]:
			l.Diagnostics.Errorf(target.Pos, "%s depends on itself through dependsOn", target.Ref())
		default:
			entered[target] = true
			for _, needed := range target.Needs {
				visit(targets[needed])
			}
			left[target] = true
		}
	}
	for _, target := range l.Targets {
		visit(target)
	}
}
