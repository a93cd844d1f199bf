"""A key-value database through the C library: work to record, and the check of what a cut left."""

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import command
from capi import Db
from history import Rows, changes, commits_in, require
from machine import until
from record import acknowledge

# What a compaction replaces is collected as soon as may be.
HASTY = """
[compactor_options]
checkpoint_lifetime = "1s"
[garbage_collector_options]
wal_options = { interval = "10m", min_age = "0s" }
compacted_options = { interval = "10m", min_age = "0s" }
"""
# The collector runs all the time, and every few commits fill the memtable.
EAGER = """
l0_sst_size_bytes = 1024
[garbage_collector_options]
wal_options = { interval = "10ms", min_age = "0s" }
"""


def commit(db: Db, writer: str, number: int) -> None:
    written, deleted = changes(writer, number)
    txn = db.begin({f"{key}/{writer}".encode(): value.encode() for key, value in written.items()})
    for key in deleted:
        txn.delete(f"{key}/{writer}".encode())
    txn.commit()
    acknowledge(writer, number)


def read(db: Db) -> dict[str, int]:
    found: dict[str, Rows] = defaultdict(dict)
    for name, value in db.rows().items():
        key, writer = name.decode().split("/")
        found[writer][key] = value.decode()
    return commits_in(found)


def add(db: Db, writer: str, commits: int) -> None:
    done = read(db).get(writer, 0)
    for number in range(done + 1, done + commits + 1):
        commit(db, writer, number)


def visit(folder: str, commits: int) -> None:
    with Db(folder) as db:
        add(db, "a", commits)


def work(folder: str, commits: int) -> None:
    """Commits from one thread and from three, between reopens, flushes, compactions and collections."""
    with Db(folder, HASTY) as db:
        add(db, "a", commits)
        with ThreadPoolExecutor() as threads:
            list(threads.map(lambda writer: add(db, writer, commits), "abc"))
        db.call("compact", db.handle, None)
    # The compactor's checkpoint must expire, by a clock that counts whole seconds.
    time.sleep(2)
    with Db(folder, HASTY) as db:
        add(db, "b", commits)
        db.call("compact", db.handle, None)
        add(db, "c", commits)


def race(folder: str, commits: int) -> None:
    """The collector reads each manifest as soon as it shows."""
    with Db(folder, EAGER) as db:
        for _ in range(3 * commits):
            add(db, "a", 1)
            time.sleep(0.05)
        until(lambda: not Path(folder, f"wal/{2:020}.sst").exists(), "the first commit's WAL object is collected")


def check(folder: str, acknowledged: dict[str, int]) -> None:
    with Db(folder) as db:
        found = read(db)
        require(acknowledged, found)
        commit(db, "next", 1)
    command.run("verify", folder)
    with Db(folder, read_only=True) as db:
        assert read(db) == found | {"next": 1}, "the next commit is not as it was made"
