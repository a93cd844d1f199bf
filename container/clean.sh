#!/usr/bin/env bash
# clean.sh images | all removes this checkout's pod and images. With `all` it also removes its outputs and, unless
# another checkout still has images, what checkouts share.
set -euo pipefail
# shellcheck source=container/lib.sh
. "$(dirname "$0")/lib.sh"

tags() {
  if command -v podman >/dev/null; then
    podman images --format '{{.Repository}}:{{.Tag}}' | sed -nE "\\#^localhost/slatebridge/.*:$1\$#p" | sort -u
  fi
}

if command -v podman >/dev/null; then
  use_podman
  "$root/container/pod.sh" down
  tags "$checkout" | xargs -r podman rmi >/dev/null
fi
[[ $1 == all ]] || exit 0

rm -rf "$root/dist" "$root/out" "$cache/workers/$checkout" "$checked"
if [[ -n $(tags '[0-9a-f]{10}') ]]; then
  echo "another checkout has images, so the base image and the caches in $cache stay"
  exit 0
fi
if command -v podman >/dev/null; then
  # An interrupted build leaves working containers, which hold on to their images.
  podman image prune --force --external --filter "label=$label" >/dev/null
  tags '.*' | xargs -r podman rmi --force >/dev/null
  remove "$cache/images"
fi
rm -rf "$cache"/{checked,containers.conf,downloads,mypy,released,target,target-packages,tools,workers}
rmdir --ignore-fail-on-non-empty "$cache"
echo "removed the pod, the images, dist/, out/ and the caches"
