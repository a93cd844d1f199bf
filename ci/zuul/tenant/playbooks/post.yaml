---
- name: Keep the logs
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Copy them where a real tenant would upload them
      ansible.builtin.copy:
        src: "{{ zuul.executor.log_root }}/"
        dest: "{{ zuul.executor.work_root }}/../../../published/"
        mode: "0644"
        directory_mode: "0755"
