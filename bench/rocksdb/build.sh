#!/usr/bin/env bash
# build.sh INCLUDE LIB FOLDER builds the two workers of the comparison with RocksDB into FOLDER. Needs librocksdb-dev.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
spike=$here/../../fixtures/spike
compile=(g++ -std=c++17 -O2 -g1 -Wall -Wextra -Wpedantic -Werror -pthread "-I$spike" "-I$here/../c")
mkdir -p "$3"

"${compile[@]}" "-I$1" -o "$3/slatebridge" "$here/slatebridge.cpp" "$spike/client.cpp" \
  "-L$2" -Wl,-rpath,"$(realpath "$2")" -lslatedb_capi
"${compile[@]}" -o "$3/rocksdb" "$here/rocksdb.cpp" -lrocksdb
