package awssim

import (
	"slices"
	"time"
)

// remembered is how long EMR knows of a cluster after it has terminated.
const remembered = 61 * 24 * time.Hour

// cluster holds when things were asked for and when they will end. Its state follows from those and the time.
type cluster struct {
	ID, Region, Name string
	// Fixed is the part of its description that never changes.
	Fixed          object
	ServiceRole    string
	SecurityGroups []string
	Release        release
	Private        bool

	Tags             tags
	Groups           []*instanceGroup
	BootstrapActions []object
	Steps            []*step
	Protected        bool
	Concurrency      int

	KeepAlive   bool
	IdleTimeout int
	// Armed is when either of those last changed.
	Armed time.Time

	Created, Ready time.Time
	// Planned is a failure at launch, or a termination that was asked for.
	Planned  ending
	Shutdown time.Duration
	// Stranded is set if its service role was deleted first, which leaves EMR unable to clean up.
	Stranded bool
}

// ending is when and why a cluster starts to terminate.
type ending struct {
	At            time.Time
	Code, Message string
}

func (e ending) by(t time.Time) bool { return !e.At.IsZero() && !e.At.After(t) }

func (e ending) orSooner(other ending) ending {
	if e.by(other.At) {
		return e
	}
	return other
}

func (k *cluster) terms() []string {
	terms := each(k.SecurityGroups, func(id string) string { return term("group", id) })
	return append(terms, term("region", k.Region), term("service-role", iamKey(k.ServiceRole)))
}

// end returns the cluster's ending if nothing more is asked of it. It is zero for one that goes on.
func (k *cluster) end() ending {
	end, idle := k.Planned, k.Ready
	for _, s := range k.Steps {
		if idle = latest(idle, s.End); s.Fails && s.endsCluster() {
			end = end.orSooner(ending{s.End, "STEP_FAILURE", "Shut down as step failed"})
		}
	}
	switch idle = latest(idle, k.Armed); {
	case !k.KeepAlive:
		return end.orSooner(ending{idle, "ALL_STEPS_COMPLETED", "Steps completed"})
	case k.IdleTimeout > 0:
		return end.orSooner(idleEnding(idle, k.IdleTimeout))
	}
	return end
}

// over reports whether the cluster had finished terminating by t.
func (k *cluster) over(t time.Time) bool { return k.end().by(t.Add(-k.Shutdown)) }

func (k *cluster) forgotten(now time.Time) bool { return k.over(now.Add(-remembered)) }

// cameUp reports whether the cluster had been ready by t.
func (k *cluster) cameUp(t time.Time) bool {
	return !k.Ready.After(t) && !k.end().by(k.Ready.Add(-time.Nanosecond)) && !k.diedAtLaunch()
}

func (k *cluster) diedAtLaunch() bool {
	return k.Planned.Code == "VALIDATION_ERROR" || k.Planned.Code == "BOOTSTRAP_FAILURE"
}

func (k *cluster) state(now time.Time) string {
	end := k.end()
	switch {
	case k.over(now) && (k.diedAtLaunch() || end.Code == "STEP_FAILURE"):
		return "TERMINATED_WITH_ERRORS"
	case k.over(now):
		return "TERMINATED"
	case end.by(now):
		return "TERMINATING"
	case now.Before(k.provisioned()):
		return "STARTING"
	case now.Before(k.Ready):
		return "BOOTSTRAPPING"
	case slices.ContainsFunc(k.Steps, func(s *step) bool { return now.Before(s.End) }):
		return "RUNNING"
	}
	return "WAITING"
}

// provisioned is when the machines are there, and bootstrap actions start.
func (k *cluster) provisioned() time.Time { return k.Created.Add(k.Ready.Sub(k.Created) * 2 / 3) }

func (k *cluster) status(now time.Time) object {
	end, reason, timeline := k.end(), object{}, object{"CreationDateTime": epoch(k.Created)}
	if k.cameUp(now) {
		timeline["ReadyDateTime"], reason["Message"] = epoch(k.Ready), "Cluster ready to run steps."
	}
	if end.by(now) {
		reason["Code"], reason["Message"] = end.Code, end.Message
	}
	if k.over(now) {
		timeline["EndDateTime"] = epoch(end.At.Add(k.Shutdown))
	}
	return object{"State": k.state(now), "StateChangeReason": reason, "Timeline": timeline}
}
