"""The C library beside RocksDB's TransactionDB, on a folder, in CPU time of all threads."""

from collections.abc import Iterator
from statistics import mean

from machine import objects
from results import Result, compare
from worker import Side, Stores, Worker, race

OURS, PEER = "C", "RocksDB"
PROGRAMS = {OURS: "slatebridge", PEER: "rocksdb"}
LOADS = 3
READS = (
    ("get", "Cached get", 1),
    ("scan-10", "Open a scan and read 10 rows", 4),
    ("scan-100", "Open a scan and read 100 rows", 4),
    ("scan-all", "A row of a long scan", 2.5),
)


def load(on: Stores, work: str, times: int) -> tuple[dict[str, Side], dict[str, str]]:
    """What each load cost, and where the last ones are."""
    sides, places = {name: Side(name) for name in PROGRAMS}, {}
    for _ in range(times):
        for name, program in PROGRAMS.items():
            worker, alone = Worker(program, work, on.files), Side(name)
            sides[name].add(worker.round())
            worker.finish(alone)
            stored = sum(objects(worker.place.removeprefix("file://")).values()) / 2**20
            sides[name].add({"stored": [stored], "peak": [alone.peak_mib]})
            sides[name].peak_mib = max(sides[name].peak_mib, alone.peak_mib)
            places[name] = worker.place
    return sides, places


def sizes(sides: dict[str, Side], kind: str) -> dict[str, Side]:
    return {name: Side(name, {"MiB": side.samples[kind]}) for name, side in sides.items()}


def rocksdb(on: Stores) -> Iterator[Result]:
    loads, places = load(on, "load", LOADS)

    def on_the_load(work: str, rounds: int) -> dict[str, Side]:
        workers = {name: Worker(program, work, on.files, places[name]) for name, program in PROGRAMS.items()}
        return race(rounds, workers, warm_up=2)

    def row(title: str, unit: str, sides: dict[str, Side], target: float) -> Result:
        return compare(title, on.files.name, unit, sides[OURS], sides[PEER], target)

    for work, title, target in READS:
        yield row(title, "cpu", on_the_load(work, 9), target)
    updates = on_the_load("update", 10)
    # Flushes and compactions fall in few rounds, which a median would leave out.
    for side in updates.values():
        side.samples["cpu"] = [mean(side.samples["cpu"])]
    yield row("Transaction of 1 row", "cpu", updates, 2)
    yield row("Transaction of 1,000 rows", "cpu", loads, 0.6)
    yield row("Bytes stored after a load and close", "MiB", sizes(loads, "stored"), 1)
    yield row("The same, both with LZ4", "MiB", sizes(load(on, "load-lz4", 1)[0], "stored"), 1)
    yield row("Peak memory of the load", "MiB", sizes(loads, "peak"), 1.5)
