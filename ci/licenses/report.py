#!/usr/bin/env python3
"""Keeps the generated parts of docs/reference/licenses.md and docs/reference/pins.md true.

report.py update        rewrite them
report.py check FILE    fail if they are stale, if something ships against the policy,
                        or if FILE, the JSON of cargo-license, disagrees with the inventory
"""

import difflib
import json
import re
import sys
import textwrap
import tomllib
from collections.abc import Iterable
from pathlib import Path

from expression import FITS_GPL2, FITS_GPL3, LicenseError, licenses, offers
from inventory import FACTS, PINS, ROOT, Component, inventory, pinned_version

Inventories = dict[str, list[Component]]


def table(head: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])


def third_party(shipped: Inventories) -> list[tuple[Component, str]]:
    """Each third-party component once, with the artifacts that hold it."""
    found: dict[str, tuple[Component, list[str]]] = {}
    for artifact, components in shipped.items():
        for each in components:
            found.setdefault(each.ref, (each, []))[1].append(artifact)
    ordered = sorted(found.values(), key=lambda pair: (pair[0].within, pair[0].name.lower(), pair[0].version))

    def briefly(held: list[str]) -> str:
        others = [artifact for artifact in shipped if artifact not in held]
        return " but ".join(["all", *others]) if len(others) < 2 else ", ".join(held)

    return [(c, briefly(held)) for c, held in ordered if not c.ours]


def gpl_note(shipped: Inventories) -> str:
    components = third_party(shipped)
    for each, _ in components:
        if (unknown := licenses(each.license) - FITS_GPL2 - FITS_GPL3) and not offers(each.license, FITS_GPL2):
            raise LicenseError(f"{each.title}: ci/licenses/expression.py does not classify {', '.join(unknown)}")

    def verdict(artifact: str, fitting: frozenset[str]) -> str:
        count = sum(not offers(each.license, fitting) for each in shipped[artifact])
        return f"{count} with no compatible choice" if count else "every one has a compatible choice"

    verdicts = [[f"`{name}`", verdict(name, FITS_GPL2), verdict(name, FITS_GPL3)] for name in shipped]
    misfits = [[each.title, each.license, held] for each, held in components if not offers(each.license, FITS_GPL2)]
    return (
        table(["Components of", "Under GPLv2", "Under GPLv3"], verdicts)
        + "\n\n"
        + table(["No GPLv2-compatible choice", "Licence", "In"], misfits)
    )


def sections(shipped: Inventories) -> dict[str, dict[str, str]]:
    """The generated sections of each page, by name."""
    artifacts = [
        [f"`{name}`", facts["files"], str(sum(bool(each.sha256) for each in shipped[name]))]
        for name, facts in FACTS["artifacts"].items()
    ]
    others = [
        [c["name"], pinned_version(c), c["license"], ", ".join(c.get("ships-in", ["no"])), c["use"]]
        for c in FACTS["components"]
    ]
    components = third_party(shipped)
    crates = [[each.name, each.version, each.license, held] for each, held in components if each.folder]
    parts = [
        textwrap.fill(
            f"Inside {whole}: "
            + ", ".join(f"{c.name} ({c.license})" for c, _ in components if c.within == whole)
            + ".",
            width=120,
            break_on_hyphens=False,
        )
        for whole in sorted({each.within for each, _ in components} - {""})
    ]
    groups = [
        [f"`{name}`", group["why"], ", ".join(f"`{pin}`" for pin in group["pins"]) or f"those of `{group['lock']}`"]
        for name, group in PINS["groups"].items()
    ]
    return {
        "docs/reference/licenses.md": {
            "artifacts": table(["Artifact", "Files", "Third-party crates"], artifacts),
            "gpl": gpl_note(shipped),
            "others": "\n\n".join([table(["Component", "Version", "Licence", "Ships", "Use"], others), *parts]),
            "crates": table(["Crate", "Version", "Licence", "In"], crates),
        },
        "docs/reference/pins.md": {"groups": table(["Group", "Why", "Pins"], groups)},
    }


def refreshed(page: Path, generated: dict[str, str]) -> str:
    text = page.read_text()
    for name, body in generated.items():
        begin, end = f"<!-- generated: {name} -->\n", "<!-- end -->"
        marked = re.search(f"{begin}(.*?){end}", text, re.DOTALL)
        if not marked:
            raise LicenseError(f"{page} has lost the markers of its section '{name}'")
        text = f"{text[: marked.start(1)]}\n{body}\n\n{text[marked.end(1) :]}"
    return text


def check_fresh(page: Path, generated: dict[str, str]) -> None:
    old, new = page.read_text().splitlines(), refreshed(page, generated).splitlines()
    if changes := "\n".join(difflib.unified_diff(old, new, "committed", "current", n=0, lineterm="")):
        raise LicenseError(f"{page} is stale; run `just licenses-update`\n{changes}")


def check_policy(shipped: Inventories) -> None:
    """cargo-deny sees neither the C code that crates bundle nor what is not a crate."""
    allowed = frozenset(tomllib.loads((ROOT / "deny.toml").read_text())["licenses"]["allow"])
    if refused := [f"{c.title} ({c.license})" for c, _ in third_party(shipped) if not offers(c.license, allowed)]:
        raise LicenseError(f"deny.toml allows no licence of {', '.join(refused)}")


def check_agreement(shipped: Inventories, listing: list[dict[str, str]]) -> None:
    """cargo-license walks the graph by itself, and must know every crate that we say is linked."""
    theirs = {(entry["name"], entry["version"]): entry["license"] for entry in listing}
    for each, _ in third_party(shipped):
        stated = theirs.get((each.name, each.version))
        if each.folder and not (stated and licenses(stated) <= licenses(each.license)):
            raise LicenseError(f"the inventory has {each.title} under {each.license}, but cargo-license says {stated}")


def main(arguments: list[str]) -> None:
    shipped = {artifact: inventory(artifact) for artifact in FACTS["artifacts"]}
    match arguments:
        case ["update"]:
            for page, generated in sections(shipped).items():
                (ROOT / page).write_text(refreshed(ROOT / page, generated))
        case ["check", listing]:
            check_policy(shipped)
            check_agreement(shipped, json.loads(Path(listing).read_text()))
            for page, generated in sections(shipped).items():
                check_fresh(ROOT / page, generated)
            print(f"{len(third_party(shipped))} third-party components ship, all within the policy and in the docs")
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (LicenseError, OSError) as failure:
        sys.exit(f"licenses: {failure}")
