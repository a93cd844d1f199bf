---
# For `just zuul-live` alone, which needs a job that really fails.
- name: Plant a fault
  hosts: all
  gather_facts: false
  vars_files: [vars.yaml]
  tasks:
    - name: Stop allowing a licence that many crates have
      ansible.builtin.lineinfile:
        path: "{{ slatebridge_src }}/deny.toml"
        search_string: '"MIT",'
        state: absent
