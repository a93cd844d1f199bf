"""The slatedb extension for DuckDB: tables in a bucket, and a DuckLake catalog with no server."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import duckdb

from ._builds import DUCKDB_VERSIONS, loadable

__all__ = ["DUCKDB_VERSION", "DUCKDB_VERSIONS", "EXTENSION", "connect", "load", "patch_duckdb"]

#: The version of DuckDB that EXTENSION loads in: the installed one, if it is among DUCKDB_VERSIONS.
DUCKDB_VERSION: str = duckdb.__version__ if duckdb.__version__ in DUCKDB_VERSIONS else DUCKDB_VERSIONS[0]
#: The extension's file.
EXTENSION = loadable(DUCKDB_VERSION)

_stock_connect = duckdb.connect


class _Connection(Protocol):
    def execute(self, query: str, /) -> Any: ...


def load(connection: _Connection) -> None:
    """Loads the extension into the database of a DuckDB connection that allows unsigned extensions."""
    found, unsigned = connection.execute("SELECT version(), current_setting('allow_unsigned_extensions')").fetchone()
    if found != f"v{DUCKDB_VERSION}":
        raise RuntimeError(
            f"slatebridge needs DuckDB {' or '.join(DUCKDB_VERSIONS)}, not {found}: "
            f"pip install duckdb=={DUCKDB_VERSION}"
        )
    if not unsigned:
        raise RuntimeError('the extension is unsigned: use duckdb.connect(config={"allow_unsigned_extensions": True})')
    connection.execute("LOAD '{}'".format(str(EXTENSION).replace("'", "''")))


def connect(
    database: str | Path = ":memory:", read_only: bool = False, config: Mapping[str, Any] | None = None
) -> "duckdb.DuckDBPyConnection":
    """As `duckdb.connect`, but the connection allows unsigned extensions, and has this one loaded."""
    if str(database).startswith(("slatedb:", "ducklake:slatedb:")):
        # DuckDB would open it before the extension is there.
        raise ValueError("call connect() without that path, and then ATTACH it")
    connection = _stock_connect(database, read_only, {"allow_unsigned_extensions": True, **(config or {})})
    try:
        load(connection)
    except BaseException:
        connection.close()
        raise
    return connection


def patch_duckdb() -> None:
    """Puts `connect` in the place of `duckdb.connect`, for a tool that opens its own connections."""
    duckdb.connect = connect
