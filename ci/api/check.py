#!/usr/bin/env python3
"""Holds the published crates to the public API of the release. It runs under with-cargo.sh.

check.py        fail unless every line of released.txt still holds, but for those of corrected.txt
check.py list   print the lines of the workspace in the current folder, which at a release are the new released.txt
"""

import json
import os
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

from surface import Surface

HERE = Path(__file__).resolve().parent


def read(name: str) -> set[str]:
    return {line for line in (HERE / name).read_text().splitlines() if line and not line.startswith("#")}


def workspace(released: Collection[str] = ()) -> set[str]:
    metadata = json.loads(subprocess.check_output("cargo metadata --no-deps --format-version=1".split()))
    published = [each["name"].replace("-", "_") for each in metadata["packages"] if each["publish"] is None]
    folder = Path(metadata["target_directory"], "doc")
    for stale in folder.glob("*.json"):
        stale.unlink()
    # The whole workspace, so that the dependencies are those that clippy has checked already.
    command = "cargo doc --quiet --locked --workspace --lib --no-deps".split()
    subprocess.run(command, env=os.environ | {"RUSTDOC": str(HERE / "rustdoc.sh")}, check=True)
    return Surface(folder, published, released).lines()


def main() -> None:
    if sys.argv[1:] == ["list"]:
        print("\n".join(sorted(workspace())))
        return
    released = read("released.txt")
    if broken := released - read("corrected.txt") - workspace(released):
        sys.exit("\n  ".join(["error: programs written against the release rely on these:", *sorted(broken)]))
    print(
        f"the Rust API keeps the {len(released)} lines of the release, but for {len(read('corrected.txt'))} corrected"
    )


if __name__ == "__main__":
    main()
