# A KubeVela Application is a manifest too. Only the operator acts on writeConnectionSecretToRef.
apiVersion: core.oam.dev/v1beta1
kind: Application
metadata:
  name: analytics
spec:
  components:
    - name: adhoc
      type: aws-emr
      properties:
        region: us-east-1
        vpc_id: vpc-0123456789abcdef0
        subnet_id: subnet-0123456789abcdef0
        route_table_id: rtb-0123456789abcdef0
        release_label: emr-7.12.0
        applications: [Spark, Livy]
        master_instance_group_instance_type: m5.xlarge
        master_instance_group_ebs_size: 32
        core_instance_group_instance_type: m5.xlarge
        core_instance_group_ebs_size: 32
        writeConnectionSecretToRef: {name: adhoc-conn}
