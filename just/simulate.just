# The deterministic simulator. docs/internals/writers.md describes it.

# Simulate 2,000 seeds; or --seeds N, --seconds N, --seed N --trace, --plants
[group('test')]
simulate *options: build
    {{ with_cargo }} sh -c '"$CARGO_TARGET_DIR/release/slatebridge-sim" "$@"' simulate "$@"

# A minute's worth of seeds
[group('test')]
test-simulator: (simulate "--seconds" "60")
