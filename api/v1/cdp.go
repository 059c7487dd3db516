package v1

// CDPConnection says which control plane a CDP resource is on, and how to reach it.
type CDPConnection struct {
	Profile           string `json:"profile" role:"identity" trusted:"true" doc:"Profile in ~/.cdp to use. Naming one here sets aside any keys in the environment."`
	CDPRegion         string `json:"cdp_region" aliases:"cdp_endpoint_region,endpoint_region" default:"default" role:"identity" pattern:"[a-z0-9][a-z0-9-]*" must:"be a control-plane region such as us-west-1, eu-1, ap-1 or usg-1" doc:"Region of the CDP control plane, not of the cloud. \"default\" leaves it to CDP_REGION or the profile, and then means us-west-1."`
	VerifyEndpointTLS bool   `json:"verify_endpoint_tls" aliases:"endpoint_tls,verify_tls,verify_api_tls" default:"true" role:"delete" trusted:"true" doc:"Whether to check the control plane's certificate. For a private authority, set CDP_CA_BUNDLE and leave this on."`
	AgentHeader       string `json:"agent_header" aliases:"http_agent" role:"delete" pattern:"[ -~]*" must:"be one line of ASCII" doc:"Text put at the start of the User-Agent header."`
	Strict            bool   `json:"strict" aliases:"strict_errors" doc:"Has no effect: every API error but \"not found\" is always fatal."`
}

// CDPWaiting says how to wait for a CDP resource.
type CDPWaiting struct {
	Wait    Opt[bool] `json:"wait" default:"true" role:"delete" doc:"Whether to wait for the last operation to finish. What must finish before it can start is always waited for."`
	Delay   int       `json:"delay" aliases:"polling_delay" default:"15" min:"0" role:"delete" doc:"Longest pause between two looks at the status, in seconds."`
	Timeout int       `json:"timeout" aliases:"polling_timeout" default:"3600" min:"0" role:"delete" doc:"How long to wait in all, in seconds."`
}

// CDPEnvironmentSpec is a Cloudera Data Platform environment. A default applies when the
// environment is created; afterwards only the parameters that are given are compared.
type CDPEnvironmentSpec struct {
	Name         string `json:"name" aliases:"environment" required:"true" role:"identity" doc:"Name of the environment. A new one takes 5 to 28 lower-case letters, digits and hyphens, and cannot start with a hyphen."`
	State        string `json:"state" choices:"present,started,stopped,absent" doc:"present and started start a stopped environment, and stopped stops it. Left out of a manifest, a stopped environment stays stopped. absent is for Ansible only; elsewhere use billet destroy."`
	DatahubStart bool   `json:"datahub_start" default:"true" doc:"Whether starting the environment starts its Data Hubs too."`

	Cloud       string            `json:"cloud" choices:"aws,azure,gcp" doc:"Cloud to create the environment in. It needs region, credential, log_location, log_identity, an SSH key and a network. Without it the environment must exist."`
	Region      string            `json:"region" doc:"Region of that cloud."`
	Credential  string            `json:"credential" doc:"Name of the CDP credential that gives access to the cloud account. Changes in place."`
	Description string            `json:"description" aliases:"desc" doc:"Free text about the environment."`
	Tags        map[string]string `json:"tags" aliases:"environment_tags" doc:"Tags for the environment's cloud resources. Tags not named here are kept. A change reaches only future Data Hubs."`

	LogLocation    string `json:"log_location" aliases:"storage_location_base" doc:"Where logs are stored: an s3a://, abfs:// or gs:// URL, to suit the cloud."`
	LogIdentity    string `json:"log_identity" aliases:"instance_profile" doc:"What writes the logs: an instance profile ARN on AWS, a managed identity on Azure, a service account on GCP."`
	BackupLocation string `json:"backup_location" aliases:"backup_storage_location_base" doc:"Where backups are stored: a URL like log_location."`

	PublicKeyID   string `json:"public_key_id" aliases:"public_key,ssh_key,ssh_key_id" doc:"Name of an SSH key pair that AWS already has. Excludes public_key_text. A change reaches only future Data Hubs."`
	PublicKeyText string `json:"public_key_text" aliases:"ssh_key_text" doc:"An SSH public key. Azure and GCP need it. A change reaches only future Data Hubs."`

	VPCID       string   `json:"vpc_id" aliases:"vpc,network" doc:"Existing network: a VPC id, a VNet or a GCP network name. Goes with subnet_ids."`
	SubnetIDs   []string `json:"subnet_ids" aliases:"subnets" doc:"Subnets of that network. A change reaches only future Data Hubs."`
	NetworkCIDR string   `json:"network_cidr" format:"cidr4" doc:"Address range of a network for CDP to create on AWS or Azure, in place of vpc_id and subnet_ids. Newer control planes may refuse it."`
	InboundCIDR string   `json:"inbound_cidr" aliases:"security_cidr" doc:"IPv4 or IPv6 range let in by security groups that CDP creates on AWS or Azure; separate several with commas. Excludes default_sg and knox_sg."`
	DefaultSG   string   `json:"default_sg" aliases:"default,default_security_group" doc:"Existing security group for hosts without Knox. Goes with knox_sg. A change reaches only future Data Hubs."`
	KnoxSG      string   `json:"knox_sg" aliases:"knox,knox_security_group" doc:"Existing security group for Knox gateway hosts. Goes with default_sg. A change reaches only future Data Hubs."`

	EndpointAccessScheme  string      `json:"endpoint_access_scheme" choices:"PRIVATE,PUBLIC" doc:"Whether the workload endpoint gateway can be reached from the Internet. CDP assumes PRIVATE. Changes in place."`
	EndpointAccessSubnets []string    `json:"endpoint_access_subnets" doc:"Subnets for the endpoint gateway. Changes in place."`
	Proxy                 Opt[string] `json:"proxy" aliases:"proxy_config,proxy_config_name" doc:"Name of a proxy configuration registered in CDP; \"\" removes the proxy. A change reaches only future Data Hubs."`
	Tunnel                Opt[bool]   `json:"tunnel" aliases:"enable_tunnel,ssh_tunnel" default:"false" doc:"Whether the control plane reaches the hosts through a tunnel (Cluster Connectivity Manager)."`
	WorkloadAnalytics     Opt[bool]   `json:"workload_analytics" default:"true" doc:"Whether Data Hubs send job and query diagnostics to Cloudera. Changes in place."`
	FreeIPA               FreeIPA     `json:"freeipa" doc:"The environment's identity servers."`

	Zones                  []string  `json:"zones" aliases:"availability_zones" doc:"Availability zones for instances, on Azure and GCP."`
	PublicIP               Opt[bool] `json:"public_ip" default:"false" doc:"Whether hosts get public addresses, on Azure and GCP."`
	Project                string    `json:"project" doc:"GCP project that holds the network, if it is shared from another."`
	ResourceGroup          string    `json:"resource_gp" aliases:"resource_group_name" doc:"Azure resource group that holds the VNet."`
	UseSingleResourceGroup Opt[bool] `json:"use_single_resource_group" default:"false" doc:"Whether everything CDP creates on Azure goes into resource_gp too."`
	S3GuardName            string    `json:"s3_guard_name" aliases:"s3_guard,s3_guard_table_name" doc:"Has no effect: CDP no longer uses S3Guard."`

	Cascade bool `json:"cascade" aliases:"cascading" role:"delete" doc:"On delete, also delete the Data Lake, Data Hubs and data services in the environment."`
	Force   bool `json:"force" role:"delete" doc:"On delete, go on past errors from the cloud, which may leave resources running there."`

	CDPWaiting
	CDPConnection
	Operated
}

// FreeIPA sizes an environment's identity service.
type FreeIPA struct {
	InstanceCountByGroup Opt[int]  `json:"instanceCountByGroup" default:"2" min:"1" doc:"Number of servers; 3 gives high availability. Changes in place to 2 or 3."`
	MultiAZ              Opt[bool] `json:"multiAz" default:"false" doc:"Whether the servers are spread over availability zones."`
}
