# Every task. `./justw RECIPE` first installs what the host lacks.
#
# The images, from the Containerfile:
#
#   base ─ pinned toolchain ─┬─ slatedb-capi ─┐ payloads
#                            └─ wiredtiger ───┴─ payload-check ─ engine-builder ─ engine-tests
#
# Jobs run in those images, in a pod whose only network is its own MinIO.

set shell := ["bash", "-euo", "pipefail", "-c"]
set positional-arguments

import? 'just/dotnet.just'
import 'just/duckdb.just'
import? 'just/jobs.just'
import? 'just/licenses.just'
import? 'just/zuul.just'

cache := shell('. container/lib.sh && echo "$cache"')
build_dir := shell('. container/lib.sh && echo "$cache/build/$checkout"')
fetch := "container/fetch.py"
with_cargo := "container/with-cargo.sh"
in_pod := "container/pod.sh run"

[private]
default:
    @just --list --unsorted

# Lint, then run every test that needs no container
[group('test')]
test: lint test-rust test-pipeline test-duckdb

# Run the Rust tests
[group('test')]
test-rust *arguments:
    {{ with_cargo }} cargo test --release --locked --workspace "$@"

# Test the pipeline's own guards
[group('test')]
test-pipeline:
    python3 -B -m unittest discover --start-directory container/tests

# Run every linter, with warnings as errors
[group('lint')]
lint: lint-scripts lint-rust

[private]
lint-rust:
    {{ with_cargo }} cargo fmt --all --check
    {{ with_cargo }} cargo clippy --release --locked --workspace --all-targets -- -D warnings

[private]
lint-scripts:
    {{ fetch }} run lint -- container/lint-scripts.sh

# Format the Rust and Python sources
[group('lint')]
fmt:
    {{ with_cargo }} cargo fmt --all
    {{ fetch }} run lint -- ruff format --no-cache

# Build the workspace on the host
[group('build')]
build:
    {{ with_cargo }} cargo build --release --locked --workspace

# Fill dist/ with libraries and packages that run on this host
[group('build')]
dist: dist-capi dist-duckdb

[private]
dist-capi:
    {{ with_cargo }} bash -c 'just build && container/install-capi.sh "$CARGO_TARGET_DIR/release" dist'

# Build every image; BASE_IMAGE overrides the base
[group('build')]
images:
    container/images.sh engine-tests engine-asan engine-builder duckdb-builder slatedb-capi slatedb-duckdb wiredtiger payload-check

# Show that two cache-less builds of the C library's payload are byte-identical (slow)
[group('build')]
reproducible:
    container/reproducible.sh

# Start MinIO's pod, and wait until its bucket is usable
[group('pod')]
up:
    container/pod.sh up

# Remove the pod and its data
[group('pod')]
down:
    container/pod.sh down

# Run every end-to-end suite in the composed images, on files and on MinIO
[group('pod')]
e2e: link-test spike e2e-duckdb

# Run one program that uses both SlateDB and WiredTiger
[group('pod')]
link-test:
    {{ in_pod }} engine-tests link-test

# Run the C++ spike on files and on MinIO
[group('pod')]
spike:
    {{ in_pod }} engine-tests fixtures/spike/run.sh spike

# Run the spike under ASan, on the shipped library and on one with instrumented Rust
[group('pod')]
asan:
    {{ in_pod }} engine-asan fixtures/spike/asan.sh ''
    {{ in_pod }} --env=LD_LIBRARY_PATH=/instrumented engine-asan fixtures/spike/asan.sh heap-use-after-free

# Measure commits beside a raw PUT and beside SlateDB's timer
[group('pod')]
bench:
    {{ in_pod }} engine-builder bench/commit.sh
