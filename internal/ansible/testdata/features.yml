# Everything that Ansible offers around a task, under the names that existing playbooks use.
- hosts: localhost
  collections: [cloudera.cloud]
  vars:
    # MARKER-password, under the vault password "test".
    password: !vault |
      $ANSIBLE_VAULT;1.1;AES256
      33623663363262613663333464316666626433306234623137623731646637663561333438333765
      3061346664353738393339373662623364326437393432360a663566396166653233633162393034
      37353332653039653764353838316639643462376266346663656665626464633561393964636266
      6233343033373233380a393238376539383330666432336165396361653533663464343334356531
      6233
  environment:
    CDP_ACCESS_KEY_ID: test
    CDP_PRIVATE_KEY: "{{ lookup('env', 'TEST_KEY') }}"
    CDP_ENDPOINT_URL: http://overridden.invalid
  module_defaults:
    group/cloudera.cloud.cdp: {debug: "yes"}
    cloudera.cloud.env: {delay: 0}
    billet.cloud.ml: {delay: 0, environment: features}
  tasks:
    - environment:
        CDP_ENDPOINT_URL: "{{ lookup('env', 'TEST_ENDPOINT') }}"
      block:
        - name: Create in a loop, by the short name, with Ansible's coercions
          env:
            name: "{{ item }}"
            cloud: aws
            region: us-east-1
            credential: first
            description: !unsafe "{{ 6 * 7 }}"
            log_location: s3a://bucket/logs
            log_identity: arn:aws:iam::123456789012:instance-profile/logs
            ssh_key: key
            vpc: vpc-1
            subnets: subnet-1,subnet-2
            inbound_cidr: 10.0.0.0/8
            tunnel: "on"
            tags: {since: 2024-01-02, shared: true}
          loop: [features, another]
          register: made
        - assert:
            that:
              - made.results | map(attribute='changed') | list == [true, true]
              - first.status == 'AVAILABLE' and first.tunnelEnabled
              - first.network.subnetIds == ['subnet-1', 'subnet-2']
              - "first.tags.userDefined == {'since': '2024-01-02', 'shared': 'True'}"
              - first.description | length == 11 # What a service returns is never a template.
              - made.results[1].sdk_out_lines[0] in made.results[1].sdk_out
          vars:
            first: "{{ made.results[0].environment }}"

        - name: Check mode with a diff
          cloudera.cloud.env: name=features credential=second
          check_mode: true
          diff: true
          register: checked
        - name: Under become, so that the binary is shipped, and again until it has nothing to do
          cloudera.cloud.env: {name: features, credential: second}
          become: true
          become_user: "{{ lookup('pipe', 'id -un') }}"
          register: shipped
          until: shipped is not changed
          delay: 0
        - assert:
            that:
              - checked is changed and checked.environment.credentialName == 'first'
              - shipped.attempts == 2 and shipped.environment.credentialName == 'second'

        - name: In the background, with a secret from a vault
          cloudera.cloud.ml:
            name: background
            database: &database
              existingDatabaseHost: db.example.test
              existingDatabasePort: 5432
              existingDatabasePassword: "{{ password }}"
          async: 300
          poll: 1
          diff: true
          register: background
        - name: In the foreground, with the same secret
          billet.cloud.ml: {name: foreground, database: *database}
          diff: true
        - name: With no_log
          ml_info: {environment: features, agent_header: HIDDEN}
          no_log: true
          register: listed
        - name: Bad input
          cloudera.cloud.ml: {name: bad, database: *database, monitoring: perhaps}
          ignore_errors: true
          register: bad
        - assert:
            that:
              - background is changed and background.workspace.instanceStatus == 'installation:finished'
              - listed.workspaces | map(attribute='instanceName') | sort == ['background', 'foreground']
              - bad is failed and bad is not changed and 'monitoring' in bad.msg
