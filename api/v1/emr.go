package v1

// EMRClusterSpec is an Amazon EMR cluster with its roles, security groups, S3 endpoint and DNS record.
// The names and defaults are those of KubeVela's aws-emr component.
type EMRClusterSpec struct {
	EMRLabel
	EMRPlace
	EMRSoftware
	EMRMasterGroup
	EMRCoreGroup
	EMRTaskGroup
	EMRRoles
	EMRSecurityGroups
	EMRKerberos

	Tags             map[string]string `json:"tags" doc:"Tags for everything that is made. They win over the tags generated from the labels. Keys that start with billet.dev/ are reserved."`
	Enabled          bool              `json:"enabled" default:"true" role:"delete" doc:"If false, nothing is created, changed or deleted."`
	AdditionalTagMap map[string]string `json:"additional_tag_map" doc:"Accepted for existing files; it has no effect."`
	DescriptorFormat JSON              `json:"descriptor_formats" doc:"Accepted for existing files; it has no effect."`

	Operated
}

// EMRLabel decides the id that every name and generated tag is built from.
type EMRLabel struct {
	Name              string      `json:"name" role:"identity" doc:"The name label; by default the resource's own name. The labels are joined into the id, which names the cluster and all its parts."`
	Namespace         string      `json:"namespace" role:"identity" doc:"A label for the organisation, such as acme."`
	Tenant            string      `json:"tenant" role:"identity" doc:"A label for the customer. It is part of the id only if label_order lists it."`
	Environment       string      `json:"environment" role:"identity" doc:"A label for the place, such as ue1."`
	Stage             string      `json:"stage" role:"identity" doc:"A label for the purpose, such as prod."`
	Attributes        []string    `json:"attributes" role:"identity" doc:"Further labels for the end of the id."`
	Delimiter         Opt[string] `json:"delimiter" default:"-" role:"identity" doc:"What joins the labels."`
	LabelOrder        []string    `json:"label_order" default:"[namespace, environment, stage, name, attributes]" choices:"namespace,tenant,environment,stage,name,attributes" role:"identity" doc:"Which labels make the id, in order."`
	RegexReplaceChars string      `json:"regex_replace_chars" default:"/[^-a-zA-Z0-9]/" role:"identity" doc:"What to remove from each label: a regular expression between slashes, or else plain text."`
	IDLengthLimit     int32       `json:"id_length_limit" min:"0" role:"identity" doc:"Longest id, at least 6; a longer one is cut and ends in a hash. 0 means no limit."`
	LabelValueCase    string      `json:"label_value_case" default:"lower" choices:"lower,title,upper,none" role:"identity" doc:"Letter case of the labels."`
	LabelKeyCase      string      `json:"label_key_case" default:"title" choices:"lower,title,upper" doc:"Letter case of the keys of generated tags."`
	LabelsAsTags      []string    `json:"labels_as_tags" default:"[default]" choices:"default,namespace,tenant,environment,stage,name,attributes" doc:"Which labels become tags; default means all."`
}

// EMRPlace is where the cluster runs.
type EMRPlace struct {
	Region              string `json:"region" required:"true" role:"identity" pattern:"[a-z]+(-[a-z]+)+-[0-9]+" must:"be a region such as us-east-1" doc:"The AWS region."`
	CustomRegion        string `json:"customRegion" role:"identity" doc:"KubeVela's way to choose the region. If given, it must equal region."`
	AccountID           string `json:"account_id" role:"delete" pattern:"[0-9]{12}" must:"be an account id of twelve digits" doc:"The AWS account. Credentials for any other are refused."`
	VPCID               string `json:"vpc_id" required:"true" pattern:"vpc-[0-9a-zA-Z]+" must:"be a VPC id such as vpc-0123456789abcdef0" doc:"The VPC of the subnet."`
	SubnetID            string `json:"subnet_id" required:"true" pattern:"subnet-[0-9a-zA-Z]+" must:"be a subnet id such as subnet-0123456789abcdef0" doc:"The subnet that the nodes run in."`
	SubnetType          string `json:"subnet_type" default:"private" choices:"private,public" doc:"A private subnet gets a service access group and an S3 endpoint."`
	RouteTableID        string `json:"route_table_id" pattern:"rtb-[0-9a-zA-Z]+" must:"be a route table id such as rtb-0123456789abcdef0" doc:"The subnet's route table, for the S3 endpoint. A private subnet needs it unless create_vpc_endpoint_s3 is false."`
	CreateVPCEndpointS3 bool   `json:"create_vpc_endpoint_s3" default:"true" doc:"Whether to give a private subnet's route table an S3 gateway endpoint. One that is already there is used."`
	ZoneID              string `json:"zone_id" role:"delete" pattern:"(/hostedzone/)?[0-9a-zA-Z]+" must:"be a hosted zone id such as Z0123456789ABCDEFGHIJ" doc:"A Route 53 zone in which to give the master node a CNAME."`
	MasterDNSName       string `json:"master_dns_name" role:"delete" pattern:"[-\\w]{1,63}(\\.[-\\w]{1,63})*\\.?" must:"be a host name such as etl" doc:"Name of the CNAME within the zone; by default emr-master- and the name label."`
}

// EMRSoftware is what the cluster runs, and for how long.
type EMRSoftware struct {
	ReleaseLabel          Opt[string]          `json:"release_label" default:"emr-5.25.0" pattern:"emr-([a-z]+-)?[0-9]+\\.[0-9]+[-.0-9a-z]*" must:"be a release such as emr-7.12.0" doc:"The EMR release. The default dates from 2019, so set it."`
	Applications          []string             `json:"applications" required:"true" doc:"Applications to install, such as Spark and Hive, in any order and letter case."`
	Configurations        []EMRConfiguration   `json:"configurations_json" text:"json" doc:"Settings of the applications, as JSON text or plain YAML. Changing them restarts services. Properties that look like passwords are treated as secrets."`
	BootstrapActions      []EMRBootstrapAction `json:"bootstrap_action" doc:"Scripts that each node runs, in order, before the applications start."`
	Steps                 []EMRStep            `json:"steps" doc:"Jobs to run once, at launch. A later edit is noted and not run."`
	StepConcurrencyLevel  int32                `json:"step_concurrency_level" min:"1" max:"256" doc:"How many steps may run at once; EMR's default is 1. More needs release 5.28.0."`
	KeepAlive             bool                 `json:"keep_job_flow_alive_when_no_steps" default:"true" doc:"If false, the cluster ends after its steps and is then Completed."`
	IdleTimeout           int32                `json:"auto_termination_idle_timeout" min:"60" max:"604800" doc:"Seconds of idleness after which the cluster ends and is then Completed. Needs release 5.30.0 or 6.1.0."`
	TerminationProtection Opt[bool]            `json:"termination_protection" doc:"Whether EMR refuses to terminate the cluster. By default it is on only with three masters."`
	VisibleToAllUsers     bool                 `json:"visible_to_all_users" default:"true" doc:"Sent at launch, but AWS no longer honours false."`
	LogURI                string               `json:"log_uri" pattern:"s3[na]?://.+" must:"be an S3 location such as s3://bucket/logs/" doc:"Where in S3 the logs go."`
	KeyName               string               `json:"key_name" doc:"The EC2 key pair for SSH as the user hadoop."`
	CustomAMIID           string               `json:"custom_ami_id" pattern:"ami-[0-9a-zA-Z]+" must:"be an image id such as ami-0123456789abcdef0" doc:"An Amazon Linux image to use in place of EMR's own."`
	EBSRootVolumeSize     int32                `json:"ebs_root_volume_size" min:"1" doc:"Size of each node's root volume in GiB. If not given, EMR chooses."`
	ScaleDownBehavior     string               `json:"scale_down_behavior" choices:"TERMINATE_AT_INSTANCE_HOUR,TERMINATE_AT_TASK_COMPLETION" doc:"When nodes go after a group shrinks. If not given, EMR chooses."`
	SecurityConfiguration string               `json:"security_configuration" doc:"Name of an existing EMR security configuration."`
	AdditionalInfo        JSON                 `json:"additional_info" doc:"Further launch options as JSON. EMR never returns them, so edits are not noticed."`
}

// EMRRoles are the three IAM roles, each made or given.
type EMRRoles struct {
	ServiceRoleEnabled      bool   `json:"service_role_enabled" default:"true" doc:"Whether to make the role that EMR itself uses."`
	ExistingServiceRole     string `json:"existing_service_role_arn" doc:"The service role to use when service_role_enabled is false."`
	ServiceRoleBoundary     string `json:"emr_role_permissions_boundary" pattern:"arn:.+" must:"be the ARN of a policy" doc:"Permissions boundary of the service role."`
	EC2RoleEnabled          bool   `json:"ec2_role_enabled" default:"true" doc:"Whether to make the role and instance profile that the nodes use."`
	ExistingInstanceProfile string `json:"existing_ec2_instance_profile_arn" doc:"The instance profile to use when ec2_role_enabled is false."`
	EC2RoleBoundary         string `json:"ec2_role_permissions_boundary" pattern:"arn:.+" must:"be the ARN of a policy" doc:"Permissions boundary of the nodes' role."`
	EnableSSMAccess         bool   `json:"enable_ssm_access" doc:"Whether the nodes' role allows Systems Manager sessions."`
	AutoscalingRoleEnabled  bool   `json:"ec2_autoscaling_role_enabled" default:"true" doc:"Whether to make the role that autoscaling uses."`
	ExistingAutoscalingRole string `json:"existing_ec2_autoscaling_role_arn" doc:"The autoscaling role to use, if any, when ec2_autoscaling_role_enabled is false."`
	AutoscalingRoleBoundary string `json:"ec2_autoscaling_role_permissions_boundary" pattern:"arn:.+" must:"be the ARN of a policy" doc:"Permissions boundary of the autoscaling role."`
}

// EMRSecurityGroups are the five security groups, each made or given.
type EMRSecurityGroups struct {
	UseExistingManagedMaster    bool   `json:"use_existing_managed_master_security_group" doc:"Use managed_master_security_group in place of making one."`
	ManagedMaster               string `json:"managed_master_security_group" doc:"Id or name of the master's group, to which EMR adds its own rules."`
	UseExistingManagedSlave     bool   `json:"use_existing_managed_slave_security_group" doc:"Use managed_slave_security_group in place of making one."`
	ManagedSlave                string `json:"managed_slave_security_group" doc:"Id or name of the core and task nodes' group, to which EMR adds its own rules."`
	UseExistingServiceAccess    bool   `json:"use_existing_service_access_security_group" doc:"Use service_access_security_group in place of making one. It must admit tcp 9443 from the managed master group."`
	ServiceAccess               string `json:"service_access_security_group" doc:"Id or name of the group through which EMR reaches a private subnet."`
	UseExistingAdditionalMaster bool   `json:"use_existing_additional_master_security_group" doc:"Use additional_master_security_group in place of making one."`
	AdditionalMaster            string `json:"additional_master_security_group" doc:"Ids or names, separated by commas, of further groups for the master."`
	UseExistingAdditionalSlave  bool   `json:"use_existing_additional_slave_security_group" doc:"Use additional_slave_security_group in place of making one."`
	AdditionalSlave             string `json:"additional_slave_security_group" doc:"Ids or names, separated by commas, of further groups for the core and task nodes."`

	MasterAllowedCIDRs  []string `json:"master_allowed_cidr_blocks" format:"cidr4" doc:"IPv4 ranges that may reach every TCP port of the master."`
	MasterAllowedGroups []string `json:"master_allowed_security_groups" doc:"Ids or names of groups that may reach every TCP port of the master."`
	SlaveAllowedCIDRs   []string `json:"slave_allowed_cidr_blocks" format:"cidr4" doc:"IPv4 ranges that may reach every TCP port of the core and task nodes."`
	SlaveAllowedGroups  []string `json:"slave_allowed_security_groups" doc:"Ids or names of groups that may reach every TCP port of the core and task nodes."`
}

// EMRKerberos is the cluster's Kerberos realm.
type EMRKerberos struct {
	KerberosEnabled      bool   `json:"kerberos_enabled" doc:"Whether the cluster uses Kerberos. It needs a security_configuration that turns Kerberos on."`
	KerberosRealm        string `json:"kerberos_realm" default:"EC2.INTERNAL" doc:"The realm of the nodes."`
	KDCAdminPassword     Secret `json:"kerberos_kdc_admin_password" doc:"Password of kadmin on the cluster's own KDC."`
	CrossRealmPassword   Secret `json:"kerberos_cross_realm_trust_principal_password" doc:"Password that both realms of a cross-realm trust share."`
	ADDomainJoinUser     string `json:"kerberos_ad_domain_join_user" doc:"An Active Directory user who may join machines to the domain."`
	ADDomainJoinPassword Secret `json:"kerberos_ad_domain_join_password" doc:"That user's password."`
}
