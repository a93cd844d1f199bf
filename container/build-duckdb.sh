#!/usr/bin/env bash
# Runs in an image: build-duckdb.sh PREFIX [MAKE-VARIABLE=VALUE...] builds the extension and installs it.
set -euo pipefail
# shellcheck source=/dev/null
. /opt/duckdb-dev/env.sh

/opt/cargo-build.sh /tmp/built libslatedb_duckdb.a
make --silent -C /src/crates/slatedb-duckdb CXX='ccache g++' BUILD=/tmp/built \
  RUST_LIB=/tmp/built/libslatedb_duckdb.a OUT="$1/lib/slatedb" "${@:2}"
/src/container/check-portable.sh "$1"/lib/slatedb/*
install -Dm644 -t "$1/share/doc/slatedb-duckdb" /notices/slatedb-duckdb/*
rm -r /tmp/built
