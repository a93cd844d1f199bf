# Stores other than MinIO. docs/guides/stores.md describes them.

# The spike, the SQL tests, fencing and a many-writer lake on each store: [--short] [seaweedfs azurite gcs r2 express]
[group('jobs')]
stores *args: released
    container/images.sh wiredtiger payload-check slatedb-capi slatedb-duckdb engine-builder duckdb-builder engine-tests \
        stores-tests
    trap 'container/pod.sh --stores down' EXIT; container/pod.sh --stores up; \
        container/pod.sh --stores run --env=PYTHONPATH=/src/tests/harness --env=DUCKDB_AZURE=/azure.duckdb_extension \
            --volume="$({{ fetch }} path stores)/azure.duckdb_extension:/azure.duckdb_extension:ro" stores-tests \
            python3 tests/stores/run.py "$@"
