#!/usr/bin/env bash
# install-capi.sh BUILT PREFIX lays out the C library from the folder BUILT, for dist/ and the payload alike.
set -euo pipefail
root=$(dirname "$0")/..

install -D -t "$2/lib" "$1/libslatedb_capi.so"
install -Dm644 -t "$2/include" "$root"/crates/slatedb-capi/include/*.h
install -Dm644 -t "$2/share/doc/slatedb-capi" "$root"/LICENSE-*
