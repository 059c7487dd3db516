# An EMR cluster. It needs a Secret with its credentials in the same namespace:
#   kubectl create secret generic aws --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=...
# In a trusted namespace, leave out credentialsSecretRef to use the operator's own.
apiVersion: billet.dev/v1
kind: EMRCluster
metadata:
  name: etl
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
  credentialsSecretRef: {name: aws}
  writeConnectionSecretToRef: {name: etl-conn}
