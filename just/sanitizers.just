# Builds on the host in which all Rust is instrumented. docs/internals/jobs.md describes them.

# Run the SQL tests and the example engine with the extension, the C library and SlateDB under ASan (slow)
[group('jobs')]
asan-whole *args: released
    tests/sanitizers/address.sh "$@"

# Run the tests of the bridge under ThreadSanitizer (slow)
[group('jobs')]
tsan:
    tests/sanitizers/thread.sh
