# The suites of `just test`, side by side, as most of them use one core. Each lane is a `just` of its own, so that its
# lines can be marked. What two lanes both need must therefore be safe to build twice at once.

lane := quote(just_executable())
marked := "</dev/null 2>&1 | sed --unbuffered"

[parallel]
[private]
lanes: lane-hosts lane-rust lane-pipeline

[private]
lane-hosts:
    @{{ lane }} test-duckdb test-compatibility test-dotnet test-manual {{ marked }} 's/^/hosts| /'

[private]
lane-rust:
    @{{ lane }} test-rust test-api test-docs test-simulator test-fuzz test-licenses {{ marked }} 's/^/rust| /'

[private]
lane-pipeline:
    @{{ lane }} test-pipeline test-zuul {{ marked }} 's/^/pipeline| /'
