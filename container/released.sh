#!/usr/bin/env bash
# Builds the released commit into the cache, unless it is there: its C library, its extension and its sources.
set -euo pipefail
# shellcheck source=container/lib.sh
. "$(dirname "$0")/lib.sh"

mkdir -p "$(dirname "$released")"
exec {lock}>"$released.lock"
flock "$lock"
[[ ! -d $released ]] || exit 0

git -C "$root" cat-file -e "$released_commit^{commit}" 2>/dev/null ||
  die "this checkout lacks the released commit ${released_commit::7}; in a shallow clone, run \`git fetch --unshallow\`"

echo "==> $released" >&2
work=$released.new
rm -rf "$work"
mkdir -p "$work"/{src,lib,target/debug}
trap 'rm -rf "$work"' EXIT
git -C "$root" archive "$released_commit" | tar -x -C "$work/src"

build=(cargo build --locked --workspace --exclude slatebridge-bench)
# Both builds would give their libraries the same names. So the released one gets a folder of its own, with a copy of
# the checked build's dependencies, taken under cargo's lock.
cd "$root"
container/with-cargo.sh "${build[@]}" {lock}>&-
ours=()
for crate in crates/*/ "$work"/src/crates/*/; do
  crate=$(basename "$crate")
  ours+=("--exclude=$crate-????????????????" "--exclude=${crate//-/_}-*" "--exclude=lib${crate//-/_}[-.]*")
done
shared=${CARGO_TARGET_DIR:-$cache/target}/debug
flock "$shared/.cargo-lock" tar -c --format=posix -C "$shared" "${ours[@]}" .fingerprint build deps |
  tar -x -C "$work/target/debug"

cd "$work/src"
export CARGO_TARGET_DIR=$work/target CARGO_INCREMENTAL=0
container/fetch.py run rust -- "${build[@]}" --config "$root/container/released.toml" {lock}>&-
CXXFLAGS=-O0 container/fetch.py run duckdb-dev -- make --silent -C crates/slatedb-duckdb OUT="$work/duckdb" \
  BUILD="$work/target/extension" RUST_LIB="$work/target/debug/libslatedb_duckdb.a" {lock}>&-
strip --strip-debug -o "$work/lib/libslatedb_capi.so" "$work/target/debug/libslatedb_capi.so"

rm -r "$work/target"
mv "$work" "$released"
