---
- name: Keep the logs
  hosts: localhost
  gather_facts: false
  vars:
    published: "{{ zuul.executor.work_root | dirname | dirname | dirname }}/published/{{ zuul.pipeline }}/{{ zuul.job }}/"
  tasks:
    - name: Copy them where a real tenant would upload them
      ansible.builtin.copy:
        src: "{{ zuul.executor.log_root }}/"
        dest: "{{ published }}"
        mode: "0644"
        directory_mode: "0755"

    - name: Say where they are
      zuul_return:
        data:
          zuul:
            log_url: "file://{{ published | urlencode }}"

# A real tenant gives each build a new node. Here a job must not find the images of the one before.
- name: Clear the node
  hosts: all
  gather_facts: false
  tasks:
    - name: Remove the checkout's pod and image tags
      ansible.builtin.command:
        cmd: container/clean.sh images
        chdir: "{{ zuul.project.src_dir }}"
      changed_when: true

    - name: Remove the checkout
      ansible.builtin.file:
        path: "{{ zuul.project.src_dir }}"
        state: absent
