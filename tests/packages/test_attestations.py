import hashlib
import json
from pathlib import Path

from packages import RELEASE, ROOT, package, run


def beside(file, kind):
    return json.loads(Path(f"{file}.{kind}.json").read_text())


def test_each_package_has_an_sbom_and_a_provenance_that_name_its_bytes():
    others = [*RELEASE.glob("*.json"), package("SHA256SUMS"), package("*-notices.tar.gz")]
    files = set(RELEASE.iterdir()) - set(others)
    assert package("payload-check.oci.tar") in files
    for file in files:
        digest, sbom, provenance = (
            hashlib.sha256(file.read_bytes()).hexdigest(),
            *(beside(file, kind) for kind in ("cdx", "intoto")),
        )
        assert sbom["metadata"]["component"]["hashes"][0]["content"] == digest
        assert provenance["subject"] == [{"name": file.name, "digest": {"sha256": digest}}]
        source = provenance["predicate"]["buildDefinition"]["resolvedDependencies"][0]
        assert source["digest"]["gitCommit"] == run(ROOT, "git", "rev-parse", "HEAD").strip()


def test_an_sbom_lists_what_its_package_holds_and_no_more():
    def names(pattern):
        return {each["name"] for each in beside(package(pattern), "cdx")["components"]}

    assert {"slatedb", "DuckDB", "slatebridge-cli", "Rust standard library"} <= names("*.whl")
    assert "slatedb" in names("*.nupkg") and "DuckDB" not in names("*.nupkg")
    assert "slatedb" not in names("payload-check.oci.tar")
