#!/usr/bin/env bash
# pod.sh [--stores] up | down | run [PODMAN-OPTION...] IMAGE COMMAND... manages this checkout's pod, or with --stores a
# second one that also has the servers of kube/stores.yaml.
set -euo pipefail
# shellcheck source=container/lib.sh
. "$(dirname "$0")/lib.sh"
use_podman
pod=slatebridge-$checkout files=("$root/kube/pod.yaml") client=engine-builder
if [[ ${1:-} == --stores ]]; then
  shift
  pod+=-stores files+=("$root/kube/stores.yaml") client=stores-tests
fi

is_up() { [[ $(podman container inspect --format '{{.State.Running}}' "$pod-minio" 2>/dev/null) == true ]]; }
need_image() { podman image exists "$1" || die "there is no image $1; run \`just images\`"; }

# Unlike `kube down`, this also takes an absent, paused or half-made pod.
remove_pods() { podman pod rm --force --ignore --time 0 "$@" >/dev/null; }
down() { remove_pods "$pod" "$pod-stores"; }

up() {
  local needed
  for needed in $(servers "${files[@]}") "$(image "$client")"; do need_image "$needed"; done
  if ! is_up; then
    remove_pods "$pod"
    sed "s/^  name: slatebridge$/  name: $pod/" "${files[@]}" | podman kube play --network none - >/dev/null
  fi
  run "$client" container/make-bucket.sh
  echo "pod $pod is up"
}

# The checkout is mounted, not copied, so that editing a test rebuilds no image.
run() {
  local options=()
  while [[ $1 == -* ]]; do
    options+=("$1")
    shift
  done
  need_image "$(image "$1")"
  is_up || die "the pod is not up; run \`just up\`"
  mkdir -p "$root/out"
  if [[ -d $released ]]; then options+=(--volume "$released:/released:ro" --env SLATEBRIDGE_RELEASED=/released); fi
  podman run --rm --init --pull=never --pod "$pod" --http-proxy=false --pids-limit=-1 --security-opt label=disable \
    --volume "$root:/src:ro" --volume "$root/out:/out" --workdir /src \
    --env-file "$root/container/s3.env" --env SLATEBRIDGE_OUT=/out --env PYTHONDONTWRITEBYTECODE=1 \
    --env 'SLATEBRIDGE_JOB_*' "${options[@]}" "$(image "$1")" "${@:2}"
}

case ${1:-} in
  up | down | run) "$@" ;;
  *) die "usage: pod.sh [--stores] up | down | run [PODMAN-OPTION...] IMAGE COMMAND..." ;;
esac
