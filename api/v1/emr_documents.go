package v1

// EMRConfiguration is one entry of configurations_json, in the EMR API's own shape.
type EMRConfiguration struct {
	Classification string             `json:"Classification" required:"true" doc:"The file or section, such as spark-defaults."`
	Properties     map[string]string  `json:"Properties,omitempty" doc:"Its settings."`
	Configurations []EMRConfiguration `json:"Configurations,omitempty" doc:"Sections within it, such as export."`
}

// EMRBootstrapAction is a script that each node runs first.
type EMRBootstrapAction struct {
	Name string   `json:"name" required:"true" doc:"A name for the action."`
	Path string   `json:"path" required:"true" doc:"The script, in S3 or on the node."`
	Args []string `json:"args" doc:"Its arguments."`
}

// EMRStep is a job that runs once, at launch.
type EMRStep struct {
	Name            string     `json:"name" required:"true" doc:"A name for the step."`
	ActionOnFailure string     `json:"action_on_failure" required:"true" choices:"CONTINUE,CANCEL_AND_WAIT,TERMINATE_CLUSTER,TERMINATE_JOB_FLOW" doc:"What the cluster does if the step fails."`
	HadoopJarStep   EMRJarStep `json:"hadoop_jar_step" required:"true" doc:"The program to run."`
}

// EMRJarStep is the program of a step.
type EMRJarStep struct {
	Jar        string            `json:"jar" required:"true" doc:"The JAR file, such as command-runner.jar."`
	MainClass  string            `json:"main_class" doc:"Its main class, if its manifest names none."`
	Args       []string          `json:"args" doc:"Arguments of the main function."`
	Properties map[string]string `json:"properties" doc:"Java properties."`
}

// EMRAutoscalingPolicy resizes an instance group. It has the EMR API's own shape.
type EMRAutoscalingPolicy struct {
	Constraints EMRScalingConstraints `json:"Constraints" required:"true" doc:"The limits of the group's size."`
	Rules       []EMRScalingRule      `json:"Rules" required:"true" doc:"When to grow and shrink."`
}

// EMRScalingConstraints bound an instance group.
type EMRScalingConstraints struct {
	MinCapacity int32 `json:"MinCapacity" required:"true" min:"0" doc:"Fewest nodes."`
	MaxCapacity int32 `json:"MaxCapacity" required:"true" min:"0" doc:"Most nodes."`
}

// EMRScalingRule is one alarm and what to do about it.
type EMRScalingRule struct {
	Name        string            `json:"Name" required:"true" doc:"A name that is unique in the policy."`
	Description string            `json:"Description,omitempty" doc:"Free text."`
	Action      EMRScalingAction  `json:"Action" required:"true" doc:"What to do."`
	Trigger     EMRScalingTrigger `json:"Trigger" required:"true" doc:"When to do it."`
}

// EMRScalingAction resizes a group.
type EMRScalingAction struct {
	Market                           string               `json:"Market,omitempty" choices:"ON_DEMAND,SPOT" doc:"Instance groups ignore this, and keep their own market."`
	SimpleScalingPolicyConfiguration EMRScalingAdjustment `json:"SimpleScalingPolicyConfiguration" required:"true" doc:"By how much."`
}

// EMRScalingAdjustment is the size of one resize.
type EMRScalingAdjustment struct {
	AdjustmentType    string `json:"AdjustmentType" default:"CHANGE_IN_CAPACITY" choices:"CHANGE_IN_CAPACITY,PERCENT_CHANGE_IN_CAPACITY,EXACT_CAPACITY" doc:"What ScalingAdjustment counts."`
	ScalingAdjustment int32  `json:"ScalingAdjustment" required:"true" doc:"The amount; negative to shrink."`
	CoolDown          int32  `json:"CoolDown" min:"0" doc:"Seconds before any further resize."`
}

// EMRScalingTrigger starts a resize.
type EMRScalingTrigger struct {
	CloudWatchAlarmDefinition EMRAlarm `json:"CloudWatchAlarmDefinition" required:"true" doc:"The alarm."`
}

// EMRAlarm is a CloudWatch alarm.
type EMRAlarm struct {
	MetricName         string         `json:"MetricName" required:"true" doc:"The metric to watch."`
	Namespace          string         `json:"Namespace" default:"AWS/ElasticMapReduce" doc:"Its namespace."`
	Dimensions         []EMRDimension `json:"Dimensions,omitempty" doc:"Its dimensions; by default this cluster."`
	Statistic          string         `json:"Statistic" default:"AVERAGE" choices:"SAMPLE_COUNT,AVERAGE,SUM,MINIMUM,MAXIMUM" doc:"How samples are combined."`
	Unit               string         `json:"Unit,omitempty" pattern:"[A-Z_]+" must:"be a unit in capitals, such as PERCENT" doc:"Unit of the metric."`
	ComparisonOperator string         `json:"ComparisonOperator" required:"true" choices:"GREATER_THAN_OR_EQUAL,GREATER_THAN,LESS_THAN,LESS_THAN_OR_EQUAL" doc:"How the statistic is compared with Threshold."`
	Threshold          float64        `json:"Threshold" required:"true" doc:"The value to compare with."`
	Period             int32          `json:"Period" required:"true" min:"1" doc:"Seconds that one sample covers; 300 for EMR's metrics."`
	EvaluationPeriods  int32          `json:"EvaluationPeriods" default:"1" min:"1" doc:"Periods in a row for which the comparison must hold."`
}

// EMRDimension narrows a metric.
type EMRDimension struct {
	Key   string `json:"Key" required:"true" doc:"Name of the dimension."`
	Value string `json:"Value" required:"true" doc:"Its value; EMR replaces ${emr.clusterId}."`
}
