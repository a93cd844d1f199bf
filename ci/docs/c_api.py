"""The page of the C API, from the public headers."""

import re
from collections.abc import Iterator
from pathlib import Path

from page import contents, fenced, page, wrapped

FIRST = "slatedb_capi.h"
NAME = r"\b(?:slatedb|SLATEDB)_\w+(?:\.h)?"
# Names, and what Markdown would take for emphasis or a tag.
CODE = re.compile(rf"{NAME}|\*\w+|\b_\w+|\b\w+(?:\.\w+)*_\w+(?:\.\w+)*|\[\w+\]")
FRAME = re.compile(r"^#ifdef __cplusplus\n.*\n#endif\n|^#(?:ifndef|include|endif|define \w+_H$).*\n?", re.M)


def prose(comment: str) -> Iterator[str]:
    text = re.sub(r"^(?:/\*| \*) ?", "", comment.removesuffix("*/"), flags=re.M)
    for paragraph in re.sub(r"SPDX-.*\n", "", text).strip().split("\n\n"):
        if paragraph.startswith("  "):
            yield fenced("text", paragraph)
        else:
            yield wrapped(CODE.sub(r"`\g<0>`", paragraph))


def name_of(declaration: str) -> str:
    """That of a function, or else of a type. An enum has none, and goes by its first constant."""
    found = re.search(
        rf"({NAME})\)?\(|^(?:\}}|typedef .*) ({NAME});|^(?:#define|enum \{{[^=]*?) +({NAME}) [=\d]", declaration, re.M
    )
    if not found:
        raise ValueError(f"no name in {declaration}")
    return next(filter(None, found.groups()))


def section(header: Path) -> Iterator[str]:
    opening, _, body = header.read_text().partition("*/\n")
    names, blocks = [], []
    for entry in re.split(r"\n{2,}(?=\S)", FRAME.sub("", body).strip()):
        comment, _, declaration = entry.partition("*/\n") if entry.startswith("/*") else ("", "", entry)
        names.append(name_of(declaration))
        blocks += [f"### `{names[-1]}`", fenced("c", declaration), *prose(comment)]
    yield from [f"## `{header.name}`", *prose(opening), contents(names), *blocks]


def generate(include: Path) -> str:
    headers = sorted(include.glob("*.h"), key=lambda header: (header.name != FIRST, header.name))
    return page(
        "The C API",
        "the headers. [The C library](../c.md) says which header holds what, and how to link.",
        [contents(header.name for header in headers), *(block for header in headers for block in section(header))],
    )
