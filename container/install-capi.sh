#!/usr/bin/env bash
# install-capi.sh BUILT NOTICES PREFIX lays out the C library from the folder BUILT, for a host and the payload alike.
set -euo pipefail
built=$1 notices=$2 prefix=$3
crate=$(dirname "$0")/../crates/slatedb-capi
version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$crate/../../Cargo.toml")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Rust's archive exports all of its dependencies, which would clash with a host's own zstd or
# Rust. So it is linked into one object, in which only our functions stay global.
nm --dynamic --defined-only --just-symbols "$built/libslatedb_capi.so" >"$scratch/exported"
sed 's/^/--undefined=/' "$scratch/exported" >"$scratch/roots"
ld --relocatable --gc-sections --strip-debug --force-group-allocation "@$scratch/roots" \
  -o "$scratch/slatedb_capi.o" "$built/libslatedb_capi.a"
objcopy --keep-global-symbols="$scratch/exported" --remove-section=.llvmbc --remove-section=.llvmcmd "$scratch/slatedb_capi.o"
ar rcsD "$scratch/libslatedb_capi.a" "$scratch/slatedb_capi.o"

for template in "$crate"/install/*; do
  sed "s/@VERSION@/$version/" "$template" >"$scratch/${template##*/}"
done

install -D "$built/libslatedb_capi.so" "$prefix/lib/libslatedb_capi.so.1"
ln -sf libslatedb_capi.so.1 "$prefix/lib/libslatedb_capi.so"
install -Dm644 -t "$prefix/lib" "$scratch/libslatedb_capi.a"
install -Dm644 -t "$prefix/lib/pkgconfig" "$scratch"/*.pc
install -Dm644 -t "$prefix/lib/cmake/slatedb-capi" "$scratch"/*.cmake
install -Dm644 -t "$prefix/include" "$crate"/include/*.h
[[ $notices -ef $prefix/share/doc/slatedb-capi ]] || install -Dm644 -t "$prefix/share/doc/slatedb-capi" "$notices"/*
