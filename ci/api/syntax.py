"""Rust's syntax for the types, bounds and signatures of rustdoc's JSON."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

Json = Any


def tagged(value: Json) -> tuple[str, Json]:
    """The variant and content of one of rustdoc's enums."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def listed(before: str, parts: Iterable[str], after: str = "") -> str:
    text = ", ".join(parts)
    return f"{before}{text}{after}" if text else ""


@dataclass
class Syntax:
    name_of: Callable[[int], str]
    # What `Self` stands for, so that either spelling gives the same text.
    this: str = "Self"

    def type(self, value: Json) -> str:
        kind, it = tagged(value)
        match kind:
            case "resolved_path":
                return self.path(it)
            case "generic" | "primitive":
                return self.this if it == "Self" else str(it)
            case "tuple":
                return f"({', '.join(map(self.type, it))}{',' * (len(it) == 1)})"
            case "slice":
                return f"[{self.type(it)}]"
            case "array":
                return f"[{self.type(it['type'])}; {it['len']}]"
            case "borrowed_ref":
                lifetime = f"{it['lifetime']} " if it["lifetime"] else ""
                return f"&{lifetime}{'mut ' * it['is_mutable']}{self.type(it['type'])}"
            case "raw_pointer":
                return f"*{'mut' if it['is_mutable'] else 'const'} {self.type(it['type'])}"
            case "impl_trait":
                return f"impl {self.bounds(it)}"
            case "dyn_trait":
                traits = sorted(self.path(each["trait"]) for each in it["traits"])
                return "dyn " + " + ".join(filter(None, [*traits, it["lifetime"]]))
            case "function_pointer":
                return f"{self.qualifiers(it['header'])}fn{self.signature(it['sig'])}"
            case "qualified_path":
                return f"{self.type(it['self_type'])}::{it['name']}"
        raise ValueError(f"no syntax for the type {value}")

    def path(self, path: Json) -> str:
        name = self.name_of(path["id"])
        if not path["args"]:
            return name
        kind, it = tagged(path["args"])
        if kind == "parenthesized":
            return f"{name}({', '.join(map(self.type, it['inputs']))}){self.output(it)}"
        constraints = (f"{each['name']} = {self.term(each['binding'])}" for each in it["constraints"])
        return name + listed("<", [*map(self.term, it["args"]), *constraints], ">")

    def term(self, value: Json) -> str:
        kind, it = tagged(value)
        match kind:
            case "type":
                return self.type(it)
            case "equality":
                return self.term(it)
            case "constraint":
                return f"impl {self.bounds(it)}"
            case "trait_bound":
                return ("?" if it["modifier"] == "maybe" else "") + self.path(it["trait"])
            case "use":
                return f"use<{', '.join(map(self.term, it))}>"
            case "const" | "constant":
                return str(it["expr"])
        return str(it)

    def bounds(self, bounds: Json) -> str:
        return " + ".join(sorted(map(self.term, bounds)))

    def generics(self, generics: Json) -> tuple[str, str]:
        """The parameters, and a `where` clause with every bound, wherever it was written."""
        names, bounds = [], []
        for parameter in generics["params"]:
            name, (kind, it) = parameter["name"], tagged(parameter["kind"])
            if kind == "const":
                names.append(f"const {name}: {self.type(it['type'])}")
            elif kind == "lifetime":
                names.append(name)
                bounds += [f"{name}: {other}" for other in it["outlives"]]
            elif not it["is_synthetic"]:
                names.append(name + (f" = {self.type(it['default'])}" if it["default"] else ""))
                bounds += [f"{name}: {self.term(bound)}" for bound in it["bounds"]]
        for kind, it in map(tagged, generics["where_predicates"]):
            if kind == "lifetime_predicate":
                bounds += [f"{it['lifetime']}: {other}" for other in it["outlives"]]
            else:
                bounds += [f"{self.type(it['type'])}: {self.term(bound)}" for bound in it["bounds"]]
        return listed("<", names, ">"), listed(" where ", sorted(bounds))

    def qualifiers(self, header: Json) -> str:
        abi = tagged(header["abi"])[0]
        words = "".join(f"{word} " for word in ("async", "unsafe") if header[f"is_{word}"])
        return words if abi == "Rust" else f'{words}extern "{abi}" '

    def output(self, signature: Json) -> str:
        return f" -> {self.type(signature['output'])}" if signature["output"] else ""

    def signature(self, signature: Json) -> str:
        inputs = ("self: " * (name == "self") + self.type(kind) for name, kind in signature["inputs"])
        return f"({', '.join(inputs)}){self.output(signature)}"
