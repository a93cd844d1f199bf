"""What each shipped artifact links, from Cargo's resolver and components.toml."""

import json
import re
import subprocess
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from expression import LicenseError, normalized

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TARGET = "x86_64-unknown-linux-gnu"
FACTS = tomllib.loads((HERE / "components.toml").read_text())
PINS = tomllib.loads((ROOT / "container/pins.toml").read_text())


@dataclass
class Component:
    name: str
    version: str
    license: str
    # The purl of a crate; for the rest, any unique name.
    ref: str
    needs: set[str] = field(default_factory=set)
    # The component that this one was compiled into by its makers.
    within: str = ""
    copyright: str = ""
    repository: str = ""
    sha256: str = ""
    # A crate's source folder.
    folder: Path | None = None
    ours: bool = False

    @property
    def title(self) -> str:
        return f"{self.name} {self.version}".strip() + (f" (in {self.within})" if self.within else "")


def cargo(root: Path, *arguments: str) -> str:
    done = subprocess.run(["cargo", "--offline", "--locked", *arguments], cwd=root, capture_output=True, text=True)
    if done.returncode:
        raise LicenseError(f"cargo {arguments[0]} failed:\n{done.stderr.strip()}")
    return done.stdout


def purl(name: str, version: str) -> str:
    return f"pkg:cargo/{name}@{version.replace('+', '%2B')}"


@cache
def crates(root: Path) -> dict[str, Component]:
    """The workspace's crates by ref, each needing only the crates that are linked with it."""
    metadata = json.loads(cargo(root, "metadata", "--format-version=1", f"--filter-platform={TARGET}"))
    locked = tomllib.loads((root / "Cargo.lock").read_text())["package"]
    checksums = {purl(entry["name"], entry["version"]): entry.get("checksum", "") for entry in locked}
    found = {}
    for package in metadata["packages"]:
        ref = purl(package["name"], package["version"])
        terms = normalized(package["license"] or "")
        if bundled := FACTS["crates"].get(package["name"], {}).get("bundles"):
            terms = f"({terms}) AND {bundled}" if " OR " in terms else f"{terms} AND {bundled}"
        found[ref] = Component(
            package["name"],
            package["version"],
            terms,
            ref,
            repository=package["repository"] or "",
            sha256=checksums[ref],
            folder=Path(package["manifest_path"]).parent,
            ours=package["id"] in metadata["workspace_members"],
        )

    # The edges of `cargo metadata` merge in the features of build scripts, macros and tests. Those of
    # `cargo tree` do not. We build with --workspace, so features are resolved across the workspace here too.
    options = f"--workspace --target={TARGET} --edges=normal,no-proc-macro --prefix=depth --color=never"
    path: list[str] = []
    for depth, name, version in re.findall(r"^(\d+)(\S+) v(\S+)", cargo(root, "tree", *options.split()), re.MULTILINE):
        path[int(depth) :] = [purl(name, version)]
        if len(path) > 1:
            found[path[-2]].needs.add(path[-1])
    return found


def linked_crates(crate: str, root: Path = ROOT) -> list[Component]:
    """A workspace crate, then all that it links, by name."""
    known = crates(root)
    top = next((each for each in known.values() if each.ours and each.name == crate), None)
    if top is None:
        raise LicenseError(f"the workspace has no crate '{crate}'")
    reached: set[str] = set()
    frontier = top.needs
    while frontier:
        reached |= frontier
        frontier = {ref for each in frontier for ref in known[each].needs} - reached
    linked = [top, *sorted((known[ref] for ref in reached), key=lambda each: (each.name, each.version))]
    if unlicensed := [each.title for each in linked if not each.license]:
        raise LicenseError(f"no licence expression in the manifest of {', '.join(unlicensed)}")
    return linked


def pinned_version(entry: dict[str, Any]) -> str:
    if entry["pin"] not in PINS["pins"]:
        raise LicenseError(f"components.toml names pin '{entry['pin']}', which container/pins.toml lacks")
    version: str = PINS["pins"][entry["pin"]]["version"]
    if entry.get("parts-of", version) != version:
        raise LicenseError(
            f"pin '{entry['pin']}' is at {version}, but ci/licenses/components.toml lists the parts of "
            f"{entry['name']} {entry['parts-of']}: check them against the new release, then update `parts-of`"
        )
    return version


def parts_of(entry: dict[str, Any]) -> list[Component]:
    within = f"{entry['name']} {entry['parts-of']}" if "like" in entry else entry["name"]
    own = [
        Component(
            part["name"],
            part.get("version", ""),
            part["license"],
            f"{entry['pin']}/{part['name']}",
            within=within,
            copyright=part.get("copyright", ""),
        )
        for part in entry.get("parts", [])
    ]
    if "like" not in entry:
        return own
    [other] = [each for each in FACTS["components"] if each["pin"] == entry["like"]]
    return [part for part in parts_of(other) if part.name not in entry.get("without", [])] + own


def with_parts(entry: dict[str, Any]) -> list[Component]:
    """A component that is not a crate, then its parts."""
    parts = parts_of(entry)
    needs = {part.ref for part in parts}
    version = pinned_version(entry)
    whole = Component(entry["name"], version, entry["license"], entry["pin"], needs, copyright=entry["copyright"])
    return [whole, *parts]


def inventory(artifact: str) -> list[Component]:
    """Everything in an artifact, starting with the crate that it is built from."""
    if artifact not in FACTS["artifacts"]:
        raise LicenseError(f"'{artifact}' is not among the artifacts: {', '.join(FACTS['artifacts'])}")
    others = [entry for entry in FACTS["components"] if artifact in entry.get("ships-in", [])]
    return linked_crates(FACTS["artifacts"][artifact]["crate"]) + [c for entry in others for c in with_parts(entry)]
