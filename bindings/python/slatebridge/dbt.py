"""A plugin for dbt-duckdb: name `slatebridge.dbt` under `plugins` in the profile."""

from typing import Any

from dbt.adapters.duckdb.plugins import BasePlugin

from . import load


class Plugin(BasePlugin):  # type: ignore[misc]
    def update_connection_config(self, creds: Any, config: dict[str, Any]) -> None:
        config.setdefault("allow_unsigned_extensions", True)

    def configure_connection(self, conn: Any) -> None:
        load(conn)
