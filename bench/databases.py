"""The same tables in a database of ours and in a DuckDB file, and what a new process reads of each."""

import os
import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from catalogs import duckdb
from link import Link, longest_chain
from machine import put
from shell import Shell, quoted
from worker import Side, Store

FILE = "a DuckDB file"
CLOSE = "USE memory; DETACH db"


@dataclass(frozen=True)
class Database:
    name: str
    # As ATTACH takes it.
    path: str
    folder: Path

    def attach(self, mode: str) -> str:
        return f"ATTACH {quoted(self.path)} AS db ({mode}); USE db"

    @contextmanager
    def process(self, link: Link | None = None) -> Iterator[Shell]:
        """A new one, on two threads, that has attached nothing yet."""
        shell = duckdb(self.folder, **({"endpoint": link.endpoint} if link else {}))
        try:
            shell("SET threads = 2")
            yield shell
        finally:
            shell.kill()

    @contextmanager
    def opened(self, mode: str = "READ_WRITE") -> Iterator[Shell]:
        with self.process() as shell:
            shell(self.attach(mode))
            yield shell
            shell(CLOSE)

    def fill(self, sql: str) -> None:
        with self.opened() as shell:
            shell(sql)

    def uploaded(self, store: Store) -> "Database":
        """A copy of a DuckDB file, which httpfs reads."""
        put(url := f"{store.place()}.duckdb", Path(self.path).read_bytes())
        return Database(self.name, url, self.folder)


@contextmanager
def pair(store: Store, sql: str | None = None) -> Iterator[tuple[Database, Database]]:
    """Ours in `store`, and a local DuckDB file. Each has run `sql` and been closed."""
    with tempfile.TemporaryDirectory() as name:
        ours = Database("ours", f"slatedb:{store.place()}", Path(name))
        file = Database(FILE, f"{name}/{uuid.uuid4().hex}.duckdb", Path(name))
        if sql:
            ours.fill(sql)
            file.fill(sql)
        yield ours, file


@dataclass
class Cold:
    """What new processes asked of MinIO, each from its ATTACH to the end of one statement."""

    whole: Side
    attach: Side
    answers: list[object] = field(default_factory=list)


def minio_link(delay: float = 0) -> Link:
    return Link(os.environ["AWS_ENDPOINT_URL"], delay)


def cold(database: Database, link: Link, statements: list[str], mode: str = "READ_ONLY") -> Cold:
    found, requests = Cold(Side(database.name), Side(database.name)), []
    for sql in statements:
        with database.process(link) as shell:
            link.take()
            shell(database.attach(mode))
            attach = link.take()
            found.answers.append(shell(sql))
            whole = attach + link.take()
            for side, exchanges in (found.attach, attach), (found.whole, whole):
                side.add({"MB": [sum(each.received for each in exchanges) / 1e6], "trips": [longest_chain(exchanges)]})
            requests.append(len(whole))
            shell(CLOSE)
    found.whole.requests = median(requests)
    return found


def cold_local(file: Database, statements: list[str]) -> Side:
    """As `cold`, for writes, which httpfs cannot make to a DuckDB file. The kernel counts what is read."""

    def read_so_far(shell: Shell) -> int:
        return int(re.findall(r"rchar: (\d+)", Path(f"/proc/{shell.process.pid}/io").read_text())[0])

    side = Side(f"{file.name}, local")
    for sql in statements:
        with file.process() as shell:
            before = read_so_far(shell)
            shell(f"{file.attach('READ_WRITE')}; {sql}")
            side.add({"MB": [(read_so_far(shell) - before) / 1e6]})
            shell(CLOSE)
    return side
