# The suites of `just test`, side by side, as most of them use one core. Each lane is a `just` of its own, so that its
# lines can be marked. What two lanes both need must therefore be safe to build twice at once.

[private]
suites-hosts: test-duckdb test-compatibility test-dotnet test-manual

[private]
suites-rust: test-rust test-api test-docs test-simulator test-fuzz test-licenses

[private]
suites-pipeline: test-pipeline test-zuul

lane := quote(just_executable())
marked := "</dev/null 2>&1 | sed --unbuffered"

[parallel]
[private]
lanes: lane-hosts lane-rust lane-pipeline

[private]
lane-hosts:
    @{{ lane }} suites-hosts {{ marked }} 's/^/hosts| /'

[private]
lane-rust:
    @{{ lane }} suites-rust {{ marked }} 's/^/rust| /'

[private]
lane-pipeline:
    @{{ lane }} suites-pipeline {{ marked }} 's/^/pipeline| /'
