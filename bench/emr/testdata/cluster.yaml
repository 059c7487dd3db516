# One cluster, the same as each in main.tf. The benchmarks fill in the variables.
apiVersion: billet.dev/v1
kind: EMRCluster
metadata: {name: $name}
spec:
  tags: {team: data}
  region: us-east-1
  vpc_id: $vpc
  subnet_id: $subnet
  route_table_id: $route_table
  zone_id: $zone
  master_allowed_cidr_blocks: [10.0.0.0/16, 10.1.0.0/16]
  slave_allowed_cidr_blocks: [10.0.0.0/16]
  release_label: emr-6.15.0
  applications: [Hadoop, Hive, Spark]
  log_uri: s3://acme-logs/emr/
  key_name: ops
  ebs_root_volume_size: 20
  step_concurrency_level: 2
  configurations_json:
    - {Classification: spark-defaults, Properties: {spark.executor.memory: 4g}}
  bootstrap_action:
    - {name: install, path: "s3://acme-code/install.sh", args: [--quiet]}
  steps:
    - name: warm-up
      action_on_failure: CONTINUE
      hadoop_jar_step: {jar: command-runner.jar, args: [spark-example, SparkPi, "10"]}
  master_instance_group_instance_type: m5.xlarge
  master_instance_group_ebs_size: 32
  core_instance_group_instance_type: m5.2xlarge
  core_instance_group_instance_count: 2
  core_instance_group_ebs_size: 64
  core_instance_group_ebs_volumes_per_instance: 2
  core_instance_group_autoscaling_policy:
    Constraints: {MinCapacity: 1, MaxCapacity: 6}
    Rules:
      - Name: grow
        Action: {SimpleScalingPolicyConfiguration: {ScalingAdjustment: 1, CoolDown: 300}}
        Trigger:
          CloudWatchAlarmDefinition:
            {MetricName: YARNMemoryAvailablePercentage, ComparisonOperator: LESS_THAN, Threshold: 15, Unit: PERCENT, Period: 300}
  create_task_instance_group: true
  task_instance_group_instance_type: c5.2xlarge
  task_instance_group_instance_count: 3
  task_instance_group_ebs_size: 32
  task_instance_group_bid_price: "0.30"
