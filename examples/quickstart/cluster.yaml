# A Spark cluster in a private subnet, with its roles, security groups and S3 endpoint.
# It runs as it is with --sandbox. For AWS, put in the ids of your own network.
apiVersion: billet.dev/v1
kind: EMRCluster
metadata:
  name: quickstart
spec:
  region: us-east-1
  vpc_id: vpc-0123456789abcdef0
  subnet_id: subnet-0123456789abcdef0
  route_table_id: rtb-0123456789abcdef0
  release_label: emr-7.12.0
  applications: [Spark]
  master_instance_group_instance_type: m5.xlarge
  master_instance_group_ebs_size: 32
  core_instance_group_instance_type: m5.xlarge
  core_instance_group_instance_count: 2
  core_instance_group_ebs_size: 32
