#!/usr/bin/env python3
"""attest.py PAYLOADS COMMAND PACKAGE PART... writes its SBOM and provenance: PACKAGE.cdx.json and .intoto.json.

PAYLOADS is a folder of the unpacked payloads, whose SBOMs describe each PART: an artifact, or a crate by its purl.
COMMAND made the package. Neither file holds a time or a local path, and neither is signed.
"""

import hashlib
import json
import subprocess
import sys
import uuid
from pathlib import Path

ROOT = Path(__file__).parents[1]
#: With the commit, these decide every byte that is compiled.
INPUTS = ("Cargo.lock", "Containerfile", "container/pins.toml")


def sha256(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def sbom(package: Path, parts: list[str], payloads: Path) -> dict[str, object]:
    components: dict[str, object] = {}
    needs = {package.name: sorted(parts)}
    for file in sorted(payloads.rglob("sbom.cdx.json")):
        known = json.loads(file.read_text())
        components |= {each["bom-ref"]: each for each in [known["metadata"]["component"], *known["components"]]}
        needs |= {each["ref"]: each["dependsOn"] for each in known["dependencies"]}
    reached: set[str] = set()
    while frontier := {ref for each in [package.name, *reached] for ref in needs[each]} - reached:
        reached |= frontier
    digest = sha256(package)
    hashes = [{"alg": "SHA-256", "content": digest}]
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "serialNumber": uuid.uuid5(uuid.NAMESPACE_OID, digest).urn,
        "version": 1,
        "metadata": {"component": {"type": "file", "bom-ref": package.name, "name": package.name, "hashes": hashes}},
        "components": [components[ref] for ref in sorted(reached)],
        "dependencies": [{"ref": ref, "dependsOn": needs[ref]} for ref in [package.name, *sorted(reached)]],
    }


def provenance(package: Path, command: str) -> dict[str, object]:
    inputs: list[object] = [{"name": name, "digest": {"sha256": sha256(ROOT / name)}} for name in INPUTS]
    if (ROOT / ".git").exists():
        commit, changes = (
            subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).strip()
            for arguments in (["rev-parse", "HEAD"], ["status", "--porcelain"])
        )
        annotations = {"uncommittedChanges": bool(changes)}
        inputs.insert(0, {"name": "slatebridge", "digest": {"gitCommit": commit}, "annotations": annotations})
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": package.name, "digest": {"sha256": sha256(package)}}],
        "predicateType": "https://slsa.dev/provenance/v1",
        "predicate": {
            "buildDefinition": {
                "buildType": "urn:slatebridge:release:1",
                "externalParameters": {"command": command},
                "resolvedDependencies": inputs,
            },
            "runDetails": {"builder": {"id": "urn:slatebridge:podman"}},
        },
    }


if __name__ == "__main__":
    payloads, command, package, *parts = sys.argv[1:]
    documents = {"cdx": sbom(Path(package), parts, Path(payloads)), "intoto": provenance(Path(package), command)}
    for kind, document in documents.items():
        Path(f"{package}.{kind}.json").write_text(json.dumps(document, indent=2) + "\n")
