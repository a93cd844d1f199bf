# These only read manifests, so they take the pinned cargo but not the shared target folder.
with_audit_tools := fetch + " run rust cargo-deny --"

# Check the licence policy and the docs' inventory; write notices and SBOMs to out/licenses
[group('lint')]
licenses: _crate-sources
    {{ with_audit_tools }} cargo-deny --offline --locked check licenses bans sources
    {{ with_audit_tools }} ci/licenses/notices.py --all out/licenses
    {{ with_audit_tools }} ci/licenses/cargo-license.sh --json --filter-platform x86_64-unknown-linux-gnu >out/licenses/cargo-license.json
    {{ with_audit_tools }} ci/licenses/report.py check out/licenses/cargo-license.json

# Refresh the inventory in docs/reference/licenses.md and the list in docs/reference/pins.md
[group('lint')]
licenses-update: _crate-sources
    {{ fetch }} run rust -- ci/licenses/report.py update

# Check the crates against RustSec's advisories, which needs the network
[group('lint')]
advisories:
    {{ with_audit_tools }} cargo-deny --locked check advisories

# Write each artifact's notices and SBOM to dist/share/doc
[group('build')]
dist-licenses: _crate-sources
    {{ fetch }} run rust -- ci/licenses/notices.py --all dist/share/doc

# Test the licence policy, and the inventory against the built libraries
[group('test')]
test-licenses: checked-rust _crate-sources
    {{ with_cargo }} {{ fetch }} run cargo-deny zuul -- pytest -q -p no:cacheprovider --junitxml=out/test-licenses.xml ci/licenses

_crate-sources:
    @{{ fetch }} run rust -- cargo fetch --quiet --locked
