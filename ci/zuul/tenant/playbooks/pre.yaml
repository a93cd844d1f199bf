---
- name: Put the change on the node
  hosts: all
  gather_facts: false
  tasks:
    # The node shares the executor's disk. A real tenant pushes the repository.
    - name: Clone what the executor prepared
      ansible.builtin.git:
        repo: "{{ zuul.executor.work_root }}/{{ zuul.project.src_dir }}"
        dest: "{{ zuul.project.src_dir }}"
        version: "{{ zuul.projects[zuul.project.canonical_name].commit }}"
