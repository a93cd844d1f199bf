# The manual. CONTRIBUTING.md describes it.

# Both recipes read the rustdoc JSON that test-api leaves in the target folder.

# Generate the API pages of docs/reference from the source
[group('build')]
docs: test-api
    {{ with_cargo }} python3 -B ci/docs/generate.py update

# Check that the API pages are current, and that the manual's links, recipes and excerpts exist
[group('test')]
test-docs: test-api
    {{ with_cargo }} python3 -B ci/docs/generate.py check
    {{ fetch }} run just pytest -- python3 -B -m pytest -q -p no:cacheprovider ci/docs
