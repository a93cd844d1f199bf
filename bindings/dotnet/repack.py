#!/usr/bin/env python3
"""repack.py PACKAGE FOLDER copies a NuGet package without the times and the random names that NuGet gives it."""

import itertools
import re
import sys
import zipfile
from pathlib import Path

RANDOM_NAME = re.compile(r"[0-9a-f]{32}(?=\.psmdcp)")


def main(package: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    numbers = itertools.count()
    with zipfile.ZipFile(package) as old, zipfile.ZipFile(folder / package.name, "w") as new:
        for name in sorted(old.namelist()):
            content = old.read(name)
            if name == "_rels/.rels":
                relations = RANDOM_NAME.sub("nuget", content.decode())
                content = re.sub(r'Id="\w+"', lambda _: f'Id="R{next(numbers)}"', relations).encode()
            entry = zipfile.ZipInfo(RANDOM_NAME.sub("nuget", name))
            entry.external_attr = 0o100644 << 16
            new.writestr(entry, content, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
