# Every task. `./justw RECIPE` first installs what the host lacks.
#
# The images, from the Containerfile:
#
#   base ─ pinned toolchain ─┬─ wiredtiger ─────────┐ payloads       builders
#                            ├─ slatedb-capi ───────┤              ┌─ engine-builder ─ engine-tests
#                            ├─ slatedb-duckdb ─────┼─ payload- ───┼─ duckdb-builder
#                            ├─ slatebridge-cli ────┤  check       └─ dotnet-builder
#                            └─ slatebridge-dotnet ─┘
#
# Jobs run in those images, in a pod whose only network is its own MinIO.

set shell := ["bash", "-euo", "pipefail", "-c"]
set positional-arguments

import 'just/checked.just'
import 'just/lanes.just'
import 'just/duckdb.just'
import 'just/dotnet.just'
import 'just/jobs.just'
import 'just/power-cut.just'
import 'just/sanitizers.just'
import 'just/stores.just'
import 'just/fuzz.just'
import 'just/compatibility.just'
import 'just/simulate.just'
import 'just/bench.just'
import 'just/licenses.just'
import 'just/zuul.just'
import 'just/release.just'
import 'just/tools.just'
import 'just/docs.just'

fetch := "container/fetch.py"
with_cargo := "container/with-cargo.sh"
in_pod := "container/pod.sh run"

[private]
default:
    @just --list --unsorted

# Lint, then run every test that needs no container
[group('test')]
test: lint lanes

# Run the Rust tests
[group('test')]
test-rust *arguments:
    {{ with_cargo }} cargo test --locked --workspace "$@"

# Test the pipeline's own guards
[group('test')]
test-pipeline:
    python3 -B -m unittest discover --start-directory container/tests

# Run every linter, with warnings as errors
[group('lint')]
[parallel]
lint: lint-scripts lint-playbooks lint-rust

[private]
lint-rust:
    {{ with_cargo }} cargo fmt --all --check
    {{ with_cargo }} cargo clippy --locked --workspace --all-targets --features slatebridge-fuzz/libfuzzer \
        -- --cfg fuzzing -D warnings

[private]
lint-scripts:
    {{ fetch }} run lint -- container/lint-scripts.sh

# Format the Rust and Python sources
[group('lint')]
fmt:
    {{ with_cargo }} cargo fmt --all
    {{ fetch }} run lint -- ruff format --no-cache

# Generate the DuckDB extension's slate.h from its Rust source
[group('build')]
header:
    SLATEBRIDGE_REWRITE_HEADER=1 {{ with_cargo }} cargo test --locked --package slatedb-duckdb-header

# Build the workspace on the host
[group('build')]
build:
    {{ with_cargo }} cargo build --release --locked --workspace --exclude slatebridge-bench

# Fill dist/ with the libraries, the packages and the command, for this host
[group('build')]
dist: dist-capi dist-duckdb dist-dotnet dist-command

# Build dist/bin/slatebridge
[group('build')]
dist-command: build dist-licenses
    {{ with_cargo }} sh -c 'container/install-command.sh "$CARGO_TARGET_DIR/release" dist/share/doc/slatebridge-cli dist'

[private]
dist-capi: dist-licenses (install justfile_directory() / "dist")

# Install the C library, its headers, and its pkg-config and CMake files under PREFIX
[group('build')]
install prefix: build dist-licenses
    cd {{ quote(invocation_directory()) }} && {{ quote(justfile_directory() / with_cargo) }} sh -c \
        '"$0/container/install-capi.sh" "$CARGO_TARGET_DIR/release" "$0/dist/share/doc/slatedb-capi" "$1"' \
        {{ quote(justfile_directory()) }} "$1"

# Build the payloads, the builders and the tests' image; BASE_IMAGE overrides the base
[group('build')]
images:
    container/images.sh wiredtiger payload-check slatedb-capi slatedb-duckdb slatebridge-cli slatebridge-dotnet \
        engine-builder duckdb-builder dotnet-builder engine-tests

# Build the payloads and packages again, in another folder and with no cache, and find the same bytes (slow)
[group('build')]
reproducible:
    container/reproducible.sh slatedb-duckdb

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
e2e: link-test spike e2e-engine e2e-duckdb e2e-compatibility e2e-dotnet

# Run one program that uses both SlateDB and WiredTiger
[group('pod')]
link-test:
    {{ in_pod }} engine-tests link-test

# Run the C++ spike on files and on MinIO
[group('pod')]
spike:
    {{ in_pod }} engine-tests fixtures/spike/run.sh spike

# Run the checks of the example table engine on files and on MinIO
[group('pod')]
e2e-engine:
    {{ in_pod }} engine-tests fixtures/spike/run.sh table-engine
