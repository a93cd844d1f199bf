#!/usr/bin/env bash
# Builds the C library's payload twice, with no layer, download or compiler cache, and
# fails unless the two are byte for byte the same.
set -euo pipefail
# shellcheck source=container/lib.sh
. "$(dirname "$0")/lib.sh"
use_podman
cd "$root"

container/images.sh
scratch=$(mktemp -d "$cache/reproducible.XXXXXX")
trap 'remove "$scratch"' EXIT

for build in first second; do
  mkdir "$scratch/$build-cache"
  TMPDIR=$scratch/$build-cache podman build --no-cache --layers=false --pull=never "${online[@]}" \
    --build-arg "BASE_IMAGE=$base" --target slatedb-capi --output "type=local,dest=$scratch/$build" .
done

cd "$scratch"
diff --recursive --no-dereference first second
sha256sum {first,second}/usr/local/lib/libslatedb_capi.so.1
echo "the two payloads are byte-identical"
