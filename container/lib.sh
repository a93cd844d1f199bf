# shellcheck shell=bash disable=SC2034
# Sourced by the scripts that run on the host, which use these variables.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
cache=${SLATEBRIDGE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/slatebridge}
# Tags images and names the pod, so that two checkouts can run at once.
checkout=$(sha256sum <<<"$root" | cut -c1-10)
base=${BASE_IMAGE:-localhost/slatebridge/base:trixie}
# For a build that downloads. The host's CA bundle is a secret, so no layer keeps it.
online=(--network=host --secret "id=ca,src=${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}")

# Where just/checked.just lays out the build that the tests on the host run.
checked=$cache/checked/$checkout

# The last release, and where released.sh builds it.
released_commit=0615a26d3e7f1e75bbbefd9f4e731c27a87ab7e8
released=$cache/released/${released_commit::7}

# Marks every stage, tagged or not, for `just clean`.
label=org.slatebridge.stage

# A rootless build leaves files of other user ids in its cache mounts.
remove() { if ((EUID == 0)); then rm -rf "$1"; else podman unshare rm -rf "$1"; fi; }

die() {
  echo "error: $*" >&2
  exit 1
}

version() { sed -n 's/^version = "\(.*\)"/\1/p' "$root/Cargo.toml"; }
image() { echo "localhost/slatebridge/$1:$checkout"; }
# servers FILE... prints the images that files of kube/ pin.
servers() { awk '$1 == "image:" { print $2 }' "$@"; }

# unpack STAGE FOLDER copies out the files of a payload.
unpack() {
  local container
  container=$(podman create "$(image "$1")" /nothing)
  mkdir -p "$2"
  podman export "$container" | tar --extract --no-same-owner --directory "$2"
  podman rm "$container" >/dev/null
}

# copy_checkout FOLDER makes a clone that has this checkout's uncommitted changes too.
copy_checkout() {
  git clone --quiet --no-checkout "$root" "$1"
  git -C "$1" reset --quiet
  git -C "$root" ls-files -z --cached --others --exclude-standard |
    tar -C "$root" --null --ignore-failed-read -cT - | tar -C "$1" --touch -x
}

# duckdb_builds FOLDER prints the DuckDB version and the folder of each extension in a folder laid out as dist/duckdb is.
duckdb_builds() {
  local first further
  "$root/container/fetch.py" versions duckdb | {
    read -r first
    echo "$first $1"
    while read -r further; do
      if [[ -d $1/$further ]]; then echo "$further $1/$further"; fi
    done
  }
}

# Nested hosts need two settings that others do not. CONTAINERS_CONF replaces the
# distribution's file, so ours starts as a copy of it.
use_podman() {
  command -v podman >/dev/null || die "podman is not installed; ./justw installs it"
  if ((EUID != 0)) && ! getsubids "$(id -un)" &>/dev/null; then
    die "without root, podman needs a range of 65536 user ids. Run this as root, with a range that /etc/subuid lacks:
  usermod --add-subuids FIRST-LAST --add-subgids FIRST-LAST $(id -un)"
  fi
  [[ -z ${CONTAINERS_CONF:-} ]] || return 0
  local edits=() capabilities processes conf
  # crun refuses to run on hybrid cgroups.
  if [[ $(stat -fc %T /sys/fs/cgroup) != cgroup2fs ]]; then
    edits+=(-e '/^\[engine\]/a runtime = "runc"')
    export PODMAN_IGNORE_CGROUPSV1_WARNING=1
  fi
  # Root's default limits lie above the hard ones, which takes CAP_SYS_RESOURCE (bit 24).
  capabilities=$(awk '/^CapEff/ { print $2 }' /proc/self/status)
  if ((EUID == 0 && (16#$capabilities >> 24 & 1) == 0)); then
    # podman first lowers its own process limit to pid_max.
    processes=$({ ulimit -Hu; cat /proc/sys/kernel/pid_max; } | sort -V | head -n1)
    edits+=(-e "/^\[containers\]/a default_ulimits = [\"nofile=$(ulimit -Hn):$(ulimit -Hn)\", \"nproc=$processes:$processes\"]")
  fi
  ((${#edits[@]})) || return 0
  mkdir -p "$cache"
  conf=$(mktemp "$cache/containers.conf.XXXXXX")
  sed "${edits[@]}" /usr/share/containers/containers.conf >"$conf"
  mv "$conf" "$cache/containers.conf"
  export CONTAINERS_CONF=$cache/containers.conf
}
