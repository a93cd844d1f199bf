---
# Zuul retries a job whose pre-run fails, so nothing is built here.
- name: Prepare the node
  hosts: all
  gather_facts: false
  vars_files: [vars.yaml]
  tasks:
    - name: Make the folder for logs
      ansible.builtin.file:
        path: "{{ slatebridge_src }}/{{ slatebridge_logs }}"
        state: directory
        mode: "0755"

    - name: Note when the job began, since a checkout may hold older output
      ansible.builtin.file:
        path: "{{ slatebridge_src }}/{{ slatebridge_stamp }}"
        state: touch
        mode: "0644"

    - name: Download the images that another job built
      ansible.builtin.get_url:
        url: "{{ slatebridge_handed[0].url }}"
        checksum: "sha256:{{ slatebridge_handed[0].metadata.sha256 }}"
        dest: "{{ slatebridge_src }}/{{ slatebridge_archive }}"
        mode: "0644"
      when: slatebridge_handed | length > 0

    - name: Install what the recipes need
      ansible.builtin.import_tasks: just.yaml
      vars:
        slatebridge_arguments: "{{ ['--dry-run'] + slatebridge_recipes }}"
        slatebridge_log: pre.txt
