package controlplane

import "strings"

// Class is what a status means. Both services may add statuses at any time, so most are classed by their form.
type Class int

// The classes.
const (
	// Unknown is taken to be on its way to something else.
	Unknown Class = iota
	Gone
	Running
	// Attention is at rest and usable, but waits for a person to do something.
	Attention
	Stopped
	Creating
	Starting
	Stopping
	Updating
	Deleting
	// Broken resources failed to be created or deleted, and can only be deleted.
	Broken
	// Stuck resources failed to start or stop.
	Stuck
	// Failed is any other failure.
	Failed
)

// Busy reports whether an operation is known to be under way.
func (c Class) Busy() bool { return c >= Creating && c <= Deleting }

// Failure reports whether the last operation failed.
func (c Class) Failure() bool { return c >= Broken }

// Up reports whether the resource is at rest and usable.
func (c Class) Up() bool { return c == Running || c == Attention }

// AtRest reports whether the resource is up or stopped.
func (c Class) AtRest() bool { return c.Up() || c == Stopped }

// EnvironmentClass classes an environment's status.
func EnvironmentClass(status string) Class {
	switch status {
	case "AVAILABLE":
		return Running
	case "ENV_STOPPED":
		return Stopped
	case "ARCHIVED":
		return Gone
	case "CREATE_FAILED", "DELETE_FAILED", "FREEIPA_DELETED_ON_PROVIDER_SIDE":
		return Broken
	case "FREEIPA_UNHEALTHY", "FREEIPA_UNREACHABLE":
		return Failed
	case "FREEIPA_STALE", "TRUST_BROKEN", "TRUST_SETUP_REQUIRED", "TRUST_SETUP_FINISH_REQUIRED",
		"FREEIPA_PREPARE_CROSS_REALM_TRUST_PENDING", "FREEIPA_FINISH_CROSS_REALM_TRUST_SUCCESSFUL":
		return Attention
	}
	has := func(parts ...string) bool { return containsAny("_"+status, parts...) }
	starting, stopping := strings.HasPrefix(status, "START_"), strings.HasPrefix(status, "STOP_")
	switch failed := has("FAILED", "ERROR"); {
	case failed && (starting || stopping):
		return Stuck
	case failed:
		return Failed
	case starting:
		return Starting
	case stopping:
		return Stopping
	case has("_DELETE", "_CLEANUP", "_UNSCHEDULING"):
		return Deleting
	case has("_CREAT", "_INITIALIZ", "_SCHEDULING", "_ENVIRONMENT_VALIDATION"):
		return Creating
	case has("_IN_PROGRESS", "_STARTED", "_INITIATED", "_ROLLING_BACK"):
		return Updating
	}
	return Unknown
}

// WorkspaceClass classes a workspace's status, which has the form ACTIVITY:STAGE.
func WorkspaceClass(status string) Class {
	activity, stage, _ := strings.Cut(status, ":")
	var during, after, failed Class
	switch activity {
	case "provision", "validation":
		during, after, failed = Creating, Creating, Broken
	case "installation":
		during, after, failed = Creating, Running, Broken
	case "deprovision":
		during, after, failed = Deleting, Deleting, Broken
	case "suspend":
		during, after, failed = Stopping, Stopped, Failed
	case "resume":
		during, after, failed = Starting, Running, Failed
	case "modify", "upgrade", "backup", "restore":
		during, after, failed = Updating, Running, Failed
	default:
		during, after, failed = Updating, Unknown, Failed
	}
	switch stage {
	case "started":
		return during
	case "finished":
		return after
	case "failed":
		return failed
	}
	return Unknown
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
