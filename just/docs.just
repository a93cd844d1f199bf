# The manual. CONTRIBUTING.md describes it.

# The generator reads the rustdoc JSON that test-api leaves in the target folder, with the code of ci/api.
with_docs := "PYTHONPATH=ci/api " + with_cargo + " " + fetch + " run just pytest -- python3 -B"

# Generate the API pages of docs/reference from the source
[group('build')]
docs: test-api
    {{ with_docs }} ci/docs/generate.py update

# Check that the API pages are current, and that the manual's links, recipes and excerpts exist
[group('test')]
test-docs: test-api
    {{ with_docs }} ci/docs/generate.py check
    {{ with_docs }} -m pytest -q -p no:cacheprovider ci/docs

# Run the examples of every page, beside a MinIO on the host
[group('test')]
test-manual *args: checked-duckdb checked-dotnet
    {{ fetch }} run dotnet -- env {{ with_checked }} container/with-minio.sh \
        python3 -m pytest -n auto --s3 tests/manual "$@"
