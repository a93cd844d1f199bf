# The DuckDB extension. docs/duckdb.md describes it.

builds := "SLATEDB_EXTENSION=" + quote(justfile_directory() / "dist/duckdb/slatedb.duckdb_extension") + " SLATEDB_LIBRARY=" + quote(justfile_directory() / "dist/lib/libslatedb_capi.so") + " SLATEBRIDGE_RELEASED=" + quote(released)
with_duckdb := builds + " PYTHONDONTWRITEBYTECODE=1 " + fetch + " run duckdb --"
sql_tests := "python3 -m pytest fixtures/sql"

# Build dist/duckdb: the extension, and the libduckdb.so that it links to
[group('build')]
dist-duckdb: build
    {{ with_cargo }} {{ fetch }} run duckdb-dev -- sh -euc 'flock "$CARGO_TARGET_DIR/duckdb-extension.lock" make --silent -C crates/slatedb-duckdb \
        OUT="$PWD/dist/duckdb" \
        BUILD="$CARGO_TARGET_DIR/duckdb-extension" RUST_LIB="$CARGO_TARGET_DIR/release/libslatedb_duckdb.a"'

# The SQL tests, with the real CLI, on local folders
[group('test')]
test-duckdb *args: dist-duckdb released
    {{ with_duckdb }} {{ sql_tests }} "$@"

# The same, beside a MinIO on the host
[group('test')]
test-duckdb-minio *args: dist-capi dist-duckdb released
    {{ with_duckdb }} container/with-minio.sh {{ sql_tests }} --s3 "$@"

# DuckLake's own tests on our catalog, if a copy is at DUCKLAKE_SUITE
[group('test')]
test-ducklake *names: dist-duckdb
    {{ with_duckdb }} fixtures/sql/ducklake-suite.sh "$@"

# The SQL tests in the pod, on folders and MinIO
[group('pod')]
e2e-duckdb *args: released
    {{ in_pod }} duckdb-builder {{ job }} duckdb --s3 fixtures/sql "$@"

# Make a small lake in a local folder, and travel in its time
[group('build')]
demo folder="out/demo": dist-duckdb
    @{{ with_duckdb }} examples/duckdb/demo.sh "$1"
