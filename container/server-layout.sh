#!/usr/bin/env bash
# server-layout.sh FOLDER IMAGE@DIGEST writes the OCI layout of one of the servers of kube/, from pinned downloads alone.
set -euo pipefail
# shellcheck source=container/lib.sh
. "$(dirname "$0")/lib.sh"
fetch=$root/container/fetch.py
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# What a dynamically linked server needs, and a folder for it to write in.
add_system() {
  local glibc library
  glibc=$("$fetch" path gcc)/x86_64-conda-linux-gnu/sysroot/lib64
  for library in ld-linux-x86-64.so.2 libc.so.6 libdl.so.2 libm.so.6 libpthread.so.0 libresolv.so.2 librt.so.1; do
    files+=("lib64/$library=$glibc/$library")
  done
  mkdir "$scratch/empty"
  files+=("tmp=$scratch/empty")
}

add_azurite() {
  local node library
  node=$("$fetch" path node)
  files+=("bin/node=$node/bin/node")
  for library in libcrypto.so.3 libgcc_s.so.1 libicu{data,i18n,uc}.so.78 libnode.so.127 libssl.so.3 libstdc++.so.6 \
    libuv.so.1 libz.so.1; do
    files+=("lib/$library=$node/lib/$library")
  done
  cp "$root"/tests/stores/azurite/package*.json "$scratch"
  (cd "$scratch" && "$fetch" run node -- npm ci --silent --ignore-scripts --no-bin-links --no-audit --no-fund --no-update-notifier)
  # It names the mirror that npm used.
  rm "$scratch/node_modules/.package-lock.json"
  files+=("node_modules=$scratch/node_modules")
}

files=()
case $2 in
  */minio@*) files+=("minio=$("$fetch" path minio)/bin/minio") ;;
  */seaweedfs@*)
    files+=("weed=$("$fetch" path stores)/bin/weed")
    add_system
    ;;
  */azurite@*)
    add_azurite
    add_system
    ;;
  *) die "there is no way to make the image $2" ;;
esac
"$root/container/oci-layout.py" "$1" "$2" "${files[@]}"
