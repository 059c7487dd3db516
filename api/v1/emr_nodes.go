package v1

// EMRMasterGroup is the nodes that run the cluster.
type EMRMasterGroup struct {
	MasterType       string `json:"master_instance_group_instance_type" required:"true" doc:"EC2 instance type of the master nodes."`
	MasterCount      int32  `json:"master_instance_group_instance_count" default:"1" min:"1" max:"3" doc:"Number of master nodes: 1, or 3 for high availability."`
	MasterBidPrice   string `json:"master_instance_group_bid_price" doc:"Makes the master nodes Spot instances, at no more than this many US dollars an hour, or OnDemandPrice."`
	MasterEBSSize    int32  `json:"master_instance_group_ebs_size" required:"true" min:"1" doc:"Size of each data volume in GiB."`
	MasterEBSType    string `json:"master_instance_group_ebs_type" default:"gp2" choices:"gp2,gp3,io1,io2,st1,sc1,standard" doc:"Type of the data volumes."`
	MasterEBSIOPS    int32  `json:"master_instance_group_ebs_iops" min:"0" doc:"Provisioned IOPS of each data volume."`
	MasterEBSVolumes int32  `json:"master_instance_group_ebs_volumes_per_instance" default:"1" min:"0" doc:"Data volumes on each node. With 0, storage is left to EMR."`
}

// EMRCoreGroup is the nodes that compute and hold HDFS.
type EMRCoreGroup struct {
	CoreType        string                `json:"core_instance_group_instance_type" required:"true" doc:"EC2 instance type of the core nodes."`
	CoreCount       int32                 `json:"core_instance_group_instance_count" default:"1" min:"0" doc:"Number of core nodes. With an autoscaling policy it is only the number at launch."`
	CoreBidPrice    string                `json:"core_instance_group_bid_price" doc:"Makes the core nodes Spot instances, at no more than this many US dollars an hour, or OnDemandPrice."`
	CoreEBSSize     int32                 `json:"core_instance_group_ebs_size" required:"true" min:"1" doc:"Size of each data volume in GiB."`
	CoreEBSType     string                `json:"core_instance_group_ebs_type" default:"gp2" choices:"gp2,gp3,io1,io2,st1,sc1,standard" doc:"Type of the data volumes."`
	CoreEBSIOPS     int32                 `json:"core_instance_group_ebs_iops" min:"0" doc:"Provisioned IOPS of each data volume."`
	CoreEBSVolumes  int32                 `json:"core_instance_group_ebs_volumes_per_instance" default:"1" min:"0" doc:"Data volumes on each node. With 0, storage is left to EMR."`
	CoreAutoscaling *EMRAutoscalingPolicy `json:"core_instance_group_autoscaling_policy" text:"json" doc:"Rules that resize the core group, as JSON text or plain YAML."`
}

// EMRTaskGroup is the nodes that only compute.
type EMRTaskGroup struct {
	CreateTaskGroup  bool                  `json:"create_task_instance_group" doc:"Whether the cluster has a task group. Turning it off shrinks the group to nothing."`
	TaskType         string                `json:"task_instance_group_instance_type" doc:"EC2 instance type of the task nodes."`
	TaskCount        int32                 `json:"task_instance_group_instance_count" default:"1" min:"0" doc:"Number of task nodes. With an autoscaling policy it is only the number at launch."`
	TaskBidPrice     string                `json:"task_instance_group_bid_price" doc:"Makes the task nodes Spot instances, at no more than this many US dollars an hour, or OnDemandPrice."`
	TaskEBSSize      int32                 `json:"task_instance_group_ebs_size" default:"10" min:"1" doc:"Size of each data volume in GiB."`
	TaskEBSType      string                `json:"task_instance_group_ebs_type" default:"gp2" choices:"gp2,gp3,io1,io2,st1,sc1,standard" doc:"Type of the data volumes."`
	TaskEBSIOPS      int32                 `json:"task_instance_group_ebs_iops" min:"0" doc:"Provisioned IOPS of each data volume."`
	TaskEBSVolumes   int32                 `json:"task_instance_group_ebs_volumes_per_instance" default:"1" min:"0" doc:"Data volumes on each node. With 0, storage is left to EMR."`
	TaskEBSOptimized bool                  `json:"task_instance_group_ebs_optimized" doc:"Whether the task nodes are EBS-optimized."`
	TaskAutoscaling  *EMRAutoscalingPolicy `json:"task_instance_group_autoscaling_policy" text:"json" doc:"Rules that resize the task group, as JSON text or plain YAML."`
}
