# Stores other than MinIO. docs/stores.md describes them.

# The spike, the SQL tests, fencing and a many-writer lake on each store: [--short] [seaweedfs azurite gcs r2 express]
[group('jobs')]
stores *args: dist-capi dist-duckdb released
    {{ with_duckdb }} {{ fetch }} run stores node -- fixtures/stores/run.sh "$@"
