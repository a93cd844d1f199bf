# What people install. docs/guides/packages.md describes it.

test_packages := fetch + " run rust just duckdb dotnet -- container/with-minio.sh env PYTHONDONTWRITEBYTECODE=1 python3 -m pytest --noconftest --junitxml out/packages.xml tests/packages"
test_shared := test_packages + " -k 'not one_file and not test_rust and not built_on_the_host'"
test_versions := with_duckdb + " python3 -m pytest --junitxml out/packages-versions.xml tests/versions/test_installing.py --release=out/release"

# Make every package in out/release, for every version of DuckDB, and test each; the first time is slow
[group('release')]
release: released
    container/release.sh slatedb-duckdb-static --crates --further
    SLATEBRIDGE_RELEASED={{ quote(released) }} {{ test_packages }}
    {{ test_versions }}

# As `release`, but quicker: no crates, and the extension needs a libduckdb.so beside it
[group('release')]
release-versions:
    container/release.sh slatedb-duckdb --further
    {{ test_shared }}
    {{ test_versions }}

# As `release-versions`, for the first version of DuckDB alone
[group('release')]
release-shared:
    container/release.sh slatedb-duckdb
    {{ test_shared }}

# As `reproducible`, for all that `release` makes (slower)
[group('release')]
release-reproducible:
    container/reproducible.sh slatedb-duckdb-static --crates --further

# Remove the pod, the images, dist/, out/ and the caches
[group('build')]
clean:
    container/clean.sh all

[private]
clean-images:
    container/clean.sh images
