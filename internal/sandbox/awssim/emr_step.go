package awssim

import (
	"slices"
	"time"
)

type stepConfig struct {
	Name, ActionOnFailure string
	HadoopJarStep         struct {
		Jar, MainClass string
		Args           []string
		Properties     []keyValue
	}
}

type step struct {
	ID, Name, ActionOnFailure string
	Config                    object
	Created, Start, End       time.Time
	Fails                     bool
}

func (s *step) endsCluster() bool {
	return s.ActionOnFailure == "TERMINATE_CLUSTER" || s.ActionOnFailure == "TERMINATE_JOB_FLOW"
}

// addJobFlowSteps queues steps, to run one after another once the cluster is ready.
func addJobFlowSteps(c *call, k *cluster, in *emrInput) (object, *Error) {
	ids, start := []string{}, latest(k.Ready, c.now)
	if len(k.Steps) > 0 {
		start = latest(start, k.Steps[len(k.Steps)-1].End)
	}
	for _, given := range in.Steps {
		jar := given.HadoopJarStep
		s := &step{
			ID: c.upperID("s-"), Name: given.Name, ActionOnFailure: given.ActionOnFailure, Created: c.now, Start: start, End: start.Add(c.Delays.Step),
			Config: object{"Jar": jar.Jar, "MainClass": optional(jar.MainClass), "Args": c.keptArgs(jar.Args), "Properties": c.keptProperties(toMap(jar.Properties))},
			Fails:  len(jar.Args) > 0 && jar.Args[0] == "false",
		}
		k.Steps, ids, start = append(k.Steps, s), append(ids, s.ID), s.End
	}
	return object{"StepIds": ids}, nil
}

func (s *step) state(k *cluster, now time.Time) string {
	switch end := k.end(); {
	case end.by(now) && (k.diedAtLaunch() || end.At.Before(s.End)):
		return "CANCELLED"
	case now.Before(s.Start):
		return "PENDING"
	case now.Before(s.End):
		return "RUNNING"
	case s.Fails:
		return "FAILED"
	}
	return "COMPLETED"
}

// listSteps puts the newest first.
func listSteps(c *call, k *cluster, in *emrInput) (object, *Error) {
	var listed []object
	for _, s := range slices.Backward(k.Steps) {
		switch {
		case in.Marker != "" && s.ID >= in.Marker:
		case len(listed) == emrPage:
			return object{"Steps": listed, "Marker": listed[emrPage-1]["Id"]}, nil
		default:
			listed = append(listed, object{
				"Id": s.ID, "Name": s.Name, "ActionOnFailure": s.ActionOnFailure, "Config": s.Config,
				"Status": object{"State": s.state(k, c.now), "Timeline": object{"CreationDateTime": epoch(s.Created)}},
			})
		}
	}
	return object{"Steps": listed}, nil
}
