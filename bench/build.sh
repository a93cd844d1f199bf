#!/usr/bin/env bash
# build.sh FOLDER builds the workers against dist/. Needs with-cargo.sh and the pinned group `dotnet`.
set -euo pipefail
cd "$(dirname "$0")/.."
mkdir -p "$1"

cargo build --release --locked --workspace --bin slatebridge-bench
cp "$CARGO_TARGET_DIR/release/slatebridge-bench" "$1/rust"
g++ -std=c++17 -O2 -Wall -Wextra -Wpedantic -Werror -pthread -Ifixtures/spike -Idist/include -o "$1/c" \
  bench/c/worker.cpp fixtures/spike/{client,raw_store}.cpp -Ldist/lib -Wl,-rpath,"$PWD/dist/lib" -lslatedb_capi -lcurl
bench/rocksdb/build.sh dist/include dist/lib "$1"
bindings/dotnet/build-app.sh dist/dotnet bench/dotnet "$1/dotnet"
