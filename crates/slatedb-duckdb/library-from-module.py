#!/usr/bin/env python3
"""library-from-module.py MODULE LIBRARY makes a libduckdb.so of DuckDB's Python module.

The module holds all of DuckDB and exports it. Only its imports from Python keep it from loading in another program. The
extension reaches none of the code that uses them, so the copy declares them weak.
"""

import struct
import sys
from pathlib import Path

SECTION = struct.Struct("<4xI16xQQI20x")  # type, offset, size, link
SYMBOL = struct.Struct("<IBxH16x")  # name, binding and type, section
DYNAMIC_SYMBOLS, UNDEFINED, WEAK = 11, 0, 2


def weaken_python_imports(elf: bytearray) -> None:
    table, count = struct.unpack_from("<Q12xH", elf, 40)
    sections = [SECTION.unpack_from(elf, table + i * SECTION.size) for i in range(count)]
    [(_, start, size, link)] = [section for section in sections if section[0] == DYNAMIC_SYMBOLS]
    names = sections[link][1]
    for at in range(start, start + size, SYMBOL.size):
        name, info, section = SYMBOL.unpack_from(elf, at)
        if section == UNDEFINED and elf.startswith((b"Py", b"_Py"), names + name):
            elf[at + 4] = WEAK << 4 | info & 0xF


if __name__ == "__main__":
    module, library = map(Path, sys.argv[1:])
    content = bytearray(module.read_bytes())
    weaken_python_imports(content)
    library.write_bytes(content)
