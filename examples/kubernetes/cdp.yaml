# A CDP environment with an ML workspace. They need a Secret in the same namespace:
#   kubectl create secret generic cdp --from-literal=CDP_ACCESS_KEY_ID=... --from-file=CDP_PRIVATE_KEY=KEY_FILE
apiVersion: billet.dev/v1
kind: CDPEnvironment
metadata:
  name: science
spec:
  cloud: aws
  region: us-east-1
  credential: science
  log_location: s3a://example-bucket/logs
  log_identity: arn:aws:iam::123456789012:instance-profile/cdp-logs
  public_key_id: science
  vpc_id: vpc-0123456789abcdef0
  subnet_ids: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]
  inbound_cidr: 10.0.0.0/8
  credentialsSecretRef: {name: cdp}
  writeConnectionSecretToRef: {name: science-conn}
---
apiVersion: billet.dev/v1
kind: MLWorkspace
metadata:
  name: notebooks
spec:
  environment: science
  ip_addresses: [10.0.0.0/8]
  # Deleting the object keeps the project files. For them to go too:
  # storage: true
  credentialsSecretRef: {name: cdp}
  writeConnectionSecretToRef: {name: notebooks-conn}
