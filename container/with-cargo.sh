#!/usr/bin/env bash
# with-cargo.sh COMMAND... runs a command with the pinned Rust and the shared target folder.
#
# Checkouts share that folder so that a fresh clone builds warm. But cargo judges
# workspace crates by mtime, and would take another checkout's build for ours. So one
# checkout owns the folder at a time, and a new owner forgets the workspace's crates.
set -euo pipefail
# shellcheck source=container/lib.sh
. "$(dirname "$0")/lib.sh"

export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$cache/target}
mkdir -p "$CARGO_TARGET_DIR"
owner=$CARGO_TARGET_DIR/owner
exec {lock}>>"$owner"

flock --shared "$lock"
until [[ $(<"$owner") == "$root" ]]; do
  # A short wait, because a sibling of ours may win the folder and then hold it for long.
  if flock --exclusive --wait 5 "$lock"; then
    if [[ -s $owner && $(<"$owner") != "$root" ]]; then
      for crate in "$root"/crates/*/; do
        rm -rf "$CARGO_TARGET_DIR"/{debug,release}/.fingerprint/"$(basename "$crate")"-????????????????
      done
    fi
    echo "$root" >"$owner"
  else
    echo "waiting for $(<"$owner") to finish with $CARGO_TARGET_DIR" >&2
  fi
  flock --shared "$lock"
done

# The command does not inherit the lock, which a daemon of its would keep for good.
"$root/container/fetch.py" run rust -- "$@" {lock}>&-
