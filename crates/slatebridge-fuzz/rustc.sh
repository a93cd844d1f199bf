#!/bin/sh
# A RUSTC_WORKSPACE_WRAPPER that gives our crates libFuzzer's counters. Generic code, such as postcard's, is compiled
# into them and so is counted too.
exec "$@" --cfg fuzzing \
  -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
  -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
  -Cllvm-args=-sanitizer-coverage-trace-compares -Clink-arg="$LIBFUZZER" -Clink-arg=-lstdc++
