# The checked build, which the tests on the host run: quick to compile, with Rust's debug assertions and overflow checks,
# and the C++ under UBSan. It is laid out as dist/ is. The tests in the pod run what ships.

checked := shell('. container/lib.sh && echo "$checked"')
checked_builds := "SLATEDB_EXTENSION=" + quote(checked / "duckdb/slatedb.duckdb_extension") + " SLATEDB_LIBRARY=" + quote(checked / "lib/libslatedb_capi.so") + " SLATEBRIDGE_COMMAND=" + quote(checked / "bin/slatebridge") + " SLATEBRIDGE_RELEASED=" + quote(released)
with_checked := checked_builds + " PYTHONDONTWRITEBYTECODE=1 " + fetch + " run duckdb --"

[private]
checked-rust:
    {{ with_cargo }} cargo build --locked --workspace --exclude slatebridge-bench
    {{ with_cargo }} sh -c 'exec 9>"$CARGO_TARGET_DIR/checked.lock" && flock 9 \
        && install -CD "$CARGO_TARGET_DIR/debug/libslatedb_capi.so" "$0/lib/libslatedb_capi.so" \
        && install -CD "$CARGO_TARGET_DIR/debug/slatebridge" "$0/bin/slatebridge"' {{ quote(checked) }}

[private]
checked-duckdb: checked-rust
    {{ with_cargo }} container/dist-duckdb.sh --checked

[private]
checked-duckdb-further: checked-rust
    for version in {{ further_duckdbs }}; do {{ with_cargo }} container/dist-duckdb.sh --checked "$version"; done

[private]
checked-dotnet: checked-rust dist-licenses
    {{ fetch }} run dotnet -- bindings/dotnet/pack.sh {{ quote(checked / "lib/libslatedb_capi.so") }} \
        dist/share/doc/slatebridge-dotnet {{ quote(checked / "dotnet") }}
