# What holds today's code to the released commit. docs/guides/packages.md describes it.

released := shell('. container/lib.sh && echo "$released"')

# Build the released commit's C library and extension into the cache, once
[group('build')]
released:
    container/released.sh

# Check that the published Rust crates still have the public API of the release
[group('test')]
test-api:
    {{ fetch }} run rust pytest -- python3 -B -m pytest -q -p no:cacheprovider ci/api
    {{ with_cargo }} python3 -B ci/api/check.py

# Read and write what the released build stored, and let it read what today's stores
[group('test')]
test-compatibility *args: checked-duckdb released
    {{ with_checked }} python3 -m pytest -n auto tests/compatibility "$@"

# The same in the pod, on folders and MinIO
[group('pod')]
e2e-compatibility *args: released
    {{ in_pod }} duckdb-builder {{ job }} compatibility -n auto --s3 tests/compatibility "$@"

# Have the released build write the databases that fixtures/stored lacks
[group('build')]
store-fixtures: released
    {{ with_duckdb }} env PYTHONPATH=tests/harness SLATEDB_LIBRARY={{ quote(released / "lib/libslatedb_capi.so") }} \
        python3 tests/compatibility/store.py
