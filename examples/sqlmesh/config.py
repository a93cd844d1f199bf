"""The models go to a lake, and SQLMesh's state to plain tables beside it."""

import os

import slatebridge
from sqlmesh.core.config import Config, DuckDBConnectionConfig, GatewayConfig, ModelDefaultsConfig
from sqlmesh.core.config.connection import DuckDBAttachOptions

LAKE = os.environ["LAKE"]

slatebridge.patch_duckdb()

lake = DuckDBAttachOptions(type="ducklake", path=f"slatedb:rw:{LAKE}/catalog", data_path=f"{LAKE}/data/")
config = Config(
    gateways=GatewayConfig(
        connection=DuckDBConnectionConfig(catalogs={"lake": lake}),
        state_connection=DuckDBConnectionConfig(catalogs={"state": f"slatedb:rw:{LAKE}/state"}),
    ),
    model_defaults=ModelDefaultsConfig(dialect="duckdb"),
)
