package controlplane

import "context"

// Environment holds the parts of an environment's description that a spec can set.
// A pointer is nil if the service left that part out.
type Environment struct {
	CloudPlatform, Region, CredentialName, Description string
	TunnelEnabled, WorkloadAnalytics                   *bool
	LogStorage, BackupStorage                          Storage

	Network struct {
		NetworkCIDR, EndpointAccessGatewayScheme  string
		SubnetIDs, EndpointAccessGatewaySubnetIDs []string
		AWS, Azure, GCP                           CloudNetwork
	}
	Authentication *struct{ PublicKey, PublicKeyID string }
	SecurityAccess *struct{ CIDR, DefaultSecurityGroupID, SecurityGroupIDForKnox string }
	AzureDetails   *struct{ ResourceGroupName string }
	ProxyConfig    struct{ ProxyConfigName string }
	Tags           struct{ UserDefined map[string]string }
	FreeIPA        struct {
		Domain               string
		InstanceCountByGroup int
		ServerIP             []string
		MultiAZ              *bool
	}
}

// CloudNetwork has the fields of all three clouds' networks.
type CloudNetwork struct {
	VPCID, NetworkID, NetworkName, ResourceGroupName, SharedProjectID string
	UsePublicIP                                                       *bool
}

// Storage is where logs or backups go. One of its fields is set.
type Storage struct{ AWSDetails, AzureDetails, GCPDetails Location }

// Location has the fields of all three clouds' storage locations.
type Location struct{ StorageLocationBase, InstanceProfile, ManagedIdentity, ServiceAccountEmail string }

// Environments reads environments.
func (c *Client) Environments() Catalog[Environment] {
	return Catalog[Environment]{
		client: c, noun: "environment", describe: "environments2/describeEnvironment", list: "environments2/listEnvironments",
		mayBeAbsent: notFound,
		request: func(ref Ref) Object {
			if ref.Name == "" {
				return nil
			}
			return Object{"environmentName": ref.Name}
		},
		summarize: func(d *Description[Environment]) {
			d.Name, d.CRN = Text(d.Document, "environmentName"), Text(d.Document, "crn")
			d.Status, d.Reason = Text(d.Document, "status"), Text(d.Document, "statusReason")
			d.Class = EnvironmentClass(d.Status)
		},
	}
}

// Progress is how far an operation on an environment has come.
type Progress struct{ OperationName, OperationStatus string }

// Progress reads an operation, or the latest one if id is empty. Older control planes cannot say,
// and the description shows the outcome too, so any failure gives the zero Progress.
func (c *Client) Progress(ctx context.Context, environment, id string) Progress {
	request := Object{"environmentName": environment}
	if id != "" {
		request["operationId"] = id
	}
	var progress Progress
	if c.Read(ctx, "environments2/getOperation", request, &progress) != nil {
		return Progress{}
	}
	return progress
}

// Running reports whether the operation is still under way.
func (p Progress) Running() bool { return p.OperationStatus == "RUNNING" }

// Failed reports whether it ended without doing its work.
func (p Progress) Failed() bool {
	return p.OperationStatus == "FAILED" || p.OperationStatus == "CANCELLED"
}
