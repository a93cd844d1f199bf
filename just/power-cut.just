# Power cuts on a folder. docs/internals/jobs.md describes the model.

# Record work on a folder, and open the states that a power cut could leave
[group('jobs')]
power-cut *args: checked-duckdb
    mkdir -p out
    SLATEBRIDGE_JOB_ROUNDS=${SLATEBRIDGE_JOB_ROUNDS:-20} SLATEBRIDGE_OUT=out {{ with_checked }} {{ job }} power-cut tests/power_cut "$@"
