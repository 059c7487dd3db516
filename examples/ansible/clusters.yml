# The options are the keys of a manifest's spec. Run it with -e state=absent to delete both.
- name: Clusters
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Spark on EMR
      billet.cloud.emr:
        name: etl
        state: "{{ state | default('present') }}"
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

    - name: Slurm on bare metal
      billet.cloud.tenancy:
        name: genomics
        state: "{{ state | default('present') }}"
        tenant: acme
        user: research
        pub_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBcKGyh3WLyChULQZjboPiWxCYZJlGrlmYcNj9nP468H replace-me
        nodes:
          - {shape: BareMetal, count: 4}
