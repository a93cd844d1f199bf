---
# Runs `./justw` on slatebridge_arguments, keeping its output as slatebridge_log.
- name: "Run ./justw {{ slatebridge_arguments | join(' ') }}"
  ansible.builtin.shell:
    cmd: |
      set -o pipefail
      ./justw {{ slatebridge_arguments | map('quote') | join(' ') }} 2>&1 |
        tee {{ [slatebridge_logs, slatebridge_log] | path_join | quote }}
    chdir: "{{ slatebridge_src }}"
    executable: /bin/bash
  environment: "{{ slatebridge_environment }}"
  changed_when: true
