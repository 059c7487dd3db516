# A playbook written for cloudera.cloud: an environment with a workspace in it.
- name: Analytics platform
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Environment
      cloudera.cloud.env:
        name: analytics
        cloud: aws
        region: us-east-1
        credential: my-credential
        log_location: s3a://my-bucket/logs
        log_identity: arn:aws:iam::123456789012:instance-profile/cdp-logs
        public_key_id: my-key-pair
        vpc_id: vpc-0123456789abcdef0
        subnet_ids: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]
        inbound_cidr: 10.0.0.0/8
        tags:
          team: data

    # On CDP, the environment needs a running Data Lake first.
    - name: Workspace
      cloudera.cloud.ml:
        name: notebooks
        env: analytics
        monitoring: true
        ip_addresses: [10.0.0.0/8]
      register: notebooks

    - name: Where to log in
      ansible.builtin.debug:
        msg: "{{ notebooks.workspace.instanceUrl | default('not created yet') }}"
