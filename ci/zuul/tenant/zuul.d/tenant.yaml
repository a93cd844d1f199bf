---
# The least that a tenant must provide. `just zuul-check` and `just zuul-live` load this as
# the config project.
- pipeline:
    name: check
    manager: independent
    trigger:
      local:
        - event: ref-updated

- pipeline:
    name: vouched
    manager: independent
    trigger:
      local:
        - event: ref-updated

- pipeline:
    name: periodic
    manager: independent
    precedence: low
    trigger:
      timer:
        - time: "0 2 * * *"

- job:
    name: base
    parent: null
    pre-run: playbooks/pre.yaml
    post-run: playbooks/post.yaml
    attempts: 1
    vars:
      # Its daemon would listen on every interface of this machine.
      zuul_console_disabled: true
      # The node has no user of the name that the executor logs in with.
      ansible_remote_tmp: "{{ zuul.executor.work_root | dirname | dirname | dirname }}/node/tmp"

- nodeset:
    name: debian-trixie
    nodes:
      - name: node
        label: this-machine

- image:
    name: this-machine
    type: cloud

- flavor:
    name: this-machine

- label:
    name: this-machine
    image: this-machine
    flavor: this-machine

- section:
    name: loopback
    connection: static
    flavors: [this-machine]
    images:
      - name: this-machine
        # As ./justw finds it. Ansible's own search takes any shim for a Python.
        python-path: python3

- provider:
    name: loopback
    section: loopback
    labels: [this-machine]
    nodes:
      - name: 127.0.0.1
        connection-port: 2222
        username: zuul
        label: this-machine
