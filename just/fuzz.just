# docs/internals/jobs.md describes it.

# Fuzz our decoders and parsers, all or the named targets, for so many seconds each
[group('jobs')]
fuzz seconds="600" *targets:
    {{ with_cargo }} crates/slatebridge-fuzz/fuzz.sh "$@"

[private]
test-fuzz: (fuzz "5")
