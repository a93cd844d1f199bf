"""The slatedb extension for DuckDB: tables in a bucket, and a DuckLake catalog with no server."""

from pathlib import Path
from typing import Any, Protocol

__all__ = ["DUCKDB_VERSION", "EXTENSION", "load"]

#: The one version of DuckDB that the extension loads in.
DUCKDB_VERSION = "@DUCKDB_VERSION@"
#: The extension's file.
EXTENSION = Path(__file__).with_name("slatedb.duckdb_extension")


class _Connection(Protocol):
    def execute(self, query: str, /) -> Any: ...


def load(connection: _Connection) -> None:
    """Loads the extension into the database of a DuckDB connection that allows unsigned extensions."""
    found, unsigned = connection.execute("SELECT version(), current_setting('allow_unsigned_extensions')").fetchone()
    if found != f"v{DUCKDB_VERSION}":
        raise RuntimeError(
            f"slatebridge needs DuckDB {DUCKDB_VERSION}, not {found}: pip install duckdb=={DUCKDB_VERSION}"
        )
    if not unsigned:
        raise RuntimeError('the extension is unsigned: use duckdb.connect(config={"allow_unsigned_extensions": True})')
    connection.execute("LOAD '{}'".format(str(EXTENSION).replace("'", "''")))
