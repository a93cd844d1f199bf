#!/usr/bin/env bash
# Runs in the pod: builds the commit benchmark on the spike's client and runs it on both stores.
set -euo pipefail

g++ -std=c++17 -O2 -Wall -Wextra -Wpedantic -Werror -pthread -Ifixtures/spike -o /tmp/commit \
  bench/commit.cpp fixtures/spike/{client,latency,raw_store}.cpp -lslatedb_capi -lcurl
# On the mounted folder, because the container's own overlay would be measured too.
TMPDIR=$SLATEBRIDGE_OUT fixtures/spike/run.sh /tmp/commit | tee "$SLATEBRIDGE_OUT/bench-commit.md"
