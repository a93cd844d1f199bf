---
- name: Hand the images to the jobs that depend on this one
  hosts: all
  gather_facts: false
  vars_files: [vars.yaml]
  tasks:
    - name: Take the archive's checksum
      ansible.builtin.stat:
        path: "{{ slatebridge_src }}/{{ slatebridge_archive }}"
        checksum_algorithm: sha256
      register: slatebridge_saved

    - name: Put it among the build's logs
      ansible.builtin.fetch:
        src: "{{ slatebridge_src }}/{{ slatebridge_archive }}"
        dest: "{{ zuul.executor.log_root }}/images.tar.gz"
        flat: true

    # Zuul makes the URL absolute, with the log_url that the base job returns.
    - name: Return it as an artifact
      zuul_return:
        data:
          zuul:
            artifacts:
              - name: images.tar.gz
                url: images.tar.gz
                metadata:
                  type: slatebridge_images
                  sha256: "{{ slatebridge_saved.stat.checksum }}"
