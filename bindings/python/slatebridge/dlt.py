"""Importing this lets dlt's `ducklake` destination take the catalog `slatedb:///s3://bucket/catalog`."""

from typing import Any

from dlt.common.configuration.specs import ConnectionStringCredentials
from dlt.destinations.impl.ducklake.sql_client import DuckLakeSqlClient

from . import patch_duckdb

_stock_statement = DuckLakeSqlClient.build_attach_statement


def _attach_statement(*, catalog: Any, **others: Any) -> Any:
    # Given to dlt any earlier as a DuckDB file, the location would be made into a local path.
    if getattr(catalog, "drivername", None) == "slatedb":
        location = catalog.database.replace("'", "''")
        catalog = ConnectionStringCredentials({"drivername": "duckdb", "database": f"slatedb:rw:{location}"})
    return _stock_statement(catalog=catalog, **others)


patch_duckdb()
DuckLakeSqlClient.build_attach_statement = staticmethod(_attach_statement)
