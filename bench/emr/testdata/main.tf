# What billet makes from cluster.yaml, as 24 resources for each cluster.

terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}

# The endpoint and the credentials come from the environment.
provider "aws" {
  default_tags {
    tags = { team = "data" }
  }
  ignore_tags {
    key_prefixes = ["billet.dev/"]
  }
}

variable "clusters" {
  type = map(object({ vpc = string, subnet = string, route_table = string, zone = string }))
}

locals {
  role_kinds = {
    emr             = { trusts = ["elasticmapreduce", "application-autoscaling"], policy = "AmazonElasticMapReduceRole" }
    ec2             = { trusts = ["ec2"], policy = "AmazonElasticMapReduceforEC2Role" }
    ec2-autoscaling = { trusts = ["elasticmapreduce", "application-autoscaling"], policy = "AmazonElasticMapReduceforAutoScalingRole" }
  }
  # The blocks that each security group admits. EMR writes the rules of the managed ones.
  group_kinds = {
    master          = ["10.0.0.0/16", "10.1.0.0/16"]
    slave           = ["10.0.0.0/16"]
    master-managed  = []
    slave-managed   = []
    service-managed = []
  }

  roles = {
    for pair in setproduct(keys(var.clusters), keys(local.role_kinds)) :
    join("-", pair) => merge(local.role_kinds[pair[1]], { cluster = pair[0] })
  }
  groups = {
    for pair in setproduct(keys(var.clusters), keys(local.group_kinds)) :
    join("-", pair) => { cluster = pair[0], kind = pair[1], admits = local.group_kinds[pair[1]], managed = endswith(pair[1], "-managed") }
  }
}

resource "aws_iam_role" "all" {
  for_each = local.roles
  name     = each.key
  tags     = { Name = each.value.cluster }
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = formatlist("%s.amazonaws.com", each.value.trusts) } }]
  })
}

resource "aws_iam_role_policy_attachment" "all" {
  for_each   = local.roles
  role       = aws_iam_role.all[each.key].name
  policy_arn = "arn:aws:iam::aws:policy/service-role/${each.value.policy}"
}

resource "aws_iam_instance_profile" "all" {
  for_each = var.clusters
  name     = "${each.key}-ec2"
  role     = aws_iam_role.all["${each.key}-ec2"].name
  tags     = { Name = each.key }
}

resource "aws_security_group" "all" {
  for_each = local.groups
  name     = each.key
  vpc_id   = var.clusters[each.value.cluster].vpc
  tags     = { Name = each.key, Attributes = each.value.kind }
}

resource "aws_security_group_rule" "out" {
  for_each          = local.groups
  security_group_id = aws_security_group.all[each.key].id
  type              = "egress"
  protocol          = each.value.managed ? "-1" : "tcp"
  from_port         = 0
  to_port           = each.value.managed ? 0 : 65535
  cidr_blocks       = ["0.0.0.0/0"]
  ipv6_cidr_blocks  = each.value.managed ? ["::/0"] : null
}

resource "aws_security_group_rule" "in" {
  for_each          = { for name, group in local.groups : name => group if !group.managed }
  security_group_id = aws_security_group.all[each.key].id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 0
  to_port           = 65535
  cidr_blocks       = each.value.admits
}

resource "aws_security_group_rule" "service_access" {
  for_each                 = var.clusters
  security_group_id        = aws_security_group.all["${each.key}-service-managed"].id
  source_security_group_id = aws_security_group.all["${each.key}-master-managed"].id
  description              = "From the master"
  type                     = "ingress"
  protocol                 = "tcp"
  from_port                = 9443
  to_port                  = 9443
}

resource "aws_vpc_endpoint" "s3" {
  for_each        = var.clusters
  vpc_id          = each.value.vpc
  service_name    = "com.amazonaws.us-east-1.s3"
  route_table_ids = [each.value.route_table]
  tags            = { Name = each.key }
}

resource "aws_emr_cluster" "all" {
  for_each   = var.clusters
  depends_on = [aws_security_group_rule.service_access, aws_iam_role_policy_attachment.all]

  name                              = each.key
  tags                              = { Name = each.key }
  release_label                     = "emr-6.15.0"
  applications                      = ["Hadoop", "Hive", "Spark"]
  log_uri                           = "s3://acme-logs/emr/"
  ebs_root_volume_size              = 20
  step_concurrency_level            = 2
  keep_job_flow_alive_when_no_steps = true
  service_role                      = aws_iam_role.all["${each.key}-emr"].arn
  autoscaling_role                  = aws_iam_role.all["${each.key}-ec2-autoscaling"].arn
  configurations_json               = jsonencode([{ Classification = "spark-defaults", Properties = { "spark.executor.memory" = "4g" } }])

  ec2_attributes {
    key_name                          = "ops"
    subnet_id                         = each.value.subnet
    instance_profile                  = aws_iam_instance_profile.all[each.key].arn
    emr_managed_master_security_group = aws_security_group.all["${each.key}-master-managed"].id
    emr_managed_slave_security_group  = aws_security_group.all["${each.key}-slave-managed"].id
    service_access_security_group     = aws_security_group.all["${each.key}-service-managed"].id
    additional_master_security_groups = aws_security_group.all["${each.key}-master"].id
    additional_slave_security_groups  = aws_security_group.all["${each.key}-slave"].id
  }

  master_instance_group {
    name          = "${each.key}-master"
    instance_type = "m5.xlarge"
    ebs_config {
      size = 32
      type = "gp2"
    }
  }

  core_instance_group {
    name           = "${each.key}-core"
    instance_type  = "m5.2xlarge"
    instance_count = 2
    ebs_config {
      size                 = 64
      type                 = "gp2"
      volumes_per_instance = 2
    }
    autoscaling_policy = jsonencode({
      Constraints = { MinCapacity = 1, MaxCapacity = 6 }
      Rules = [{
        Name   = "grow"
        Action = { SimpleScalingPolicyConfiguration = { AdjustmentType = "CHANGE_IN_CAPACITY", ScalingAdjustment = 1, CoolDown = 300 } }
        Trigger = { CloudWatchAlarmDefinition = {
          MetricName         = "YARNMemoryAvailablePercentage", Namespace = "AWS/ElasticMapReduce", Statistic = "AVERAGE", Unit = "PERCENT"
          ComparisonOperator = "LESS_THAN", Threshold = 15, Period = 300, EvaluationPeriods = 1
        } }
      }]
    })
  }

  bootstrap_action {
    name = "install"
    path = "s3://acme-code/install.sh"
    args = ["--quiet"]
  }

  step {
    name              = "warm-up"
    action_on_failure = "CONTINUE"
    hadoop_jar_step {
      jar  = "command-runner.jar"
      args = ["spark-example", "SparkPi", "10"]
    }
  }

  lifecycle {
    ignore_changes = [step, kerberos_attributes]
  }
}

resource "aws_emr_instance_group" "task" {
  for_each       = var.clusters
  cluster_id     = aws_emr_cluster.all[each.key].id
  name           = "${each.key}-task"
  instance_type  = "c5.2xlarge"
  instance_count = 3
  bid_price      = "0.30"
  ebs_config {
    size = 32
    type = "gp2"
  }
}

resource "aws_route53_record" "master" {
  for_each = var.clusters
  zone_id  = each.value.zone
  name     = "emr-master-${each.key}"
  type     = "CNAME"
  ttl      = 300
  records  = [aws_emr_cluster.all[each.key].master_public_dns]
}

output "first_cluster" {
  value = values(aws_emr_cluster.all)[0].id
}
