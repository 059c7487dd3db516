# Stops the environment of platform.yml. In the morning, run it with -e state=started.
- name: Stop for the night
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Environment
      cloudera.cloud.env:
        name: analytics
        state: "{{ state | default('stopped') }}"
