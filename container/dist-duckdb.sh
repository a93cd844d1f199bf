#!/usr/bin/env bash
# dist-duckdb.sh [--checked] [VERSION] builds the extension in dist/duckdb/VERSION, or for the first pinned DuckDB in
# dist/duckdb. It runs under with-cargo.sh, after the workspace is built. See just/checked.just for the option.
set -euo pipefail
# shellcheck source=container/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$root"

built=$CARGO_TARGET_DIR/release dist=$root/dist
if [[ ${1:-} == --checked ]]; then
  shift
  built=$CARGO_TARGET_DIR/debug dist=$checked
  # The check of virtual tables needs type information that DuckDB's library does not export.
  ubsan='-fsanitize=undefined -fno-sanitize=vptr -fno-sanitize-recover=all'
  export CXXFLAGS="-O0 $ubsan" LDFLAGS="-Wl,--strip-debug $ubsan"
fi

mapfile -t pinned < <(container/fetch.py versions duckdb)
wanted=${1:-${pinned[0]}}
[[ " ${pinned[*]} " == *" $wanted "* ]] || die "DuckDB $wanted is not among those of container/pins.toml: ${pinned[*]}"
further=
[[ $wanted == "${pinned[0]}" ]] || further=@$wanted

build=$built/duckdb-extension$further
exec container/fetch.py run "duckdb-dev$further" -- flock "$build.lock" make --silent -C crates/slatedb-duckdb \
  OUT="$dist/duckdb${1:+/$1}" BUILD="$build" RUST_LIB="$built/libslatedb_duckdb.a"
