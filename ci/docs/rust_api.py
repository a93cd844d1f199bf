"""The page of the Rust API, from the JSON that rustdoc wrote for the published crates."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from page import contents, fenced, page, wrapped

# These two are in ci/api, which the recipes put on the path.
from surface import Item, Surface  # type: ignore[import-not-found]
from syntax import Syntax, listed, tagged  # type: ignore[import-not-found]

# What every type has, or what says nothing about its use.
UNLISTED_TRAITS = {"Debug", "Eq", "StructuralPartialEq", "TrivialClone"}


def prose(whole: Any) -> Iterator[str]:
    text = whole["docs"] or ""
    for number, part in enumerate(re.split(r"^```.*\n?", text, flags=re.M)):
        if number % 2:
            yield fenced("rust", re.sub(r"^#( .*)?\n", "", part, flags=re.M))
            continue
        # Links to items lead nowhere outside rustdoc's own pages.
        part = re.sub(r"\[([^]]*)\]\((?!https:)[^)]*\)|\[(`[^]]*`)\](?!\()", r"\1\2", part)
        for paragraph in part.strip().split("\n\n"):
            yield paragraph if re.search(r"^[-|] ", paragraph, re.M) else wrapped(paragraph)


class Crate:
    """Describes the items that one crate defines."""

    def __init__(self, surface: Surface, name: str) -> None:
        self.surface, self.root = surface, Item(name, surface.docs[name]["root"])
        self.syntax = Syntax(self.name)

    def name(self, number: int) -> str:
        """Every crate has an `Error`, so another's is named with it."""
        crate, *_, name = self.surface.origin(replace(self.root, id=number))["path"]
        return f"{crate}::{name}" if name == "Error" and crate not in ("core", self.root.crate) else str(name)

    def items(self, numbers: list[int | None]) -> list[Any]:
        return [self.surface.get(replace(self.root, id=number)) for number in numbers if number is not None]

    def fields(self, form: Any) -> list[Any]:
        content = tagged(form)[1]
        return self.items(content["fields"] if isinstance(content, dict) else content or [])

    def parameter(self, name: str, kind: Any) -> str:
        text = self.syntax.type(kind)
        return (
            text.replace("Self", "self") if name == "self" and re.fullmatch(r"(&.*)?Self", text) else f"{name}: {text}"
        )

    def declaration(self, whole: Any, name: str) -> str:
        syntax = self.syntax
        kind, it = tagged(whole["inner"])
        names, where = syntax.generics(it["generics"]) if "generics" in it else ("", "")
        match kind:
            case "function":
                parameters = ", ".join(self.parameter(*each) for each in it["sig"]["inputs"])
                return (
                    f"{syntax.qualifiers(it['header'])}fn {name}{names}({parameters}){syntax.output(it['sig'])}{where}"
                )
            case "constant" | "assoc_const":
                return f"const {name}: {syntax.type(it['type'])}"
            case "type_alias":
                return f"type {name}{names} = {syntax.type(it['type'])}"
            case "struct_field":
                return f"{name}: {syntax.type(it)}"
            case "variant" if tagged(it["kind"])[0] == "tuple":
                types = (syntax.type(each["inner"]["struct_field"]) for each in self.fields(it["kind"]))
                return name + str(listed("(", types, ")"))
            case "variant":
                fields = (self.declaration(each, each["name"]) for each in self.fields(it["kind"]))
                return name + str(listed(" { ", fields, " }"))
            case "struct" | "enum" | "trait":
                return f"{kind} {name}{names}{where}"
        raise ValueError(f"no Markdown for the {kind} {name}")

    def entry(self, whole: Any, name: str) -> str:
        """One item of a list, whose text starts on a line of its own."""
        text = "\n\n".join(each if each.startswith("```") else wrapped(each, "  ", "  ") for each in prose(whole))
        return wrapped(f"`{self.declaration(whole, name)}`", "- ", "  ") + (f"\\\n{text}" if text else "")

    def describe(self, whole: Any, path: str) -> Iterator[str]:
        kind, it = tagged(whole["inner"])
        members = self.fields(it["kind"]) if kind == "struct" else self.items(it.get("variants") or it.get("items", []))
        traits = set()
        # The methods beside the definition come first.
        home = whole["span"]["filename"]
        blocks = sorted(self.items(it.get("impls", [])), key=lambda each: (each["span"] or {}).get("filename") != home)
        for block in (each["inner"]["impl"] for each in blocks):
            if not block["trait"]:
                members += self.items(block["items"])
            elif (
                not block["blanket_impl"]
                and not block["is_synthetic"]
                and self.syntax.type(block["for"]).startswith(whole["name"])
            ):
                traits.add(self.syntax.path(block["trait"]))
        yield from [f"### `{path}`", fenced("rust", self.declaration(whole, path.rpartition("::")[2])), *prose(whole)]
        yield wrapped(listed("Implements ", (f"`{each}`" for each in sorted(traits - UNLISTED_TRAITS)), "."))
        yield "\n".join(self.entry(each, each["name"]) for each in members)


def section(surface: Surface, name: str) -> Iterator[str]:
    crate = Crate(surface, name)
    found = {path: item for item, paths in surface.paths.items() for path in paths if path.startswith(f"{name}::")}
    described, blocks, aliases = [], [], []
    for path, item in sorted(found.items(), key=lambda pair: (pair[0].count("::"), pair[0])):
        whole = surface.get(item)
        if not whole or item.crate != name or "extern_crate" in whole["inner"]:
            aliases.append(f"`{path.rpartition('::')[2]}`")
        elif path.rpartition("::")[2] != whole["name"]:
            blocks += [f"### `{path}`", f"Another name of `{whole['name']}`."]
        elif "module" in whole["inner"]:
            blocks += [f"### `{path}`", *prose(whole)]
        else:
            described.append(path)
            blocks += crate.describe(whole, path)
    yield from [f"## `{name}`", *prose(surface.get(crate.root)), contents(described)]
    yield from [wrapped(listed("From other crates it exports ", aliases, ".")), *blocks]


def generate(folder: Path, crates: list[str]) -> str:
    surface = Surface(folder, crates)
    return page(
        "The Rust API",
        "the source of [the published crates](../../guides/packages.md#rust).",
        [contents(crates), *(block for name in crates for block in section(surface, name))],
    )
