#!/usr/bin/env bash
# Runs the tests of the bridge under ThreadSanitizer, with SlateDB, tokio and the standard library instrumented.
set -euo pipefail
# shellcheck source=tests/sanitizers/lib.sh
. "$(dirname "$0")/lib.sh" thread

# The pins are installed apart, and this is cargo's only way to be told of a source outside the compiler's folder.
__CARGO_TESTS_ONLY_SRC_ROOT=$(container/fetch.py path rust-src)/lib/rustlib/src/rust/library
export __CARGO_TESTS_ONLY_SRC_ROOT CARGO_UNSTABLE_BUILD_STD=std CARGO_PROFILE_DEV_OPT_LEVEL=0
export TSAN_OPTIONS="suppressions='$root/tests/sanitizers/thread.suppressions'"
targets=(--locked --package slatebridge-ffi --test bridge)

container/with-cargo.sh cargo build "${targets[@]}" --example planted-faults
caught race 'ThreadSanitizer: data race(.*\n)+SUMMARY: .*planted' "$built/examples/planted-faults" race
container/with-cargo.sh cargo test "${targets[@]}"
