#!/usr/bin/env bash
# Runs in an image: build-duckdb.sh PREFIX [MAKE-VARIABLE=VALUE...] builds the extension and installs it.
# FURTHER names a further version of DuckDB to build it for.
set -euo pipefail
dev=/opt/duckdb-dev out=$1/lib/slatedb artifact=slatedb-duckdb
if [[ -n ${FURTHER:-} ]]; then dev=/opt/duckdb-further/$FURTHER out+=/$FURTHER artifact+=-$FURTHER; fi
# shellcheck source=/dev/null
. "$dev/env.sh"

/opt/cargo-build.sh /tmp/built libslatedb_duckdb.a
make --silent -C /src/crates/slatedb-duckdb CXX='ccache g++' BUILD=/tmp/built \
  RUST_LIB=/tmp/built/libslatedb_duckdb.a OUT="$out" "${@:2}"
/src/container/check-portable.sh "$out"/*
install -Dm644 -t "$1/share/doc/$artifact" "/notices/$artifact"/*
rm -r /tmp/built
