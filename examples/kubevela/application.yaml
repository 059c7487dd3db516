# One component of each type. The aws-emr component is as it was for terraform-controller, and
# takes its credentials from the same Provider; the others use the Secrets of the examples in ../kubernetes.
apiVersion: core.oam.dev/v1beta1
kind: Application
metadata:
  name: platform
spec:
  components:
    - name: reports
      type: aws-emr
      properties:
        name: reports
        region: us-east-1
        vpc_id: vpc-0123456789abcdef0
        subnet_id: subnet-0123456789abcdef0
        route_table_id: rtb-0123456789abcdef0
        release_label: emr-7.12.0
        applications: [Spark]
        master_instance_group_instance_type: m5.xlarge
        master_instance_group_ebs_size: 32
        core_instance_group_instance_type: m5.xlarge
        core_instance_group_ebs_size: 32
        providerRef: {name: aws, namespace: default}
        writeConnectionSecretToRef: {name: reports-conn}
    - name: models
      type: cdp-environment
      properties:
        cloud: aws
        region: us-east-1
        credential: models
        log_location: s3a://example-bucket/logs
        log_identity: arn:aws:iam::123456789012:instance-profile/cdp-logs
        public_key_id: models
        vpc_id: vpc-0123456789abcdef0
        subnet_ids: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]
        inbound_cidr: 10.0.0.0/8
        credentialsSecretRef: {name: cdp}
    - name: training
      type: cdp-ml-workspace
      dependsOn: [models]
      properties:
        environment: models
        ip_addresses: [10.0.0.0/8]
        credentialsSecretRef: {name: cdp}
        writeConnectionSecretToRef: {name: training-conn}
    - name: simulation
      type: slurm-tenancy
      properties:
        tenant: acme
        user: research
        pub_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBcKGyh3WLyChULQZjboPiWxCYZJlGrlmYcNj9nP468H replace-me
        nodes:
          - {shape: GPU, count: 2}
        credentialsSecretRef: {name: tenancies}
        writeConnectionSecretToRef: {name: simulation-conn}
