#!/usr/bin/env bash
# Lints the playbooks, in a copy, because ansible-lint leaves its cache in the project.
set -euo pipefail
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cp -r ../playbooks "$scratch/playbooks"
cp -r tenant/playbooks "$scratch/tenant"
cp ansible-lint.yaml "$scratch/.ansible-lint"
cd "$scratch"
# Ansible refuses non-blocking streams, which a CI runner may hand us; the pipe is blocking.
ANSIBLE_HOME=$scratch/.ansible LC_ALL=C.UTF-8 ansible-lint --offline playbooks/*.yaml tenant/*.yaml </dev/null 2>&1 | cat
