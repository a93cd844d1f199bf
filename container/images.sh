#!/usr/bin/env bash
# images.sh STAGE... builds the base, MinIO and the named stages of the Containerfile.
set -euo pipefail
# shellcheck source=container/lib.sh
. "$(dirname "$0")/lib.sh"
use_podman
cd "$root"

# podman keeps its cache mounts under TMPDIR.
build_cache=${SLATEBRIDGE_IMAGE_CACHE:-$cache/images}
mkdir -p "$cache" "$build_cache"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

make_base() {
  if [[ -n ${BASE_IMAGE:-} ]]; then
    podman pull "$base"
    return
  fi
  echo "==> $base"
  # mmdebstrap copies in these two files of the host's, and expands $1 itself.
  # shellcheck disable=SC2016
  mmdebstrap --quiet --variant=apt --include=ca-certificates \
    --customize-hook='rm -f "$1/etc/resolv.conf" "$1/etc/hostname"' trixie >"$scratch/base.tar"
  podman import --quiet "$scratch/base.tar" "$base" >/dev/null
}

make_minio() {
  local pinned
  pinned=$(minio_image)
  echo "==> $pinned"
  container/minio-image.py "$(container/fetch.py path minio)/bin/minio" "$scratch/minio" "${pinned#*@}"
  skopeo copy --quiet --preserve-digests "oci:$scratch/minio" "containers-storage:${pinned%@*}:${pinned##*:}"
}

# build STAGE OPTION... shows what the steps print, without the steps that were cached.
build() {
  echo "==> $(image "$1")"
  TMPDIR=$build_cache podman build --pull=never --build-arg "BASE_IMAGE=$base" \
    --label "$label=1" --target "$1" --tag "$(image "$1")" "${@:2}" . 2>&1 |
    sed --unbuffered -E '/^(\[[0-9/]+\] )?(STEP|COMMIT) |^--> |^Successfully tagged|^[0-9a-f]{64}$/d'
}

podman image exists "$base" || make_base
podman image exists "$(minio_image)" || make_minio

# Everything that decides a stage's content, and the image that came of it. Walking
# cached steps takes podman seconds for each stage; comparing this takes none.
sources=$(
  podman image inspect --format '{{.Id}}' "$base"
  mapfile -t context < <(sed -n 's/^!//p' .containerignore)
  find Containerfile "${context[@]}" -name __pycache__ -prune -o -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum
)
state() { echo "$sources $(podman image inspect --format '{{.Id}}' "$(image "$1")" 2>/dev/null)"; }
stamp() { echo "$build_cache/$checkout-$1.stamp"; }

stale=()
for stage in "$@"; do
  [[ -f $(stamp "$stage") && $(<"$(stamp "$stage")") == "$(state "$stage")" ]] || stale+=("$stage")
done
if ((${#stale[@]})); then
  build fetched "${online[@]}"
  for stage in "${stale[@]}"; do
    build "$stage" --network=none
    state "$stage" >"$(stamp "$stage")"
  done
fi
echo "images are up to date: $*"
