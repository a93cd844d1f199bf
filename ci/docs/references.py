"""Finds what the manual names and the checkout lacks: files, headings, recipes and excerpts."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from page import anchor

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n", re.M | re.S)
# A block in one of these languages is not run, so it must be a part of a source file, which is.
EXCERPTS = {"cpp": (".cpp", ".hpp"), "rust": (".rs",)}
GENERATED = "docs/reference/api/"
# It is read in a package's gallery, where no relative link works.
PACKAGED = "bindings/dotnet/src/README.md"


def unindented(text: str) -> str:
    return "\n" + "".join(line.strip() + "\n" for line in text.splitlines())


@dataclass
class Checkout:
    root: Path
    files: Collection[str]
    # Whether each recipe takes the words after it as arguments.
    recipes: Mapping[str, bool]

    def problems(self) -> Iterator[str]:
        for name in sorted(self.files):
            if name.endswith(".md"):
                text = self.read(name)
                found = [*self.links(name, text), *self.commands(text)]
                if not name.startswith(GENERATED):
                    found += [*self.paths(text), *self.excerpts(text)]
                if name.startswith("docs/") and f"]({name})" not in self.read("README.md"):
                    found.append("README.md does not list it")
            elif name.startswith(("fixtures/", "ci/docs/")):
                continue
            else:
                pages = re.findall(r"\bdocs/[\w/-]+\.md", self.read(name))
                found = [f"there is no {each}" for each in pages if each not in self.files]
            yield from (f"{name}: {problem}" for problem in found)

    def read(self, name: str | Path) -> str:
        return (self.root / name).read_text(errors="replace")

    def links(self, name: str, text: str) -> Iterator[str]:
        prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", text))
        for path, fragment in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", prose):
            target = (self.root / name).parent / path if path else self.root / name
            if path and name == PACKAGED:
                yield f"the link to {path} works only in the checkout"
            elif not target.exists():
                yield f"there is no {path}"
            elif fragment and fragment not in map(
                anchor, re.findall(r"^#+ (.*)", BLOCK.sub("", self.read(target)), re.M)
            ):
                yield f"there is no heading {path}#{fragment}"

    def commands(self, text: str) -> Iterator[str]:
        for line in re.findall(r"(?:`just|\./justw|^ *just) ([\w -]+)", text, re.M):
            for word in line.split():
                # Capitals stand for any recipe.
                if word.isupper() or word.startswith("-") or self.recipes.get(word):
                    break
                if word not in self.recipes:
                    yield f"there is no recipe {word}"

    def paths(self, text: str) -> Iterator[str]:
        folders = {name.partition("/")[0] for name in self.files if "/" in name}
        for path in re.findall(r"`([\w.]+/[\w./*-]*)`", text):
            if path.partition("/")[0] in folders and not any(self.root.glob(path)):
                yield f"there is no {path}"

    def excerpts(self, text: str) -> Iterator[str]:
        for language, code in BLOCK.findall(text):
            if language in EXCERPTS:
                sources = (unindented(self.read(name)) for name in self.files if name.endswith(EXCERPTS[language]))
                if not any(unindented(code) in source for source in sources):
                    yield f"no source file has the excerpt that starts {code.splitlines()[0]!r}"
