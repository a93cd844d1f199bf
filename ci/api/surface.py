"""What callers of some crates can rely on, as lines of text. A compatible change only adds lines.

Items go by their public paths alone, so one may move to another module or crate if its old path still leads to it.
"""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from syntax import Json, Syntax, listed, tagged

# The compiler's other automatic traits cannot be named on stable Rust.
UNSTABLE_TRAITS = {"Freeze", "UnsafeUnpin", "StructuralPartialEq"}


@dataclass(frozen=True)
class Item:
    crate: str
    id: int


@dataclass
class Surface:
    """`released` has the paths that a type is called by, should it have several now."""

    folder: Path
    crates: list[str]
    released: Collection[str] = ()
    docs: dict[str, Json] = field(init=False)
    paths: dict[Item, list[str]] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        self.docs = {file.stem: json.loads(file.read_text()) for file in self.folder.glob("*.json")}
        for crate in self.crates:
            self.visit(Item(crate, self.docs[crate]["root"]), crate, ())

    def lines(self) -> set[str]:
        return {line for item, paths in self.paths.items() for path in paths for line in self.describe(item, path)}

    def get(self, item: Item) -> Json:
        return self.docs[item.crate]["index"].get(str(item.id))

    def origin(self, item: Item) -> Json:
        return self.docs[item.crate]["paths"][str(item.id)]

    def resolve(self, item: Item) -> Item:
        """Follows an item into the crate that defines it, if that is one of ours."""
        if self.get(item) or str(item.id) not in self.docs[item.crate]["paths"]:
            return item
        origin = self.origin(item)
        crate = origin["path"][0]
        for number, entry in self.docs.get(crate, {}).get("paths", {}).items():
            if (entry["path"], entry["kind"]) == (origin["path"], origin["kind"]):
                return Item(crate, int(number))
        return item

    def visit(self, item: Item, path: str, within: tuple[Item, ...]) -> None:
        self.paths.setdefault(item, []).append(path)
        if item not in within and "module" in (self.get(item) or {"inner": {}})["inner"]:
            for name, member in self.members(item):
                self.visit(member, f"{path}::{name}", (*within, item))

    def members(self, parent: Item) -> Iterator[tuple[str, Item]]:
        inner = tagged(self.get(parent)["inner"])[1]
        for number in inner.get("items") or inner.get("variants", []):
            member = self.get(replace(parent, id=number))
            if use := member["inner"].get("use"):
                target = self.resolve(replace(parent, id=use["id"]))
                yield from self.members(target) if use["is_glob"] else [(use["name"], target)]
            else:
                yield member["name"], replace(parent, id=number)

    def name(self, item: Item) -> str:
        item = self.resolve(item)
        if item in self.paths and self.get(item):
            return min(self.paths[item], key=lambda path: (path not in self.released, len(path), path))
        crate, *_, name = self.origin(item)["path"]
        return f"{crate}::{name}"

    def describe(self, item: Item, path: str) -> Iterator[str]:
        yield path
        if not self.get(item) or "extern_crate" in self.get(item)["inner"]:
            origin = self.origin(item)["path"]
            yield f"{path} is {origin[0]}'s {origin[-1]}"
        else:
            yield from self.define(item, path, Syntax(lambda number: self.name(replace(item, id=number))))

    def define(self, item: Item, path: str, syntax: Syntax) -> Iterator[str]:
        whole = self.get(item)
        kind, it = tagged(whole["inner"])
        names, where = syntax.generics(it["generics"]) if "generics" in it else ("", "")
        if kind in ("struct", "enum", "union"):
            syntax = replace(
                syntax, this=self.name(item) + listed("<", (p["name"] for p in it["generics"]["params"]), ">")
            )

        def inside(numbers: list[int]) -> list[tuple[Item, Json]]:
            return [(replace(item, id=number), self.get(replace(item, id=number))) for number in numbers]

        attributes = dict(map(tagged, whole["attrs"]))
        exhaustive = "non_exhaustive" not in attributes
        if layout := attributes.get("repr"):
            yield f"{path} has repr({layout['int'] or layout['kind']})"
        match kind:
            case "function":
                yield f"{path}: {syntax.qualifiers(it['header'])}fn{names}{syntax.signature(it['sig'])}{where}"
                yield from [f"{path} is const"] * it["header"]["is_const"]
            case "constant" | "assoc_const" | "static":
                yield f"{path}: {'static' if kind == 'static' else 'const'} {syntax.type(it['type'])}"
            case "type_alias" | "assoc_type":
                yield f"{path}{names} = {syntax.type(it['type']) if it['type'] else syntax.bounds(it['bounds'])}"
            case "struct_field":
                yield f"{path}: {syntax.type(it)}"
            case "struct" | "variant":
                form, content = tagged(it["kind"])
                numbers = content["fields"] if isinstance(content, dict) else content or []
                fields = inside([number for number in numbers if number is not None])
                hidden = None in numbers or isinstance(content, dict) and content["has_stripped_fields"]
                yield f"{path}: {kind}{names}{where}"
                if exhaustive and not hidden:
                    yield f"{path} is {form}, with exactly ({', '.join(sorted(each['name'] for _, each in fields))})"
                if discriminant := it.get("discriminant"):
                    yield f"{path} = {discriminant['value']}"
                for member, each in fields:
                    yield from self.define(member, f"{path}::{each['name']}", syntax)
            case "enum":
                variants = inside(it["variants"])
                yield f"{path}: enum{names}{where}"
                if exhaustive and not it["has_stripped_variants"]:
                    yield f"{path} is exactly {' | '.join(each['name'] for _, each in variants)}"
                for member, each in variants:
                    yield from self.define(member, f"{path}::{each['name']}", syntax)
            case "trait":
                members = inside(it["items"])
                required = sorted(
                    each["name"] for _, each in members if not each["inner"].get("function", {}).get("has_body")
                )
                yield f"{path}: {'unsafe ' * it['is_unsafe']}trait{names}: {syntax.bounds(it['bounds'])}{where}"
                yield f"{path} requires exactly ({', '.join(required)})"
                yield from [f"{path} can be dyn"] * it["is_dyn_compatible"]
                for member, each in members:
                    yield from self.define(member, f"{path}::{each['name']}", syntax)
        if kind in ("struct", "enum", "union", "trait"):
            for member, _ in inside(it.get("impls") or it.get("implementations", [])):
                yield from self.implement(member, path, syntax)

    def implement(self, block: Item, path: str, syntax: Syntax) -> Iterator[str]:
        it = self.get(block)["inner"]["impl"]
        trait = it["trait"]
        if it["blanket_impl"] or it["is_negative"] or trait and trait["path"].split("::")[-1] in UNSTABLE_TRAITS:
            return
        syntax = replace(syntax, this=syntax.type(it["for"]))
        names, where = syntax.generics(it["generics"])
        head = f"impl{names} {syntax.path(trait) + ' for ' if trait else ''}{syntax.this}{where}"
        if trait:
            yield head
        for member in (replace(block, id=number) for number in it["items"]):
            each = self.get(member)
            if not trait:
                suffix = f" in {head}" if names or "<" in syntax.this else ""
                yield from (line + suffix for line in self.define(member, f"{path}::{each['name']}", syntax))
            elif "assoc_type" in each["inner"]:
                yield from self.define(member, f"{head} has {each['name']}", syntax)
