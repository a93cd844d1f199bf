#!/usr/bin/env bash
# pack.sh BUILDS NOTICES OUT makes the folder OUT an extension repository. BUILDS is laid out as dist/duckdb is. NOTICES
# is the folder of the first build's, and NOTICES-VERSION that of a further one's.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=container/lib.sh
. "$here/../../../container/lib.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

builds=$(duckdb_builds "$1")
while read -r duckdb folder; do
  file=$folder/slatedb.duckdb_extension
  if [[ -e $folder/libduckdb.so ]]; then
    (cd "$folder" && g++ -std=c++17 -O2 -Wall -Wextra -Werror -shared -fPIC -Wl,-z,nodelete \
      "$here/bundle.cpp" -ldl -o "$scratch/bundle")
    "$here/../footer.sh" "$(version)" "$duckdb" linux_amd64 >>"$scratch/bundle"
    file=$scratch/bundle
  fi
  mkdir -p "$3/v$duckdb/linux_amd64"
  gzip --fast --no-name --stdout "$file" >"$3/v$duckdb/linux_amd64/slatedb.duckdb_extension.gz"
  notices=$2
  [[ $folder == "$1" ]] || notices+=-$duckdb
  install -Dm644 -t "$3/v$duckdb/notices" "$notices"/*
done <<<"$builds"
