---
# One archive carries the files, so that only Ansible's own modules are needed, and no rsync.
- name: Pack what the job wrote
  ansible.builtin.shell:
    cmd: |
      set -o pipefail
      find out -type f ! -path 'out/.*' -newer {{ slatebridge_stamp | quote }} -printf '%P\0' | sort -z |
        tar --create --gzip --verbose --quoting-style=literal --file=out/.job.tar.gz --directory=out --null --files-from=-
    chdir: "{{ slatebridge_src }}"
    executable: /bin/bash
  register: slatebridge_packed
  changed_when: true

- name: Fetch the archive
  ansible.builtin.fetch:
    src: "{{ slatebridge_src }}/out/.job.tar.gz"
    dest: "{{ zuul.executor.work_root }}/out.tar.gz"
    flat: true

- name: Unpack it among the build's logs
  ansible.builtin.unarchive:
    src: "{{ zuul.executor.work_root }}/out.tar.gz"
    dest: "{{ zuul.executor.log_root }}"
    remote_src: true
  delegate_to: localhost

- name: List each file as an artifact
  zuul_return:
    data:
      zuul:
        artifacts: >-
          {%- set artifacts = [] -%}
          {%- for file in slatebridge_packed.stdout_lines -%}
          {%- set _ = artifacts.append({'name': file, 'url': file | urlencode}) -%}
          {%- endfor -%}
          {{ artifacts }}
