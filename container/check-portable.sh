#!/usr/bin/env bash
# check-portable.sh LIBRARY... fails if a library could not load on Debian 12, or would
# look for its dependencies in a folder of the build.
set -euo pipefail

# What Debian 12's libc6 and libstdc++6 provide.
declare -A newest=([GLIBC]=2.36 [GLIBCXX]=3.4.30 [CXXABI]=1.3.13)

status=0
for library in "$@"; do
  facts=$(readelf --wide --dynamic --version-info "$library")
  needs=
  for family in "${!newest[@]}"; do
    needed=$(sed -nE "s/.*Name: ${family}_([0-9.]+) .*/\1/p" <<<"$facts" | sort -V | tail -n1)
    needs+=${needed:+ ${family}_$needed}
    if ! printf '%s\n' "$needed" "${newest[$family]}" | sort -VC; then
      echo "$library needs ${family}_$needed, but Debian 12 has ${family}_${newest[$family]}" >&2
      status=1
    fi
  done
  if grep -E '\((RPATH|RUNPATH)\).*(\[|:)/' <<<"$facts" >&2; then
    echo "$library searches an absolute path for its dependencies" >&2
    status=1
  fi
  echo "$library needs$needs"
done
exit "$status"
