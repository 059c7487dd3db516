package v1

// MLWorkspaceSpec is a Cloudera Machine Learning workspace. A default applies when the
// workspace is created; afterwards only the parameters that are given are compared.
type MLWorkspaceSpec struct {
	Name        string `json:"name" aliases:"workspace,crn,workspace_crn" required:"true" role:"identity" doc:"Name of the workspace, or the CRN of one that exists."`
	Environment string `json:"environment" aliases:"env" role:"identity" doc:"Name of the CDP environment that it is in. Required, unless name is a CRN."`
	State       string `json:"state" choices:"present,absent" doc:"absent is for Ansible only; elsewhere use billet destroy."`

	TLS        Opt[bool]   `json:"tls" aliases:"enable_tls" default:"true" doc:"Whether the workspace serves HTTPS. It has no bearing on how billet reaches CDP."`
	Monitoring Opt[bool]   `json:"monitoring" aliases:"enable_monitoring" default:"false" doc:"Whether to monitor the workspace's resource use."`
	Governance Opt[bool]   `json:"governance" aliases:"enable_governance" default:"false" doc:"Whether to record lineage in Atlas."`
	Metrics    Opt[bool]   `json:"metrics" aliases:"enable_metrics" default:"false" doc:"Whether to keep model metrics."`
	Database   *MLDatabase `json:"database" aliases:"existing_database,database_config" doc:"An existing PostgreSQL database for model metrics."`
	NFS        string      `json:"nfs" aliases:"existing_nfs" doc:"An existing NFS export for project files, as HOST:/PATH. For Azure and private cloud."`
	NFSVersion string      `json:"nfs_version" doc:"NFS protocol version of that export."`

	PublicLoadBalancer       Opt[bool] `json:"public_loadbalancer" aliases:"enable_public_loadbalancer" default:"false" doc:"Whether the load balancer has a public address."`
	IPAddresses              []string  `json:"ip_addresses" aliases:"loadbalancer_access_ips,loadbalancer_ip_ranges" format:"cidr" doc:"Ranges that may reach the load balancer; an empty list lifts the restriction. Changes in place."`
	LoadBalancerSubnets      []string  `json:"loadbalancer_subnets" doc:"Subnets for the load balancer."`
	GlobalAccessLoadBalancer Opt[bool] `json:"global_access_loadbalancer" aliases:"enable_global_access_loadbalancer" doc:"Whether other regions can reach the load balancer."`
	Subdomain                string    `json:"subdomain" aliases:"static_subdomain" doc:"A fixed subdomain for the workspace's address."`

	PrivateCluster            Opt[bool]       `json:"private_cluster" aliases:"enable_private_cluster" default:"false" doc:"Whether the Kubernetes API has only a private address."`
	K8sIPRanges               []string        `json:"k8s_ip_ranges" format:"cidr" doc:"Ranges that may reach the Kubernetes API; an empty list lifts the restriction. Changes in place."`
	K8sRequest                *MLCluster      `json:"k8s_request" aliases:"provision_k8s" doc:"The Kubernetes cluster to run on. Cloudera's API reference asks for it in public cloud."`
	OutboundType              string          `json:"outbound_type" choices:"UNKNOWN,OUTBOUND_TYPE_UDR" doc:"How traffic leaves the cluster on Azure."`
	Yunikorn                  Opt[bool]       `json:"yunikorn" aliases:"enable_yunikorn_scheduling" doc:"Whether YuniKorn schedules the workloads."`
	EnhancedVolumePerformance Opt[bool]       `json:"enhanced_volume_performance" aliases:"enable_enhanced_volume_performance" doc:"Whether workers' root volumes get the most throughput and IOPS."`
	ResourcePool              *MLResourcePool `json:"resource_pool" doc:"Quota for the workspace."`

	Force   bool      `json:"force" aliases:"force_delete" role:"delete" doc:"On delete, go on past errors, which may leave resources running in the cloud."`
	Storage Opt[bool] `json:"storage" aliases:"remove_storage" default:"true" operatorDefault:"false" role:"delete" doc:"On delete, whether the file system with the workspace's projects goes too. The operator keeps it unless this is given as true."`

	CDPWaiting
	CDPConnection
	Operated
}

// MLDatabase is a PostgreSQL database that already exists.
type MLDatabase struct {
	Host     string `json:"existingDatabaseHost" aliases:"existing_database_host" doc:"Host name of the server."`
	Port     string `json:"existingDatabasePort" aliases:"existing_database_port" pattern:"[0-9]{1,5}" must:"be a port number" doc:"Its port."`
	Name     string `json:"existingDatabaseName" aliases:"existing_database_name" doc:"Name of the database."`
	User     string `json:"existingDatabaseUser" aliases:"existing_database_user" doc:"User to log in as."`
	Password Secret `json:"existingDatabasePassword" aliases:"existing_database_password" doc:"That user's password."`
}

// MLCluster is the Kubernetes cluster under a workspace.
type MLCluster struct {
	EnvironmentName string            `json:"environmentName" aliases:"environment_name" required:"true" doc:"The workspace's environment, once more."`
	InstanceGroups  []MLInstanceGroup `json:"instanceGroups" aliases:"instance_groups" required:"true" doc:"Groups of worker nodes. A new named group is added in place; one left out is never deleted."`
	Network         *MLNetwork        `json:"network" doc:"The pod network. For AWS."`
	Tags            map[string]string `json:"tags" doc:"Tags for the cluster's cloud resources."`
	Wait            Opt[bool]         `json:"wait" doc:"Belongs beside k8s_request. It is taken here, with a warning, because a published example has it here."`
}

// MLInstanceGroup is a set of like worker nodes.
type MLInstanceGroup struct {
	Name          string         `json:"name" doc:"Name of the group, unique in the workspace."`
	InstanceType  string         `json:"instanceType" required:"true" doc:"The cloud's machine type, such as m5.2xlarge."`
	InstanceTier  string         `json:"instanceTier" doc:"How the nodes are bought, such as ON_DEMAND."`
	InstanceCount int            `json:"instanceCount" default:"0" min:"0" doc:"Number of nodes to begin with."`
	Autoscaling   *MLAutoscaling `json:"autoscaling" doc:"Bounds on the number of nodes."`
	RootVolume    *MLRootVolume  `json:"rootVolume" doc:"Each node's system disk."`
	IngressRules  []string       `json:"ingressRules" doc:"Network rules for traffic into the nodes."`
}

// MLAutoscaling bounds the size of an instance group.
type MLAutoscaling struct {
	Enabled      bool `json:"enabled" default:"true" doc:"Whether the group grows and shrinks with its load."`
	MinInstances int  `json:"minInstances" aliases:"minInstance" required:"true" min:"0" doc:"Fewest nodes. Changes in place."`
	MaxInstances int  `json:"maxInstances" aliases:"maxInstance" required:"true" min:"0" doc:"Most nodes. Changes in place; going below the number that run now is disruptive."`
}

// MLRootVolume is a node's system disk.
type MLRootVolume struct {
	Size int `json:"size" required:"true" min:"1" doc:"Size in GB."`
}

// MLNetwork is a cluster's overlay network.
type MLNetwork struct {
	Plugin   string      `json:"plugin" doc:"The CNI plugin, such as calico."`
	Topology *MLTopology `json:"topology" doc:"Where the overlay runs."`
}

// MLTopology places an overlay network.
type MLTopology struct {
	Subnets []string `json:"subnets" doc:"Subnets for the nodes."`
}

// MLResourcePool is a workspace's quota.
type MLResourcePool struct {
	CPU    string `json:"cpu" aliases:"cpu_quota" required:"true" doc:"CPU quota."`
	Memory string `json:"memory" aliases:"memory_quota" required:"true" doc:"Memory quota."`
	GPU    string `json:"gpu" aliases:"gpu_quota" doc:"GPU quota."`
}
