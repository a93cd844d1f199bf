#!/usr/bin/env bash
# address.sh [PYTEST-ARGUMENT...] runs the SQL tests and the example engine under AddressSanitizer, with the C++ under
# UBSan too. Rust's checks call GCC's runtime, which is preloaded into the stock DuckDB.
set -euo pipefail
# shellcheck source=tests/sanitizers/lib.sh
. "$(dirname "$0")/lib.sh" address
laid_out=$CARGO_TARGET_DIR/$checkout
fetch=$root/container/fetch.py

container/with-cargo.sh cargo build --locked --package={slatedb-capi,slatedb-duckdb,slatebridge-ffi} --lib \
  --example planted-faults
install -CD "$built/libslatedb_capi.so" "$laid_out/lib/libslatedb_capi.so.1"
ln -sf libslatedb_capi.so.1 "$laid_out/lib/libslatedb_capi.so"
install -CDm644 -t "$laid_out/include" crates/slatedb-capi/include/*.h
make --silent -C examples/engine PREFIX="$laid_out" BUILD="$laid_out/engine" SANITIZE=address
flags='-fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all'
# The name changes with the content, so that the Makefile notices.
planted=$laid_out/planted-$(sha256sum <tests/sanitizers/planted.hpp | cut -c1-10).hpp
cp tests/sanitizers/planted.hpp "$planted"
CXXFLAGS="-O0 -g1 $flags -include $planted" LDFLAGS=$flags "$fetch" run duckdb-dev -- make --silent \
  -C crates/slatedb-duckdb OUT="$laid_out/duckdb" BUILD="$laid_out/objects" RUST_LIB="$built/libslatedb_duckdb.a"

eval "$("$fetch" env duckdb)"
export SLATEDB_EXTENSION=$laid_out/duckdb/slatedb.duckdb_extension SLATEDB_LIBRARY=$laid_out/lib/libslatedb_capi.so
export SLATEBRIDGE_RELEASED=$released PYTHONDONTWRITEBYTECODE=1
# ASan finds the function that throws only if the C++ library is there from the start.
preload="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)"

load=(env LD_PRELOAD="$preload" "$DUCKDB_CLI" -unsigned -init /dev/null -c "LOAD '${SLATEDB_EXTENSION//\'/\'\'}'")
"${load[@]}"
caught overflow 'runtime error: signed integer overflow' env PLANTED=overflow "${load[@]}"
caught in-c++ 'heap-use-after-free.*\n.*\n +#0 .*planted' env PLANTED=in-c++ "${load[@]}"
# Inlined frames share the address of the access.
caught in-rust '(?s)heap-use-after-free.*#0 (\w+) .*#\d+ \1 in slate_error_message' env PLANTED=in-rust "${load[@]}"
caught in-slatedb 'heap-use-after-free.*\n.*\n +#0 .*slatedb.*Settings.*validate' "$built/examples/planted-faults" free

# A test may expect a process to end, so reports go to files, and any file fails the job.
# The tests give the CLI none of their environment. Python does not free its own memory at exit.
options=log_path=$reports/report:allocator_may_return_null=1
printf '#!/usr/bin/env bash\nexec env LD_PRELOAD=%q ASAN_OPTIONS=%q RUST_MIN_STACK=%q %q "$@"\n' \
  "$preload" "$options" "$RUST_MIN_STACK" "$DUCKDB_CLI" >"$laid_out/cli"
chmod +x "$laid_out/cli"
failed=0
# Two tests cap the address space, of which ASan reserves terabytes.
DUCKDB_CLI=$laid_out/cli LD_PRELOAD=$preload ASAN_OPTIONS=$options:detect_leaks=0 python3 -m pytest -n auto \
  --junitxml out/asan-whole.xml -k 'not address_space and not no_memory_to_write' tests/sql "$@" || failed=1
rm -rf "$laid_out/db"
LD_LIBRARY_PATH=$laid_out/lib ASAN_OPTIONS=$options "$laid_out/engine/table-engine" "file://$laid_out/db" || failed=1

if compgen -G "$reports/report.*"; then
  head -n 60 "$reports"/report.*
  die "a sanitizer has reported; see out/sanitizers/address"
fi
exit "$failed"
