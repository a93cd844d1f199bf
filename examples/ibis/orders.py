"""Each run adds the next hundred orders."""

import os

import ibis
import slatebridge

LAKE = os.environ["LAKE"].replace("'", "''")

lake = ibis.duckdb.from_connection(slatebridge.connect())
lake.raw_sql(f"ATTACH 'ducklake:slatedb:rw:{LAKE}/catalog' AS lake (DATA_PATH '{LAKE}/data/'); USE lake")

if "orders" not in lake.list_tables():
    lake.create_table("orders", schema={"id": "int64", "amount": "int64"})
orders = lake.table("orders")
first = int(orders.count().execute())
lake.insert("orders", ibis.memtable({"id": range(first, first + 100), "amount": [5] * 100}))
print(orders.amount.sum().execute())
