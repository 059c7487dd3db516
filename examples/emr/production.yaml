# A long-lived cluster named acme-prod-etl: an autoscaling core group, Spot task nodes and a DNS name.
apiVersion: billet.dev/v1
kind: EMRCluster
metadata:
  name: etl
spec:
  namespace: acme
  stage: prod
  tags: {team: data}

  region: us-east-1
  account_id: "123456789012"
  vpc_id: vpc-0123456789abcdef0
  subnet_id: subnet-0123456789abcdef0
  route_table_id: rtb-0123456789abcdef0
  zone_id: Z0123456789ABCDEFGHIJ
  master_allowed_cidr_blocks: [10.0.0.0/16]

  release_label: emr-7.12.0
  applications: [Hadoop, Hive, Spark]
  log_uri: s3://acme-logs/emr/
  configurations_json:
    - Classification: spark-defaults
      Properties:
        spark.executor.memory: 4g
  bootstrap_action:
    - {name: install, path: "s3://acme-code/install.sh", args: [--quiet]}

  master_instance_group_instance_type: m5.xlarge
  master_instance_group_ebs_size: 32

  core_instance_group_instance_type: m5.2xlarge
  core_instance_group_instance_count: 2
  core_instance_group_ebs_type: gp3
  core_instance_group_ebs_size: 128
  core_instance_group_autoscaling_policy:
    Constraints: {MinCapacity: 2, MaxCapacity: 8}
    Rules:
      - Name: grow
        Action:
          SimpleScalingPolicyConfiguration: {ScalingAdjustment: 1, CoolDown: 300}
        Trigger:
          CloudWatchAlarmDefinition:
            MetricName: YARNMemoryAvailablePercentage
            ComparisonOperator: LESS_THAN
            Threshold: 15
            Unit: PERCENT
            Period: 300

  create_task_instance_group: true
  task_instance_group_instance_type: c5.2xlarge
  task_instance_group_instance_count: 3
  task_instance_group_bid_price: "0.30"
