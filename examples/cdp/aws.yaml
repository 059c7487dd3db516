# An environment on AWS with two ML workspaces. They are created in order, and destroyed in reverse.
apiVersion: billet.dev/v1
kind: CDPEnvironment
metadata: {name: analytics-aws}
spec:
  cloud: aws
  region: us-east-1
  credential: analytics
  log_location: s3a://example-bucket/logs
  log_identity: arn:aws:iam::123456789012:instance-profile/cdp-logs
  public_key_id: analytics
  vpc_id: vpc-0123456789abcdef0
  subnet_ids: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]
  default_sg: sg-0123456789abcdef0
  knox_sg: sg-0123456789abcdef1
  freeipa: {instanceCountByGroup: 2}
  tags: {team: data}
---
apiVersion: billet.dev/v1
kind: MLWorkspace
metadata: {name: research}
spec:
  environment: analytics-aws
  monitoring: true
  ip_addresses: [10.0.0.0/8]
  k8s_request:
    environmentName: analytics-aws
    instanceGroups:
      - name: cpu
        instanceType: m5.2xlarge
        rootVolume: {size: 96}
        autoscaling: {minInstances: 1, maxInstances: 10}
      - name: gpu
        instanceType: p3.2xlarge
        autoscaling: {minInstances: 0, maxInstances: 2}
---
apiVersion: billet.dev/v1
kind: MLWorkspace
metadata: {name: serving}
spec:
  environment: analytics-aws
  governance: true
  storage: false  # destroy keeps its project files
