"""The Markdown that the generated pages share."""

import re
import textwrap
from collections.abc import Iterable

WIDTH = 120


def wrapped(text: str, first: str = "", rest: str = "") -> str:
    lines = textwrap.wrap(
        " ".join(text.split()),
        WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )
    # At the start of a line, one of these would begin a quotation or a list.
    return re.sub(r"\n( *)([>+*-]) ", r" \2\n\1", "\n".join(lines))


def fenced(language: str, code: str) -> str:
    return f"```{language}\n{textwrap.dedent(code).strip(chr(10)).rstrip()}\n```"


def anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def contents(headings: Iterable[str]) -> str:
    return wrapped(", ".join(f"[`{each.rpartition('::')[2]}`](#{anchor(each)})" for each in headings))


def page(title: str, source: str, blocks: Iterable[str]) -> str:
    note = wrapped(f"`just docs` generates this page from {source}")
    return "\n\n".join(filter(None, [f"# {title}", note, *blocks])) + "\n"
