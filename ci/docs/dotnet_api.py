"""The page of the .NET API, from the public declarations and their XML documentation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring

from page import contents, fenced, page, wrapped

# A type starts at the margin, and its members are indented once. An enum's members have no `public`.
DECLARATION = re.compile(
    r"^(?P<comment>(?: *///.*\n)*)(?: *(?://|\[).*\n)*(?P<indent> {4})?"
    r"(?P<code>(?:public|internal) [^;{]*?(?:\{ get;.*|(?= =>|;|\s*\{(?! get;)))"
    r"|(?<= {4})\w+(?: = \d+)?(?=,$))",
    re.M,
)


@dataclass
class Type:
    blocks: list[str] = field(default_factory=list)
    members: list[str] = field(default_factory=list)


def short(reference: str) -> str:
    return re.sub(r"[({].*", "", reference)


def inline(element: Element) -> str:
    text = element.text or ""
    for child in element:
        text += f"`{child.text or short(child.get('cref') or child.attrib['name'])}`{child.tail or ''}"
    return text


def documentation(comment: str, name: str) -> Iterator[str]:
    lines = re.findall(r"/// ?(.*)", comment)
    for element in fromstring("<doc>" + "\n".join(lines) + "</doc>"):
        match element.tag:
            case "summary" | "remarks":
                yield wrapped(inline(element))
            case "param":
                yield wrapped(f"`{element.get('name')}`: {inline(element)}", "- ", "  ")
            case "returns":
                yield wrapped(f"Returns: {inline(element)}", "- ", "  ")
            case "exception":
                yield wrapped(f"Throws `{element.get('cref')}`: {inline(element)}", "- ", "  ")
            case "example":
                yield fenced("csharp", element.findtext("code", ""))
            case "inheritdoc":
                # An overload stands under one heading with the member that it takes after.
                other = short(element.get("cref", name))
                yield from [f"As `{other}`."] * (other != name)
            case _:
                raise ValueError(f"no Markdown for <{element.tag}>")


def name_of(code: str) -> str:
    """The word before the parameters, the base types or the value. A parenthesis after `<` opens a tuple."""
    return re.sub(r"(?:<[^<>]*>)?(?<![ <])\(.*| [:{=].*", "", code, flags=re.S).split()[-1]


def signature(match: re.Match[str]) -> str:
    code = re.sub(r"\b(?:unsafe|async|partial) | private set;", "", match["code"])
    return fenced("csharp", (match["indent"] or "") + code)


def generate(sources: Path) -> str:
    types: dict[str, Type] = {}
    # The shortest name first, since that file of a partial class has its summary.
    for file in sorted(sources.glob("*.cs"), key=lambda file: file.stem.split(".")):
        current = Type()
        for match in DECLARATION.finditer(file.read_text()):
            code = match["code"]
            name = name_of(code)
            text = list(documentation(match["comment"], name))
            if not match["indent"]:
                current = types.setdefault(name, Type()) if code.startswith("public") else Type()
                current.blocks += [signature(match), *text] if text else []
            elif code.startswith("public"):
                heading = f"### `{name}`"
                current.members += [*[heading] * (heading not in current.members), signature(match), *text]
            elif text and not code.startswith("internal"):
                current.members.append(wrapped(f"`{code}`: {' '.join(text)}", "- ", "  "))
    names = sorted(types)
    blocks = [block for name in names for block in [f"## `{name}`", *types[name].blocks, *types[name].members]]
    source = "the source. All is in the namespace `Slatebridge`; [the guide](../../guides/dotnet.md) shows its use."
    # The items of one list take no blank lines between them.
    return re.sub(
        r"^(- .*\n(?:  .*\n)*)\n(?=- )", r"\1", page("The .NET API", source, [contents(names), *blocks]), flags=re.M
    )
