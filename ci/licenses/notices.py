#!/usr/bin/env python3
"""notices.py ARTIFACT FOLDER writes an artifact's licences, inventory, third-party notices and SBOM.

With --all for ARTIFACT, each artifact gets a folder of its own under FOLDER.
It needs cargo and the fetched crates, but no network. The output holds no date and no local path.
"""

import re
import sys
from pathlib import Path

from expression import LicenseError, choices
from inventory import FACTS, HERE, ROOT, Component, inventory
from sbom import cyclonedx

LICENSE_FILE = re.compile(r"((un)?licen[cs]e|copying|copyright)\b|(un)?licen[cs]e_", re.IGNORECASE)
NOTICE_FILE = re.compile(r"notice\b", re.IGNORECASE)
# Nothing in these folders of a crate is linked.
UNLINKED = {".github", "benches", "contrib", "examples", "programs", "tests"}
STANDARD_TEXTS = {"Apache-2.0": ROOT / "LICENSE-APACHE"} | {file.stem: file for file in (HERE / "texts").iterdir()}
RULE = "=" * 79


def own_files(component: Component, pattern: re.Pattern[str]) -> list[Path]:
    """A crate's files of one kind, those of the C code that it bundles included."""
    if component.folder is None:
        return []
    omitted = FACTS["crates"].get(component.name, {}).get("omit", [])
    names = sorted(
        file.relative_to(component.folder) for file in component.folder.rglob("*") if pattern.match(file.name)
    )
    wanted = [name for name in names if UNLINKED.isdisjoint(name.parts) and str(name) not in omitted]
    return [file for name in wanted if (file := component.folder / name).is_file() and file.suffix != ".rs"]


def standard_files(component: Component) -> list[Path]:
    """The texts for a component that brings none. Apache-2.0 comes first: it needs no copyright line."""
    options = [
        sorted({name for term in choice for name in term.split(" WITH ")}) for choice in choices(component.license)
    ]
    for names in sorted(options, key=lambda names: ("Apache-2.0" not in names, names)):
        if all(name in STANDARD_TEXTS for name in names):
            return [STANDARD_TEXTS[name] for name in names]
    raise LicenseError(f"{component.title} has no licence file, and ci/licenses/texts has none for {component.license}")


def notices(artifact: str, components: list[Component]) -> str:
    """Lists each component with the numbers of its texts, then each distinct text once."""
    texts: dict[str, tuple[int, str]] = {}

    def cite(file: Path) -> str:
        text = file.read_text(encoding="utf-8", errors="replace").strip("\n")
        number, _ = texts.setdefault(" ".join(text.split()), (len(texts) + 1, text))
        return f"[{number}]"

    def entry(title: str, lines: dict[str, str], files: list[Path]) -> str:
        lines = lines | {"Texts": " ".join(dict.fromkeys(map(cite, files)))}
        return title + "".join(f"\n    {label}: {value}" for label, value in lines.items() if value)

    sections = [
        f"Third-party notices for {artifact} {components[0].version}",
        "Each component below is part of this artifact. Its numbers refer to the texts after the list.\n"
        "Where a text has a placeholder for the copyright holder, the component's own line applies.",
        entry("Slatebridge", {"Licence": components[0].license}, [ROOT / "LICENSE-APACHE", ROOT / "LICENSE-MIT"]),
    ]
    for each in components:
        if not each.ours:
            files = (own_files(each, LICENSE_FILE) or standard_files(each)) + own_files(each, NOTICE_FILE)
            lines = {"Licence": each.license, "Copyright": each.copyright, "Source": each.repository}
            sections.append(entry(each.title, lines, files))
    sections += [f"{RULE}\n[{number}]\n\n{text}" for number, text in texts.values()]
    return "\n\n".join(sections) + "\n"


def write(artifact: str, folder: Path) -> None:
    components = inventory(artifact)
    rows = [("name", "version", "license", "within"), *((c.name, c.version, c.license, c.within) for c in components)]
    files = {
        "inventory.tsv": "".join("\t".join(row) + "\n" for row in rows),
        "THIRD-PARTY-NOTICES.txt": notices(artifact, components),
        "sbom.cdx.json": cyclonedx(artifact, components),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    for ours in ROOT.glob("LICENSE-*"):
        (folder / ours.name).write_bytes(ours.read_bytes())


def main(arguments: list[str]) -> None:
    match arguments:
        case ["--all", folder]:
            for artifact in FACTS["artifacts"]:
                write(artifact, Path(folder, artifact))
        case [artifact, folder]:
            write(artifact, Path(folder))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (LicenseError, OSError) as failure:
        sys.exit(f"notices: {failure}")
