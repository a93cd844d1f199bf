"""The C library beside RocksDB's TransactionDB, on a folder, in CPU time of all threads."""

import shutil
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


def rocksdb(on: Stores) -> Iterator[Result]:
    loads, stored, peaks = ({name: Side(name) for name in PROGRAMS} for _ in range(3))
    places = {}
    for number in range(LOADS):
        for name, program in PROGRAMS.items():
            worker, load = Worker(program, "load", on.files), Side(name)
            loads[name].add(worker.round())
            worker.finish(load)
            folder = worker.place.removeprefix("file://")
            loads[name].peak_mib = max(loads[name].peak_mib, load.peak_mib)
            peaks[name].add({"MiB": [load.peak_mib]})
            stored[name].add({"MiB": [sum(objects(folder).values()) / 2**20]})
            places[name] = worker.place
            if number < LOADS - 1:
                shutil.rmtree(folder)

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
    yield row("Bytes stored after a load and close", "MiB", stored, 1)
    yield row("Peak memory of the load", "MiB", peaks, 1.5)
