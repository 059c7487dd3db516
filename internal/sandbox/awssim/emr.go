package awssim

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"golang.org/x/time/rate"
)

const emrPage = 50

type keyValue struct{ Key, Value string }

func toMap(pairs []keyValue) map[string]string {
	values := make(map[string]string, len(pairs))
	for _, pair := range pairs {
		values[pair.Key] = pair.Value
	}
	return values
}

// emrInput is the parameters of every call but RunJobFlow and ListClusters.
type emrInput struct {
	ClusterID, JobFlowID, ResourceID, InstanceGroupID, Marker string
	JobFlowIDs, TagKeys                                       []string
	Tags                                                      []keyValue
	Steps                                                     []stepConfig
	InstanceGroups                                            []groupConfig
	AutoScalingPolicy                                         object
	AutoTerminationPolicy                                     struct{ IdleTimeout int }
	StepConcurrencyLevel                                      int
	TerminationProtected, KeepJobFlowAliveWhenNoSteps         bool
}

type clusterOperation func(*call, *cluster, *emrInput) (object, *Error)

func emrOperations() operations {
	return operations{
		"RunJobFlow": withInput(runJobFlow), "TerminateJobFlows": readCluster(terminate), "ListClusters": withInput(listClusters),
		"DescribeCluster": readCluster(describeCluster), "ListBootstrapActions": readCluster(listBootstrapActions),
		"ListSteps": readCluster(listSteps), "AddJobFlowSteps": changeCluster(addJobFlowSteps),
		"ListInstanceGroups": readCluster(listInstanceGroups), "AddInstanceGroups": changeCluster(addInstanceGroups),
		"ModifyInstanceGroups": changeCluster(modifyInstanceGroups),
		"PutAutoScalingPolicy": changeCluster(putScalingPolicy), "RemoveAutoScalingPolicy": changeCluster(putScalingPolicy),
		"GetAutoTerminationPolicy": readCluster(getIdleTimeout),
		"PutAutoTerminationPolicy": changeCluster(putIdleTimeout), "RemoveAutoTerminationPolicy": changeCluster(putIdleTimeout),
		"ModifyCluster": changeCluster(modifyCluster), "AddTags": changeCluster(changeClusterTags), "RemoveTags": changeCluster(changeClusterTags),
		"SetTerminationProtection": changeCluster(setProtection), "SetKeepJobFlowAliveWhenNoSteps": changeCluster(setKeepAlive),
	}
}

// quota returns the default refill per second, and burst, of an EMR call.
func quota(operation string) (rate.Limit, int) {
	switch operation {
	case "":
		return 5, 25
	case "ListClusters":
		return 0.5, 20
	case "RunJobFlow", "TerminateJobFlows", "ListSteps", "AddJobFlowSteps", "ModifyCluster":
		return 0.5, 10
	case "ModifyInstanceGroups", "AddTags", "RemoveTags", "PutAutoScalingPolicy", "RemoveAutoScalingPolicy":
		return 0.5, 5
	case "AddInstanceGroups", "SetTerminationProtection", "SetKeepJobFlowAliveWhenNoSteps":
		return 0.2, 5
	}
	return 1, 10
}

// throttled takes a token from the call's own bucket and from the one that all calls share, or from neither.
func (c *call) throttled() bool {
	if !c.RateLimits || c.service != "elasticmapreduce" {
		return false
	}
	buckets := each([]string{c.operation, ""}, func(operation string) *rate.Limiter {
		if c.limiters[c.region+operation] == nil {
			c.limiters[c.region+operation] = rate.NewLimiter(quota(operation))
		}
		return c.limiters[c.region+operation]
	})
	return buckets[1].TokensAt(c.now) < 1 || !buckets[0].AllowN(c.now, 1) || !buckets[1].AllowN(c.now, 1)
}

func invalid(format string, args ...any) *Error { return fail("ValidationException", format, args...) }

// readCluster runs an operation on each cluster that the request names.
func readCluster(operation clusterOperation) func(*call) (object, *Error) {
	return withInput(func(c *call, in *emrInput) (result object, failure *Error) {
		if len(in.JobFlowIDs) == 0 {
			in.JobFlowIDs = []string{in.ClusterID + in.JobFlowID + in.ResourceID}
		}
		for _, id := range in.JobFlowIDs {
			k := c.clusters.Get(id)
			if k == nil || k.Region != c.region || k.forgotten(c.now) {
				return nil, fail("InvalidRequestException", "Cluster id '%s' is not valid.", id)
			}
			if result, failure = operation(c, k, in); failure != nil {
				break
			}
		}
		return result, failure
	})
}

func changeCluster(operation clusterOperation) func(*call) (object, *Error) {
	return readCluster(func(c *call, k *cluster, in *emrInput) (object, *Error) {
		if k.end().by(c.now) {
			return nil, invalid("A job flow that is shutting down, terminated, or finished may not be modified.")
		}
		defer c.clusters.Put(k.ID, k)
		return operation(c, k, in)
	})
}

func (c *call) summarize(k *cluster) object {
	return object{"Id": k.ID, "Name": k.Name, "Status": k.status(c.now), "ClusterArn": c.arn("elasticmapreduce", k.Region, "cluster/"+k.ID)}
}

type listClustersInput struct {
	ClusterStates               []string
	CreatedAfter, CreatedBefore float64
	Marker                      string
}

func listClusters(c *call, in *listClustersInput) (object, *Error) {
	var listed []*cluster
	for _, k := range slices.Backward(c.clusters.Find(term("region", c.region))) {
		switch created := epoch(k.Created); {
		case in.Marker != "" && k.ID >= in.Marker:
		case created < in.CreatedAfter, in.CreatedBefore > 0 && created > in.CreatedBefore:
		case c.now.Sub(k.Created) < c.Delays.Listing, k.forgotten(c.now):
		case len(in.ClusterStates) > 0 && !slices.Contains(in.ClusterStates, k.state(c.now)):
		case len(listed) == emrPage:
			return object{"Clusters": each(listed, c.summarize), "Marker": listed[emrPage-1].ID}, nil
		default:
			listed = append(listed, k)
		}
	}
	return object{"Clusters": each(listed, c.summarize)}, nil
}

func describeCluster(c *call, k *cluster, _ *emrInput) (object, *Error) {
	described := c.summarize(k)
	maps.Copy(described, k.Fixed)
	maps.Copy(described, object{
		"Tags": k.Tags.describe("Key", "Value"), "TerminationProtected": k.Protected,
		"AutoTerminate": !k.KeepAlive, "StepConcurrencyLevel": k.Concurrency,
	})
	if !c.now.Before(k.provisioned()) && k.Planned.Code != "VALIDATION_ERROR" {
		described["MasterPublicDnsName"] = k.masterName()
	}
	return object{"Cluster": described}, nil
}

func (k *cluster) masterName() string {
	serial, _ := strconv.ParseUint(k.ID[len(k.ID)-6:], 16, 32)
	host := fmt.Sprintf("%d-%d-%d", serial>>16, serial>>8&0xff, serial&0xff)
	if k.Private {
		return "ip-10-" + host + "." + k.Region + ".sandbox.invalid"
	}
	return "ec2-10-" + host + "." + k.Region + ".sandbox.invalid"
}

func listBootstrapActions(_ *call, k *cluster, _ *emrInput) (object, *Error) {
	return object{"BootstrapActions": k.BootstrapActions}, nil
}

func terminate(c *call, k *cluster, _ *emrInput) (object, *Error) {
	switch {
	case k.end().by(c.now):
	case k.Protected:
		return nil, invalid("Could not shut down one or more job flows since they are termination protected.")
	default:
		k.Planned = ending{c.now, "USER_REQUEST", "Terminated by user request"}
		c.clusters.Put(k.ID, k)
	}
	return nil, nil
}

func setProtection(_ *call, k *cluster, in *emrInput) (object, *Error) {
	k.Protected = in.TerminationProtected
	return nil, nil
}

func setKeepAlive(c *call, k *cluster, in *emrInput) (object, *Error) {
	k.KeepAlive, k.Armed = in.KeepJobFlowAliveWhenNoSteps, c.now
	return nil, nil
}

func changeClusterTags(_ *call, k *cluster, in *emrInput) (object, *Error) {
	k.Tags.remove(in.TagKeys)
	return nil, k.Tags.addPlain(toMap(in.Tags), "InvalidRequestException")
}

func modifyCluster(_ *call, k *cluster, in *emrInput) (object, *Error) {
	switch level := in.StepConcurrencyLevel; {
	case level < 1 || level > 256:
		return nil, invalid("StepConcurrencyLevel must be from 1 to 256.")
	case level > 1 && k.Release.before(5, 28):
		return nil, invalid("Step concurrency is not supported before release emr-5.28.0.")
	}
	k.Concurrency = in.StepConcurrencyLevel
	return object{"StepConcurrencyLevel": k.Concurrency}, nil
}

func getIdleTimeout(_ *call, k *cluster, _ *emrInput) (object, *Error) {
	switch {
	case k.Release.before(5, 30):
		return nil, invalid("Auto-termination is not available for this account when using this release of EMR.")
	case k.IdleTimeout == 0:
		return nil, nil
	}
	return object{"AutoTerminationPolicy": object{"IdleTimeout": k.IdleTimeout}}, nil
}

func putIdleTimeout(c *call, k *cluster, in *emrInput) (object, *Error) {
	seconds := in.AutoTerminationPolicy.IdleTimeout
	if _, failure := getIdleTimeout(c, k, in); failure != nil {
		return nil, failure
	}
	if seconds != 0 && (seconds < 60 || seconds > 604800) {
		return nil, invalid("IdleTimeout must be from 60 to 604800 seconds.")
	}
	k.IdleTimeout, k.Armed = seconds, c.now
	return nil, nil
}

func idleEnding(since time.Time, seconds int) ending {
	message := fmt.Sprintf("Terminated according to the attached auto-termination policy after %d idle seconds", seconds)
	return ending{since.Add(time.Duration(seconds) * time.Second), "USER_REQUEST", message}
}
