#!/usr/bin/env bash
# images.sh STAGE... builds the base, MinIO and the named stages of the Containerfile, in that order. The stage
# stores-tests brings the servers that it runs beside. With SLATEBRIDGE_NO_LAYERS set, only the stages that download
# may come from podman's cache.
set -euo pipefail
# shellcheck source=container/lib.sh
. "$(dirname "$0")/lib.sh"
use_podman
# A Zuul job that was handed its images builds none.
[[ -z ${SLATEBRIDGE_IMAGES_LOADED:-} ]] || exit 0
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
  echo "==> $base, from Debian's packages; this takes a minute or two"
  # mmdebstrap copies in these two files of the host's, and expands $1 itself.
  # shellcheck disable=SC2016
  mmdebstrap --quiet --variant=apt --include=ca-certificates \
    --customize-hook='rm -f "$1/etc/resolv.conf" "$1/etc/hostname"' trixie >"$scratch/base.tar"
  podman import --quiet "$scratch/base.tar" "$base" >/dev/null
}

make_server() {
  echo "==> $1"
  container/server-layout.sh "$scratch/server" "$1"
  skopeo copy --quiet --preserve-digests "oci:$scratch/server" "containers-storage:${1%@*}:${1##*:}"
  rm -r "$scratch/server"
}

podman image exists "$base" || make_base
pod=(kube/pod.yaml)
if [[ " $* " == *" stores-tests "* ]]; then pod+=(kube/stores.yaml); fi
for server in $(servers "${pod[@]}"); do
  podman image exists "$server" || make_server "$server"
done
(($#)) || exit 0

id_of() { podman image inspect --format '{{.Id}}' "$1" 2>/dev/null; }
digest() { { id_of "$base" && find Containerfile "$@" -name __pycache__ -prune -o -type f -print0 | sort -z | xargs -0 sha256sum; } | sha256sum; }

# build INPUTS STAGE OPTION... shows what the steps print, without the steps that were cached.
#
# Podman takes seconds to walk a stage's cached steps. So a stamp holds the digest of the stage's inputs and the image
# that came of them, and a finished stage stands in for itself in those that follow.
finished=()
build() {
  local stamp=$build_cache/$checkout-$2.stamp tag
  tag=$(image "$2")
  if [[ ! -f $stamp || $(<"$stamp") != "$1 $(id_of "$tag")" ]]; then
    echo "==> $tag"
    TMPDIR=$build_cache podman build --pull=never --build-arg "BASE_IMAGE=$base" "${finished[@]}" \
      --target "$2" --tag "$tag" "${@:3}" . 2>&1 |
      sed --unbuffered -E '/^(\[[0-9/]+\] )?(STEP|COMMIT) |^--> |^Successfully tagged|^[0-9a-f]{64}$/d'
    echo "$1 $(id_of "$tag")" >"$stamp"
  fi
  finished+=(--build-context "$2=container-image://$tag")
}

downloads=(rust crates wiredtiger-source engine-base duckdb-base dotnet-base pytest)
if [[ " $* " == *" slatedb-duckdb-further "* ]]; then downloads+=(duckdb-further-dev); fi
inputs=$(digest container Cargo.toml Cargo.lock crates/*/Cargo.toml)
for stage in "${downloads[@]}"; do
  build "$inputs" "$stage" "${online[@]}"
done

mapfile -t context < <(sed -n 's/^!//p' .containerignore)
inputs=$(digest "${context[@]}")
for stage in "$@"; do
  [[ " ${downloads[*]} " == *" $stage "* ]] || build "$inputs" "$stage" --network=none ${SLATEBRIDGE_NO_LAYERS:+--no-cache}
done
echo "images are up to date: $*"
