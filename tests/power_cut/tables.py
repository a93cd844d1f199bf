"""Plain tables through the DuckDB extension: work to record, and the check of what a cut left."""

import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection as Connection
from history import BULK, changes, commits_in, require
from machine import until
from record import acknowledge
from shell import quoted, setup

ROWS_PER_INSERT = 100


@cache
def session(thread: int) -> Connection:
    """Each thread has a DuckDB of its own."""
    connection = duckdb.connect(config={"allow_unsigned_extensions": True, "threads": 2})
    with tempfile.TemporaryDirectory() as home:
        return connection.execute(setup(Path(home), stock=False))


@contextmanager
def attached(folder: str, options: str = "READ_WRITE") -> Iterator[Connection]:
    db = session(threading.get_ident())
    db.execute(f"ATTACH {quoted(f'slatedb:{folder}')} AS db ({options})")
    try:
        with db.cursor() as cursor:
            yield cursor
    finally:
        db.execute("DETACH db")


def listed(texts: Iterable[str]) -> str:
    """A column of texts that have no comma. It is much quicker to pass than a list."""
    return f"unnest(string_split({quoted(','.join(texts))}, ','))"


def write(db: Connection, writer: str, number: int) -> None:
    """Begins a commit, and leaves it open. Each writer has a table, which its first commit creates."""
    written, deleted = changes(writer, number)
    db.execute("BEGIN")
    if number == 1:
        db.execute(f"CREATE TABLE db.{writer} (key TEXT PRIMARY KEY, value TEXT)")
    else:
        for key in ("commits", "total"):
            db.execute(f"UPDATE db.{writer} SET value = {quoted(written.pop(key))} WHERE key = {quoted(key)}")
    for key in deleted:
        db.execute(f"DELETE FROM db.{writer} WHERE key = {quoted(key)}")
    # Rows are stored ahead of the commit only when more follow.
    for start in range(0, len(written), ROWS_PER_INSERT):
        part = dict(islice(written.items(), start, start + ROWS_PER_INSERT))
        db.execute(f"INSERT INTO db.{writer} SELECT {listed(part)}, {listed(part.values())}")


def commit(db: Connection, writer: str, number: int) -> None:
    write(db, writer, number)
    db.execute("COMMIT")
    acknowledge(writer, number)


def read(db: Connection) -> dict[str, int]:
    tables = db.execute("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'").fetchall()
    found = {name: db.execute(f"FROM db.{name}").fetchall() for (name,) in tables}
    for name, rows in found.items():
        assert rows and len(dict(rows)) == len(rows), f"a commit of {name} is torn: it has no rows, or one twice"
    return commits_in({name: dict(rows) for name, rows in found.items()})


def add(db: Connection, writer: str, commits: int) -> None:
    done = read(db).get(writer, 0)
    for number in range(done + 1, done + commits + 1):
        commit(db, writer, number)


def visit(folder: str, commits: int) -> None:
    with attached(folder) as db:
        add(db, "a", commits)


def work(folder: str, commits: int) -> None:
    """Small commits, and large ones that store rows ahead; a merge, a snapshot, a fold and a sweep; another attach."""

    def blobs() -> set[Path]:
        return set(Path(folder).glob("blobs/*"))

    with attached(folder, "RETENTION '1s', CACHE_SIZE '1MB'") as db:
        add(db, "a", 2 * commits)
        write(db, BULK, 1)
        until(blobs, "the open transaction stores rows", patience=30)
        db.execute("ROLLBACK")
        add(db, BULK, 2)
        db.execute(f"BEGIN; CREATE SCHEMA db.spare; CREATE TABLE db.spare.copy AS FROM db.{BULK}; COMMIT")
        db.execute("DROP SCHEMA db.spare CASCADE")
        # The commits must outlive the retention, by a clock that counts whole seconds.
        time.sleep(2)
        before = blobs()
        db.execute("CALL slatedb_compact('db')")
        assert blobs() - before, "no merge stored a pack"
        assert before - blobs(), "no sweep deleted a pack"
        add(db, "b", commits)
    visit(folder, commits)


def fill_the_ring(folder: str) -> None:
    """From here on each commit replaces a cell of the log."""
    with attached(folder) as db:
        while not Path(folder, "log/4096").exists():
            db.execute("CREATE SCHEMA db.filler; DROP SCHEMA db.filler")


def check(folder: str, acknowledged: dict[str, int]) -> None:
    with attached(folder) as db:
        found = read(db)
        require(acknowledged, found)
        commit(db, "next", 1)
    with attached(folder, "READ_ONLY") as db:
        verdict = db.execute("SELECT ok, damage FROM slatedb_verify('db')").fetchone()
        assert verdict and verdict[0], f"verify finds damage: {verdict}"
        assert read(db) == found | {"next": 1}, "the next commit is not as it was made"
