package cdp

import (
	"cmp"
	"slices"
	"strings"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/cdp/controlplane"
	"github.com/billet/billet/internal/param"
)

func cloudOf(live *environment) string { return strings.ToLower(live.Details.CloudPlatform) }

func freeIPACount(live *environment) int {
	return cmp.Or(live.Details.FreeIPA.InstanceCountByGroup, len(live.Details.FreeIPA.ServerIP))
}

// readEnvironment returns all that a description says of the parameters, and which of the rest have no value.
func readEnvironment(live *environment) (spec *environmentSpec, unset []string) {
	d := &live.Details
	spec = param.Defaults[environmentSpec]()
	spec.Name, spec.Cloud, spec.Region, spec.Credential = live.Name, cloudOf(live), d.Region, d.CredentialName
	spec.Description = d.Description
	if live.Partial {
		return spec, nil
	}
	unset = []string{"description", "tags", "backup_location", "proxy", "endpoint_access_subnets", "project"}
	if len(d.Tags.UserDefined) > 0 {
		spec.Tags = d.Tags.UserDefined
	}
	logs := cmp.Or(d.LogStorage.AWSDetails, d.LogStorage.AzureDetails, d.LogStorage.GCPDetails)
	spec.LogLocation, spec.LogIdentity = logs.StorageLocationBase, cmp.Or(logs.InstanceProfile, logs.ManagedIdentity, logs.ServiceAccountEmail)
	spec.BackupLocation = cmp.Or(d.BackupStorage.AWSDetails, d.BackupStorage.AzureDetails, d.BackupStorage.GCPDetails).StorageLocationBase

	network := cmp.Or(d.Network.AWS, d.Network.Azure, d.Network.GCP)
	spec.VPCID, spec.SubnetIDs = cmp.Or(network.VPCID, network.NetworkID, network.NetworkName), nonEmpty(d.Network.SubnetIDs)
	spec.NetworkCIDR, spec.ResourceGroup, spec.Project = d.Network.NetworkCIDR, network.ResourceGroupName, network.SharedProjectID
	spec.EndpointAccessScheme = cmp.Or(d.Network.EndpointAccessGatewayScheme, "PRIVATE")
	spec.EndpointAccessSubnets = nonEmpty(d.Network.EndpointAccessGatewaySubnetIDs)

	spec.PublicIP, spec.Tunnel, spec.WorkloadAnalytics = returned(network.UsePublicIP), returned(d.TunnelEnabled), returned(d.WorkloadAnalytics)
	spec.Proxy = v1.Opt[string]{Value: d.ProxyConfig.ProxyConfigName, Given: d.ProxyConfig.ProxyConfigName != ""}
	spec.FreeIPA.MultiAZ = returned(d.FreeIPA.MultiAZ)
	// While FreeIPA is being created, the servers that have an address are not yet all of them.
	if count := freeIPACount(live); d.FreeIPA.InstanceCountByGroup > 0 || (count > 0 && live.Class != controlplane.Creating) {
		spec.FreeIPA.InstanceCountByGroup = v1.Some(count)
	}
	if key := d.Authentication; key != nil {
		spec.PublicKeyID, spec.PublicKeyText = key.PublicKeyID, key.PublicKey
		unset = append(unset, "public_key_id", "public_key_text")
	}
	if access := d.SecurityAccess; access != nil {
		spec.InboundCIDR, spec.DefaultSG, spec.KnoxSG = access.CIDR, access.DefaultSecurityGroupID, access.SecurityGroupIDForKnox
		unset = append(unset, "inbound_cidr", "default_sg", "knox_sg")
	}
	if d.AzureDetails != nil && spec.ResourceGroup != "" {
		spec.UseSingleResourceGroup = v1.Some(strings.EqualFold(d.AzureDetails.ResourceGroupName, spec.ResourceGroup))
	}
	return spec, unset
}

func compareEnvironment(spec *environmentSpec, live *environment) difference {
	have, unset := readEnvironment(live)
	return comparison{
		want: environmentSettings(param.Encode(spec), have.Cloud), have: param.Encode(have), unset: unset,
		normal: func(path, text string) string {
			switch {
			case under(path, "log_location", "backup_location"):
				return strings.TrimRight(text, "/")
			case path == "public_key_text":
				return controlplane.OneLine(text)
			case path == "inbound_cidr":
				return strings.Join(slices.Sorted(strings.SplitSeq(strings.ReplaceAll(text, " ", ""), ",")), ",")
			// Azure ignores letter case in its ids, and has two spellings of each region.
			case path == "region", have.Cloud == azure && under(path, "log_identity", "vpc_id", "subnet_ids", "default_sg", "knox_sg", "resource_gp"):
				return strings.ToLower(strings.ReplaceAll(text, " ", ""))
			}
			return text
		},
	}.run()
}

// exportEnvironment keeps one of each pair of exclusive parameters, since a description may have both.
func exportEnvironment(live *environment) (spec *environmentSpec, notes []string) {
	spec, _ = readEnvironment(live)
	if spec.Cloud != aws {
		spec.PublicKeyID, notes = "", append(notes, "CDP does not return zones")
	}
	if spec.PublicKeyID != "" {
		spec.PublicKeyText = ""
	}
	if spec.VPCID != "" && spec.SubnetIDs != nil {
		spec.NetworkCIDR = ""
	} else {
		spec.VPCID, spec.SubnetIDs = "", nil
	}
	if spec.DefaultSG != "" && spec.KnoxSG != "" {
		spec.InboundCIDR = ""
	} else {
		spec.DefaultSG, spec.KnoxSG = "", ""
	}
	report := param.Decode(param.Encode(spec), new(environmentSpec), param.Options{})
	if checkEnvironment(spec, report); report.Diagnostics.HasErrors() {
		spec.Cloud = ""
		notes = append(notes, "cloud is left out, because what CDP returns is not enough to create this environment again")
	}
	return spec, notes
}
