# An environment on Azure with two ML workspaces, each with an NFS export for its projects.
apiVersion: billet.dev/v1
kind: CDPEnvironment
metadata: {name: analytics-azure}
spec:
  cloud: azure
  region: westeurope
  credential: analytics
  log_location: abfs://logs@example.dfs.core.windows.net
  log_identity: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/cdp/providers/Microsoft.ManagedIdentity/userAssignedIdentities/logs
  public_key_text: ssh-rsa AAAAB3NzaC1yc2E analytics
  resource_gp: cdp
  use_single_resource_group: true
  vpc_id: cdp-vnet
  subnet_ids: [cdp-a, cdp-b]
  inbound_cidr: 10.0.0.0/8
  freeipa: {instanceCountByGroup: 2}
  tags: {team: data}
---
apiVersion: billet.dev/v1
kind: MLWorkspace
metadata: {name: research}
spec:
  environment: analytics-azure
  nfs: nfs.example.com:/research
  nfs_version: "4.1"
  ip_addresses: [10.0.0.0/8]
  k8s_request:
    environmentName: analytics-azure
    instanceGroups:
      - name: cpu
        instanceType: Standard_D8s_v3
        autoscaling: {minInstances: 1, maxInstances: 10}
---
apiVersion: billet.dev/v1
kind: MLWorkspace
metadata: {name: serving}
spec:
  environment: analytics-azure
  nfs: nfs.example.com:/serving
  private_cluster: true
