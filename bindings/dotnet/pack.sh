#!/usr/bin/env bash
# pack.sh LIBRARY NOTICES OUT packs Slatebridge into the folder OUT, with that C library and that folder of notices.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

strip --strip-debug -o "$scratch/libslatedb_capi.so" "$1"
cp -r "$2" "$scratch/notices"
dotnet pack "$here/src" --nologo --verbosity quiet --disable-build-servers --configuration Release \
  --source "$scratch" --artifacts-path "$scratch/build" --output "$scratch/packed" \
  -p:Version="$(sed -n 's/^version = "\(.*\)"/\1/p' "$here/../../Cargo.toml")" \
  -p:NativeLibrary="$scratch/libslatedb_capi.so" -p:Notices="$scratch/notices"
"$here/repack.py" "$scratch"/packed/*.nupkg "$3"
