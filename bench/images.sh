#!/usr/bin/env bash
# Times `just images` in a copy of the checkout: with no layer, download or compiler cache; with nothing changed; and
# after a one-line change in the core.
set -euo pipefail
# shellcheck source=container/lib.sh
. "$(dirname "$0")/../container/lib.sh"
use_podman
scratch=$(mktemp -d "$cache/bench-images.XXXXXX")
trap 'remove "$scratch"' EXIT

copy_checkout "$scratch/checkout"
cd "$scratch/checkout"
# Every stage descends from the one that copies this file, so no layer is found again.
echo "# $scratch" >>container/apt-install.sh
export SLATEBRIDGE_IMAGE_CACHE=$scratch/cache

seconds() {
  local began=$SECONDS
  just images >&2
  echo $((SECONDS - began))
}
cold=$(seconds)
unchanged=$(seconds)
sed -i 's/^const BATCH_BYTES: usize = 1 << 20;/const BATCH_BYTES: usize = 1 << 19;/' crates/slatebridge/src/scan/mod.rs
cmp -s crates/slatebridge/src/scan/mod.rs "$root/crates/slatebridge/src/scan/mod.rs" && die "the line to change is gone"
changed=$(seconds)

just clean-images >&2
awk -v cold="$cold" -v unchanged="$unchanged" -v changed="$changed" 'BEGIN {
  printf "cold: %d s\nnothing changed: %d s, %.1f%%\none line changed: %d s, %.1f%%\n",
    cold, unchanged, 100 * unchanged / cold, changed, 100 * changed / cold
}'
