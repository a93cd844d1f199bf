# Many processes on one table store. docs/writers.md describes it.

writers_tests := "python3 -m pytest -q -p no:cacheprovider --s3 fixtures/sql/test_transfers.py fixtures/sql/test_writers.py"

# Transfers under SIGKILL, SIGSTOP and lost replies, and eight writers of one lake
[group('pod')]
fencing-writers seed=env("SLATEBRIDGE_JOB_SEED", "1") rounds=env("SLATEBRIDGE_JOB_ROUNDS", "20"):
    {{ in_pod }} duckdb-builder env SLATEBRIDGE_JOB_SEED={{ quote(seed) }} SLATEBRIDGE_JOB_ROUNDS={{ quote(rounds) }} \
        {{ writers_tests }} --junitxml /out/fencing-writers.xml

# The same without containers, beside a MinIO on the host
[group('test')]
test-writers *args: dist-duckdb
    {{ with_duckdb }} container/with-minio.sh {{ writers_tests }} {{ args }}

# Commits a second to one lake from 1 to 16 processes, beside PostgreSQL
[group('test')]
bench-writers *args: dist-duckdb
    {{ with_duckdb }} {{ fetch }} run duckdb-postgres -- container/with-minio.sh \
        env PYTHONPATH=fixtures/sql python3 bench/writers/throughput.py {{ args }}
