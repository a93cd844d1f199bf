"""The programs that are measured, and the stores that they are measured on.

A worker is started as `PROGRAM WORK URL`. For each line of its input it does one round of that work, and prints a
JSON object with a list of samples for each unit."""

import json
import os
import subprocess
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from machine import proc_status
from relay import Relay

Samples = dict[str, list[float]]


@dataclass
class Side:
    """All that was measured of one contender."""

    name: str
    samples: Samples = field(default_factory=lambda: defaultdict(list))
    peak_mib: int = 0
    # For each operation, where a relay has counted them.
    requests: float | None = None

    def add(self, samples: Samples) -> None:
        for unit, values in samples.items():
            self.samples[unit] += values

    def note_memory(self, pid: int) -> None:
        self.peak_mib = max(self.peak_mib, proc_status("VmHWM", pid) >> 10)


@dataclass(frozen=True)
class Store:
    name: str
    root: str
    relay: Relay | None = None

    def place(self) -> str:
        return f"{self.root}/{uuid.uuid4().hex}"

    @property
    def endpoint(self) -> str:
        return self.relay.endpoint if self.relay else os.environ["AWS_ENDPOINT_URL"].removeprefix("http://")

    def methods(self, place: str) -> list[str]:
        """Of the requests for `place` that the relay has seen."""
        name = place.rpartition("/")[2]
        return [each.method for each in self.relay.requests if name in each.path] if self.relay else []


@dataclass(frozen=True)
class Stores:
    files: Store
    minio: Store
    distant: Store
    # MinIO behind a relay without delay, for counting requests.
    counted: Store


@contextmanager
def stores() -> Iterator[Stores]:
    bucket = f"s3://{os.environ['SLATEBRIDGE_S3_BUCKET']}"
    with tempfile.TemporaryDirectory() as folder:
        yield Stores(
            Store("files", f"file://{folder}"),
            Store("MinIO", bucket),
            Store("20 ms", bucket, Relay(latency=0.02)),
            Store("MinIO", bucket, Relay()),
        )


class Worker:
    def __init__(self, language: str, work: str, store: Store, place: str | None = None) -> None:
        built = Path(os.environ["SLATEBRIDGE_WORKERS"])
        program = ["dotnet", f"{built}/dotnet/worker.dll"] if language == "dotnet" else [str(built / language)]
        self.store, self.place = store, place or store.place()
        self.process = subprocess.Popen(
            [*program, work, self.place],
            env=os.environ | {"AWS_ENDPOINT_URL": f"http://{store.endpoint}"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            bufsize=1,
        )

    def round(self) -> Samples:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write("\n")
        samples: Samples = json.loads(self.process.stdout.readline())
        return samples

    def finish(self, side: Side | None = None) -> None:
        if side:
            side.note_memory(self.process.pid)
        self.process.communicate()
        if self.process.returncode:
            raise SystemExit(f"{self.process.args!r} failed")


def take_turns(rounds: int, contenders: Mapping[str, Callable[[], Samples]]) -> dict[str, Side]:
    """Runs a round of each in turn, so that all meet the same noise. The order is reversed every time."""
    sides = {name: Side(name) for name in contenders}
    for number in range(rounds):
        for name in list(contenders)[:: 1 if number % 2 else -1]:
            sides[name].add(contenders[name]())
    return sides


def race(rounds: int, workers: dict[str, Worker], warm_up: int = 1) -> dict[str, Side]:
    for worker in workers.values():
        for _ in range(warm_up):
            worker.round()
    before = {name: len(worker.store.methods(worker.place)) for name, worker in workers.items()}
    sides = take_turns(rounds, {name: worker.round for name, worker in workers.items()})
    for name, worker in workers.items():
        if worker.store.relay and (operations := len(sides[name].samples["ms"])):
            sides[name].requests = (len(worker.store.methods(worker.place)) - before[name]) / operations
        worker.finish(sides[name])
    return sides
