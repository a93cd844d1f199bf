"""Each run loads the next hundred orders. dlt keeps its place in the lake."""

import os
from collections.abc import Iterator

import dlt
import slatebridge.dlt  # noqa: F401
from dlt.common.configuration.specs import AwsCredentials
from dlt.common.storages import FilesystemConfiguration
from dlt.destinations.impl.ducklake.configuration import DuckLakeCredentials

LAKE = os.environ["LAKE"]


def orders() -> Iterator[list[dict[str, int]]]:
    state = dlt.current.resource_state()
    first = state.get("next", 0)
    state["next"] = first + 100
    yield [{"id": number, "amount": 5} for number in range(first, first + 100)]


# dlt makes a secret of its own for the data files.
keys = AwsCredentials(
    aws_access_key_id=os.environ["AWS_ACCESS_KEY_ID"],
    aws_secret_access_key=os.environ["AWS_SECRET_ACCESS_KEY"],
    region_name=os.environ["AWS_REGION"],
    endpoint_url=os.environ.get("AWS_ENDPOINT_URL"),
    s3_url_style="path",
)
storage = FilesystemConfiguration(bucket_url=f"{LAKE}/data", credentials=keys)
lake = DuckLakeCredentials("lake", catalog=f"slatedb:///{LAKE}/catalog", storage=storage)
pipeline = dlt.pipeline("shop", destination=dlt.destinations.ducklake(lake), dataset_name="shop")
print(pipeline.run(dlt.resource(orders, primary_key="id", write_disposition="merge")))
