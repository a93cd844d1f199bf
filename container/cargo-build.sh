#!/usr/bin/env bash
# Runs in an image: cargo-build.sh OUT FILE... builds the workspace at /src, with the
# cache mounted at /build, and copies the named files of the release folder to OUT.
set -euo pipefail
out=$1
shift

# Every checkout shares the cache, and cargo judges workspace crates by mtime. So the
# build runs on a copy in the cache, in which a file gets a new mtime exactly when
# its content changes.
exec {lock}>/build/lock
flock "$lock"
rsync --recursive --links --checksum --delete /src/ /build/src/
cd /build/src

# Every path that reaches the output (/build, /opt) is fixed, which makes it reproducible.
export CARGO_TARGET_DIR=/build/target CARGO_INCREMENTAL=0 SOURCE_DATE_EPOCH=0
export CFLAGS=-fno-omit-frame-pointer
packages=(--workspace --exclude slatebridge-bench --exclude slatebridge-fuzz --exclude slatebridge-sim)

# A shared library has one file name however it was compiled. So a build through a
# wrapper gets a folder of its own, which borrows the dependencies already built.
if [[ -n ${RUSTC_WORKSPACE_WRAPPER:-} ]]; then
  mkdir -p /build/target
  rsync --archive --ignore-existing /build/target/ /build/target-wrapped/
  CARGO_TARGET_DIR=/build/target-wrapped
  packages=(--package slatedb-capi)
fi

cargo build --release --locked --offline "${packages[@]}"

mkdir -p "$out"
cd "$CARGO_TARGET_DIR/release"
cp "$@" "$out"
