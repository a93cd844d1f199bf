#!/usr/bin/env bash
# handover.sh save ARCHIVE STAGE... | load ARCHIVE carries what the pod's recipes need to another checkout or host: the
# named images, the servers that they run beside, and the released build.
set -euo pipefail
# shellcheck source=container/lib.sh
. "$(dirname "$0")/lib.sh"
use_podman
mkdir -p "$cache"
# Gigabytes, and /tmp may be memory.
scratch=$(mktemp -d "$cache/handover.XXXXXX")
trap 'rm -rf "$scratch"' EXIT

# One OCI layout holds a shared layer once. The pod pins its servers by digest, so nothing may be converted.
copy() { skopeo copy --quiet --preserve-digests "$@"; }

# The archive lists stages, not tags, which hold the checkout's ID.
tag_of() { if [[ $1 == *@* ]]; then echo "${1%@*}:${1##*:}"; else image "$1"; fi; }
entry_of() { echo "oci:$scratch/images:$(basename "${1%@*}")"; }

save() {
  local archive=$1 pod=("$root/kube/pod.yaml") name
  shift
  [[ -d $released ]] || die "there is no released build; run \`just released\`"
  if [[ " $* " == *" stores-tests "* ]]; then pod+=("$root/kube/stores.yaml"); fi
  for name in "$@" $(servers "${pod[@]}"); do
    podman image exists "$(tag_of "$name")" || die "there is no image $(tag_of "$name"); run \`just images\`"
    copy --dest-oci-accept-uncompressed-layers "containers-storage:$(tag_of "$name")" "$(entry_of "$name")"
    echo "$name" >>"$scratch/names"
  done
  mkdir -p "$(dirname "$archive")"
  tar --create -C "$scratch" names images -C "$cache" "${released#"$cache"/}" | gzip --fast >"$scratch/archive"
  mv "$scratch/archive" "$archive"
  echo "saved $* in $archive, $(du --block-size=1M "$archive" | cut -f1) MiB"
}

load() {
  local name names theirs=$scratch/${released#"$cache"/}
  tar --extract --gzip --no-same-owner --file "$1" -C "$scratch"
  [[ -f $scratch/names && -d $theirs ]] || die "\`just images-save\` did not write $1, or did so for another release"
  mapfile -t names <"$scratch/names"
  for name in "${names[@]}"; do
    copy "$(entry_of "$name")" "containers-storage:$(tag_of "$name")"
    echo "loaded $(tag_of "$name")"
  done
  mkdir -p "$(dirname "$released")"
  # Under released.sh's lock.
  {
    flock 9
    [[ -d $released ]] || mv "$theirs" "$released"
  } 9>"$released.lock"
}

[[ ${1:-} == save && $# -gt 2 || ${1:-} == load && $# -eq 2 ]] || die "usage: handover.sh save ARCHIVE STAGE... | load ARCHIVE"
"$@"
