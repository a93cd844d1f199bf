"""The wheel's builds of the extension, one for each version of DuckDB."""

import ctypes
import tempfile
from pathlib import Path

#: The versions of DuckDB that there are builds for, the oldest first.
DUCKDB_VERSIONS = tuple("@DUCKDB_VERSIONS@".split())

_PACKAGE = Path(__file__).parent
_FILE = "slatedb.duckdb_extension"


def loadable(version: str) -> Path:
    """The file that this process can LOAD in that version."""
    if version == DUCKDB_VERSIONS[0]:
        return _PACKAGE / _FILE

    # The later builds come without the libduckdb.so that they look for beside themselves: DuckDB's own module holds
    # the same code. Once the dynamic linker has loaded a build through a link, it knows the file by any path.
    import _duckdb

    extension = _PACKAGE / version / _FILE
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "libduckdb.so").symlink_to(_duckdb.__file__)
        Path(folder, _FILE).symlink_to(extension)
        ctypes.CDLL(str(Path(folder, _FILE)))
    return extension
