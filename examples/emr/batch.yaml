# A cluster that runs one job and ends. It is then Completed, and apply does not launch it again.
apiVersion: billet.dev/v1
kind: EMRCluster
metadata:
  name: batch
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
  core_instance_group_ebs_size: 32
  keep_job_flow_alive_when_no_steps: false
  steps:
    - name: pi
      action_on_failure: TERMINATE_CLUSTER
      hadoop_jar_step:
        jar: command-runner.jar
        args: [spark-example, SparkPi, "10"]
