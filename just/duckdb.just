# The DuckDB extension. docs/reference/duckdb.md describes it.

builds := "SLATEDB_EXTENSION=" + quote(justfile_directory() / "dist/duckdb/slatedb.duckdb_extension") + " SLATEDB_LIBRARY=" + quote(justfile_directory() / "dist/lib/libslatedb_capi.so") + " SLATEBRIDGE_RELEASED=" + quote(released)
with_duckdb := builds + " PYTHONDONTWRITEBYTECODE=1 " + fetch + " run duckdb --"
sql_tests := "python3 -m pytest tests/sql"
further_duckdbs := "$(" + fetch + " versions duckdb | tail -n +2)"

# just gives a recipe all the words after it, so those that are no version are handed back.

# Build dist/duckdb, or dist/duckdb/VERSION: the extension, and the libduckdb.so that it links to
[group('build')]
dist-duckdb *version: build
    @version=; if [[ ${1:-} =~ ^v?[0-9] ]]; then version=${1#v}; shift; fi; \
        {{ with_cargo }} container/dist-duckdb.sh "$version"; \
        cd {{ quote(invocation_directory()) }}; \
        if (($#)); then {{ quote(just_executable()) }} --justfile {{ quote(justfile()) }} "$@"; fi

# The SQL tests, with the real CLI, on local folders
[group('test')]
test-duckdb *args: checked-duckdb released
    {{ with_checked }} {{ sql_tests }} -n auto "$@"

# The same, beside a MinIO on the host
[group('test')]
test-duckdb-minio *args: checked-duckdb released
    {{ with_checked }} container/with-minio.sh {{ sql_tests }} -n auto --s3 "$@"

# The SQL tests on the further DuckDBs; then one store, the wheel and the repository under every one
[group('test')]
test-duckdb-versions: checked-duckdb checked-duckdb-further dist-licenses released
    for version in {{ further_duckdbs }}; do \
        {{ checked_builds }} SLATEDB_EXTENSION={{ quote(checked) }}"/duckdb/$version/slatedb.duckdb_extension" \
            PYTHONDONTWRITEBYTECODE=1 {{ fetch }} run "duckdb@$version" -- {{ sql_tests }}; \
    done
    {{ with_checked }} container/with-minio.sh python3 -m pytest --s3 tests/versions

# DuckLake's own tests on our catalog, from the copy at DUCKLAKE_SUITE
[group('test')]
test-ducklake *names: checked-duckdb
    {{ with_checked }} tests/sql/ducklake-suite.sh "$@"

# The SQL tests in the pod, on folders and MinIO
[group('pod')]
e2e-duckdb *args: released
    {{ in_pod }} duckdb-builder {{ job }} duckdb -n auto --s3 tests/sql "$@"

# Make a small lake in a local folder, and travel in its time
[group('build')]
demo folder="out/demo": dist-duckdb
    @{{ with_duckdb }} examples/duckdb/demo.sh "$1"
