# What people install. docs/packages.md describes it.

test_packages := fetch + " run rust just duckdb dotnet -- container/with-minio.sh env PYTHONDONTWRITEBYTECODE=1 python3 -m pytest --noconftest --junitxml out/packages.xml fixtures/packages"

# Make every package in out/release, and test each; the first time is slow
[group('release')]
release:
    container/release.sh slatedb-duckdb-static --crates
    {{ test_packages }}

# The same, with this host's builds for the further DuckDBs in the wheel and the repository
[group('release')]
release-all: dist-duckdb-further
    container/release.sh slatedb-duckdb-static --crates --further
    {{ test_packages }}

# As `release`, but quick: no crates, and the extension needs a libduckdb.so beside it
[group('release')]
release-shared:
    container/release.sh slatedb-duckdb
    {{ test_packages }} -k 'not one_file and not test_rust'

# Remove the pod, the images, dist/, out/ and the caches
[group('build')]
clean:
    container/clean.sh all

[private]
clean-images:
    container/clean.sh images
