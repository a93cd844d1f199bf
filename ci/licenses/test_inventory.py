"""The inventory, the notices and the SBOM say what is in the artifacts."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from expression import LicenseError
from inventory import HERE, PINS, ROOT, Component, inventory, linked_crates, pinned_version
from notices import notices


def test_only_what_reaches_the_linker_is_listed(tmp_path, crate):
    def needs(table, *names):
        return f"[{table}]\n" + "".join(f'{name} = {{ path = "../{name}" }}\n' for name in names)

    leaves = ["indirect", "for-macro", "for-build", "for-tests", "for-windows", "optional"]
    for name in leaves:
        crate(tmp_path / name, name, "MIT")
    optional = 'optional = { path = "../optional", optional = true }'
    crate(tmp_path / "direct", "direct", "MIT", needs("dependencies", "indirect") + optional)
    crate(tmp_path / "macro", "macro", "MIT", "[lib]\nproc-macro = true\n" + needs("dependencies", "for-macro"))
    tables = [
        needs("dependencies", "direct", "macro"),
        needs("build-dependencies", "for-build"),
        needs("dev-dependencies", "for-tests"),
        'direct = { path = "../direct", features = ["optional"] }\n',
        needs("target.'cfg(windows)'.dependencies", "for-windows"),
    ]
    crate(tmp_path / "top", "top", "MIT", "".join(tables))
    subprocess.run(["cargo", "generate-lockfile", "--offline"], cwd=tmp_path / "top", check=True)
    assert [each.name for each in linked_crates("top", tmp_path / "top")] == ["top", "direct", "indirect"]


@pytest.mark.parametrize(
    ("artifact", "library"),
    [
        ("slatedb-capi", "libslatedb_capi.so"),
        ("slatedb-duckdb", "libslatedb_duckdb.a"),
        ("slatebridge-cli", "slatebridge"),
    ],
)
def test_every_crate_with_code_in_a_built_library_is_listed(artifact, library):
    # Line tables and panic messages name source files. Those of the standard library's crates start /rust/deps.
    binary = (Path(os.environ["CARGO_TARGET_DIR"]) / "debug" / library).read_bytes()
    paths = set(re.findall(rb"/r(?:egistry/src/[\w.-]+|ust/deps)/([\w.+-]+-\d+\.\d+\.\d+(?:[+-][\w.+-]+)?)/", binary))
    assert any(path.startswith(b"slatedb-") for path in paths)
    assert {path.decode() for path in paths} <= {f"{each.name}-{each.version}" for each in inventory(artifact)}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The files of the largest artifact, from two runs whose sets iterate in different orders."""
    runs = []
    for seed in "12":
        folder = tmp_path_factory.mktemp("notices")
        env = os.environ | {"PYTHONHASHSEED": seed}
        subprocess.run([HERE / "notices.py", "slatedb-duckdb", folder], env=env, check=True)
        runs.append({file.name: file.read_text() for file in folder.iterdir()})
    return runs


def test_the_files_are_reproducible_and_name_no_local_path(written):
    assert written[0] == written[1]
    assert sorted(written[0]) == [
        "LICENSE-APACHE",
        "LICENSE-MIT",
        "THIRD-PARTY-NOTICES.txt",
        "inventory.tsv",
        "sbom.cdx.json",
    ]
    assert not [name for name, text in written[0].items() if f"{ROOT}/" in text or "registry/src" in text]


def test_the_sbom_is_one_graph_that_reaches_every_component(written):
    sbom = json.loads(written[0]["sbom.cdx.json"])
    edges = {entry["ref"]: entry["dependsOn"] for entry in sbom["dependencies"]}
    reached, frontier = set(), set(edges[sbom["metadata"]["component"]["bom-ref"]])
    while frontier:
        reached |= frontier
        frontier = {ref for each in frontier for ref in edges[each]} - reached
    assert sorted(reached) == sorted(each["bom-ref"] for each in sbom["components"])
    names = {each["name"] for each in sbom["components"]}
    assert {"slatedb", "DuckDB", "re2", "Rust standard library"} <= names
    assert names.isdisjoint({"MinIO", "WiredTiger", "tempfile", "serde_derive", "cc"})


def test_notices_hold_the_texts_of_bundled_c_code_and_notice_files_but_no_gpl(written):
    text = written[0]["THIRD-PARTY-NOTICES.txt"]
    for expected in ("LZ4 Library", "Apache Arrow Object Store", "Stichting DuckDB Foundation", "LLVM Exceptions"):
        assert expected in text
    assert "GNU GENERAL PUBLIC LICENSE" not in text


def test_a_component_with_no_licence_text_is_refused():
    with pytest.raises(LicenseError, match="a 1 has no licence file"):
        notices("payload", [Component("a", "1", "MPL-2.0", "a")])


def test_each_pinned_duckdb_has_an_artifact_with_its_own_parts():
    further = [name.removeprefix("duckdb@") for name in PINS["pins"] if name.startswith("duckdb@")]
    parts = {version: {each.name: each for each in inventory(f"slatedb-duckdb-{version}")} for version in further}
    assert [held["DuckDB"].version for held in parts.values()] == further
    assert {"re2", "libpg_query", "nanobind"} & parts["2.0.1"].keys() == {"re2", "nanobind"}


def test_a_moved_pin_is_refused_until_its_parts_are_read_again():
    with pytest.raises(LicenseError, match="pin 'duckdb' is at .* the parts of DuckDB 0.1"):
        pinned_version({"name": "DuckDB", "pin": "duckdb", "parts-of": "0.1"})
