#!/usr/bin/env bash
# reproducible.sh RELEASE-ARGUMENT... makes a release here, and again in a copy of the checkout that has no layer and no
# compiler cache. It fails unless the two are byte for byte the same, as must be WiredTiger's payload.
set -euo pipefail
# shellcheck source=container/lib.sh
. "$(dirname "$0")/lib.sh"
use_podman
mkdir -p "$cache"
scratch=$(mktemp -d "$cache/reproducible.XXXXXX")
copy=$scratch/checkout
trap '"$copy/container/clean.sh" images || true; remove "$scratch"' EXIT
copy_checkout "$copy"

# build CHECKOUT RELEASE-ARGUMENT...
build() (
  # shellcheck source=/dev/null
  . "$1/container/lib.sh"
  "$1/container/images.sh" wiredtiger
  "$1/container/release.sh" "${@:2}"
  rm -rf "$scratch/wiredtiger-$checkout"
  unpack wiredtiger "$scratch/wiredtiger-$checkout"
)
same() { diff --recursive --brief --no-dereference "$@"; }

build "$root" "$@"
export SLATEBRIDGE_IMAGE_CACHE=$scratch/cache SLATEBRIDGE_NO_LAYERS=1
build "$copy" "$@"
same "$scratch"/wiredtiger-*
same {"$root","$copy"}/out/release
cat "$copy/out/release/SHA256SUMS"

echo "==> the planted fault: a build that packs the time"
SOURCE_DATE_EPOCH=$(date +%s) build "$copy" "$@"
if same {"$root","$copy"}/out/release; then die "the comparison missed the planted fault"; fi
echo "the two builds are byte-identical, and the planted fault was caught"
