---
# Zuul runs this after a success, a failure and a timeout alike.
- name: Clean up and publish
  hosts: all
  gather_facts: false
  vars_files: [vars.yaml]
  tasks:
    - name: Publish even if the pod will not go down
      block:
        - name: Take the pod down
          ansible.builtin.import_tasks: just.yaml
          vars:
            slatebridge_arguments: [down]
            slatebridge_log: post.txt
          when: slatebridge_pod
      always:
        - name: Publish logs and reports
          ansible.builtin.import_tasks: publish.yaml
