"""DuckDB's stock CLI on our catalog and on its peers, each with its default durability."""

import os
import shutil
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from machine import free_port
from shell import Shell, quoted, s3_secret


@contextmanager
def postgres() -> Iterator[Callable[[], str]]:
    """A throwaway server on loopback. Yields a maker of empty catalogs."""
    servers = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    if not servers:
        raise SystemExit("this benchmark needs Debian's postgresql; ./justw installs it")
    tools, port = servers[-1].parent, free_port()
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:

        def run(tool: str, *arguments: str) -> None:
            subprocess.run([tools / tool, *arguments], cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        def catalog() -> str:
            name = f"lake_{uuid.uuid4().hex}"
            run("createdb", "-h", "127.0.0.1", "-p", str(port), "-U", "bench", name)
            return f"postgres:host=127.0.0.1 port={port} user=bench dbname={name}"

        if user:
            shutil.chown(folder, user)
        run("initdb", "-D", "data", "-U", "bench", "-A", "trust", "--locale", "C", "-E", "UTF8")
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -N 300")
        try:
            yield catalog
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")


def duckdb(folder: Path, catalog: str = "", **secret: str) -> Shell:
    """A new process that can reach `catalog`."""
    shell = Shell(folder / uuid.uuid4().hex)
    shell(s3_secret(**secret))
    if (peer := catalog.partition(":")[0]) in ("postgres", "sqlite"):
        shell(f"LOAD {quoted(Path(os.environ['DUCKDB_PEERS'], f'{peer}_scanner.duckdb_extension'))}")
    return shell


def attach(folder: Path, catalog: str, options: str = "") -> str:
    """The lake's Parquet files are local, so that only the catalog differs."""
    data = quoted(folder / f"data-{uuid.uuid5(uuid.NAMESPACE_URL, catalog)}")
    return f"ATTACH {quoted(f'ducklake:{catalog}')} AS lake (DATA_PATH {data}, READ_WRITE{options}); USE lake"


def lake(folder: Path, catalog: str, **secret: str) -> Shell:
    shell = duckdb(folder, catalog, **secret)
    shell(attach(folder, catalog))
    return shell


def timed(shell: Shell, sql: str, rows: Sequence[object] | None = None) -> float:
    """In milliseconds. The statement must give `rows`."""
    began = time.perf_counter()
    found = shell(sql)
    took = time.perf_counter() - began
    if found != (rows or []):
        raise SystemExit(f"{sql} gave {found}, not {rows}")
    return took * 1000
