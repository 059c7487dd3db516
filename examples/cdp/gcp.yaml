# An environment on GCP, in a network shared from another project, with two ML workspaces.
apiVersion: billet.dev/v1
kind: CDPEnvironment
metadata: {name: analytics-gcp}
spec:
  cloud: gcp
  region: us-central1
  zones: [us-central1-a]
  credential: analytics
  log_location: gs://example-bucket/logs
  log_identity: cdp-logs@example-project.iam.gserviceaccount.com
  public_key_text: ssh-rsa AAAAB3NzaC1yc2E analytics
  project: example-network-project
  vpc_id: cdp-network
  subnet_ids: [cdp-a]
  freeipa: {instanceCountByGroup: 2}
  tags: {team: data}
---
apiVersion: billet.dev/v1
kind: MLWorkspace
metadata: {name: research}
spec:
  environment: analytics-gcp
  ip_addresses: [10.0.0.0/8]
  k8s_request:
    environmentName: analytics-gcp
    instanceGroups:
      - name: cpu
        instanceType: n2-standard-8
        autoscaling: {minInstances: 1, maxInstances: 10}
---
apiVersion: billet.dev/v1
kind: MLWorkspace
metadata: {name: serving}
spec:
  environment: analytics-gcp
  global_access_loadbalancer: true
