#!/usr/bin/env bash
# dist-duckdb.sh [VERSION] builds the extension in dist/duckdb/VERSION, or for the first pinned DuckDB in dist/duckdb.
# It runs under with-cargo.sh, after the workspace is built.
set -euo pipefail
# shellcheck source=container/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$root"

mapfile -t pinned < <(container/fetch.py versions duckdb)
wanted=${1:-${pinned[0]}}
[[ " ${pinned[*]} " == *" $wanted "* ]] || die "DuckDB $wanted is not among those of container/pins.toml: ${pinned[*]}"
further=
[[ $wanted == "${pinned[0]}" ]] || further=@$wanted

build=$CARGO_TARGET_DIR/duckdb-extension$further
exec container/fetch.py run "duckdb-dev$further" -- flock "$build.lock" make --silent -C crates/slatedb-duckdb \
  OUT="$root/dist/duckdb${1:+/$1}" BUILD="$build" RUST_LIB="$CARGO_TARGET_DIR/release/libslatedb_duckdb.a"
