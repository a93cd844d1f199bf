# The deterministic simulator. docs/internals/writers.md describes it.

# Simulate 2,000 seeds; or --seeds N, --seconds N, --seed N --trace, --plants
[group('test')]
simulate *options: build
    {{ with_cargo }} sh -c '"$CARGO_TARGET_DIR/release/slatebridge-sim" "$@"' simulate "$@"

# Twenty seconds' worth of seeds, on the checked build
[group('test')]
test-simulator: checked-rust
    {{ with_cargo }} sh -c '"$CARGO_TARGET_DIR/debug/slatebridge-sim" --seconds 20'
