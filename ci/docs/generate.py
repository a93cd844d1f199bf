#!/usr/bin/env python3
"""Keeps the manual true to the source. `just docs` and `just test-docs` run it, once rustdoc has written its JSON.

generate.py update   write the pages of docs/reference/api
generate.py check    fail if one of those is stale, or if the manual names something that does not exist
"""

import json
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import c_api
import dotnet_api
import rust_api
from references import GENERATED, Checkout

ROOT = Path(__file__).resolve().parents[2]
# Those that a release packs.
CRATES = ["slatebridge", "slatebridge_tables", "slatebridge_log"]


def output(command: str) -> str:
    return subprocess.check_output(command.split(), cwd=ROOT, text=True)


def pages() -> dict[Path, str]:
    metadata = json.loads(output("cargo metadata --no-deps --format-version=1"))
    return {
        ROOT / GENERATED / "c.md": c_api.generate(ROOT / "crates/slatedb-capi/include"),
        ROOT / GENERATED / "dotnet.md": dotnet_api.generate(ROOT / "bindings/dotnet/src"),
        ROOT / GENERATED / "rust.md": rust_api.generate(Path(metadata["target_directory"], "doc"), CRATES),
    }


def stale(wanted: Mapping[Path, str]) -> Iterator[str]:
    for path, text in wanted.items():
        if not path.exists() or path.read_text() != text:
            yield f"{GENERATED}{path.name} is stale: run `just docs`"


def checkout() -> Checkout:
    files = output("git ls-files -z --cached --others --exclude-standard").split("\0")
    recipes = json.loads(output("just --dump --dump-format=json"))["recipes"]
    return Checkout(
        ROOT,
        {name for name in files if (ROOT / name).is_file()},
        {name: bool(recipe["parameters"]) for name, recipe in recipes.items()},
    )


def main() -> None:
    match sys.argv[1:]:
        case ["update"]:
            for path, text in pages().items():
                path.write_text(text)
        case ["check"]:
            if problems := [*stale(pages()), *checkout().problems()]:
                sys.exit("\n  ".join(["error: the manual and the source disagree:", *problems]))
            print("the API pages are current, and all that the manual names exists")
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
