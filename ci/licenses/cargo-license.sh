#!/usr/bin/env bash
# cargo-license.sh ARGUMENT... runs the pinned cargo-license, which is published only as source.
set -euo pipefail
home=$("$(dirname "$0")/../../container/fetch.py" path cargo-license)

if [[ ! -x $home/bin/cargo-license ]]; then
  echo "building cargo-license" >&2
  # Unoptimised, because it runs for a second and would take minutes to optimise.
  (cd "$home" && CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0 PATH=$PATH:$home/bin \
    cargo install --quiet --locked --debug --path src --root . --target-dir target)
fi
exec "$home/bin/cargo-license" "$@"
