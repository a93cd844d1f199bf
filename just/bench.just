# docs/reference/benchmarks.md describes these.

with_peers := with_duckdb + " " + fetch + " run duckdb-peers dotnet -- container/with-minio.sh env PYTHONPATH=tests/harness"
workers := shell('. container/lib.sh && echo "$cache/workers/$checkout"')

# Measure beside the peers, all or the named benchmarks; writes out/bench.{md,json,svg}
[group('bench')]
bench *names: bench-workers
    SLATEBRIDGE_WORKERS={{ quote(workers) }} {{ with_peers }} python3 bench/run.py "$@"

[private]
bench-workers: dist
    {{ with_cargo }} {{ fetch }} run dotnet -- bench/build.sh {{ quote(workers) }}

# Round trips of short jobs, and commits a second from 1 to 64 processes beside PostgreSQL
[group('bench')]
bench-writers *options: dist-duckdb
    {{ with_peers }} python3 bench/writers.py "$@"

# Commit, expire and compact for 20 minutes, and show what grows
[group('bench')]
bench-soak minutes="20": dist-duckdb
    {{ with_peers }} python3 bench/soak.py "$1"

# Time `just images` cold, unchanged, and after a one-line change (slow)
[group('bench')]
bench-images:
    bench/images.sh
