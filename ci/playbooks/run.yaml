---
- name: Run the recipe
  hosts: all
  gather_facts: false
  vars_files: [vars.yaml]
  tasks:
    - name: Type what a developer types
      ansible.builtin.import_tasks: just.yaml
      vars:
        slatebridge_arguments: "{{ slatebridge_recipes }}"
        slatebridge_log: run.txt
