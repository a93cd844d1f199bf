"""Single-row DuckLake commits from several processes at once, on our catalog and on PostgreSQL's.

Each process is the stock CLI with DuckLake's default settings, and is attached before the clock starts."""

import argparse
import os
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from shell import Shell, SqlError, quoted, s3_secret


@dataclass(frozen=True)
class Run:
    per_second: float
    slowest: float
    failed: int


@contextmanager
def postgres() -> Iterator[Callable[[], str]]:
    """A throwaway server on loopback with its default durability. Yields a maker of empty catalogs."""
    servers = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    if not servers:
        raise SystemExit("this benchmark needs PostgreSQL: apt-get install postgresql")
    tools = servers[-1].parent
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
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
        options = f"-h 127.0.0.1 -p {port} -k '' -N 300"
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)
        try:
            yield catalog
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")


def measure(catalog: str, folder: Path, processes: int, commits: int) -> Run:
    def attach(name: str) -> Shell:
        shell = Shell(folder / name)
        shell(f"LOAD {quoted(os.environ['DUCKDB_POSTGRES'])}; {s3_secret()}")
        shell(f"ATTACH {quoted(f'ducklake:{catalog}')} AS lake (DATA_PATH {quoted(folder / 'data')}, READ_WRITE)")
        return shell

    def write(shell: Shell) -> list[float]:
        waits = []
        for row in range(commits):
            sent = time.monotonic()
            try:
                shell(f"INSERT INTO lake.t VALUES ({shell.process.pid}, {row})")
            except SqlError:
                continue
            waits.append(time.monotonic() - sent)
        return waits

    witness = attach("witness")
    witness("CREATE TABLE lake.t (process INTEGER, n INTEGER)")
    shells = [attach(str(process)) for process in range(processes)]
    began = time.monotonic()
    with ThreadPoolExecutor(processes) as pool:
        waits = [wait for part in pool.map(write, shells) for wait in part]
    took = time.monotonic() - began
    stored = witness("SELECT count(*), count(DISTINCT (process, n)) FROM lake.t")
    for shell in [witness, *shells]:
        shell.quit()
    if stored != [(len(waits), len(waits))]:
        raise SystemExit(f"{catalog}: {len(waits)} commits were acknowledged, but the table has {stored}")
    return Run(len(waits) / took, max(waits), processes * commits - len(waits))


def summary(runs: list[Run], peer: list[Run]) -> str:
    rate = statistics.median(run.per_second for run in runs)
    ratio = statistics.median(ours.per_second / theirs.per_second for ours, theirs in zip(runs, peer, strict=True))
    slowest, failed = max(run.slowest for run in runs), sum(run.failed for run in runs)
    return f"{rate:.0f} | {ratio:.2f} | {slowest:.1f} | {failed}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, nargs="+", default=[1, 2, 8, 16])
    parser.add_argument("--commits", type=int, default=50, help="for each process")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    bucket = os.environ["SLATEBRIDGE_S3_BUCKET"]
    print("| Processes | Catalog | Commits/s | Over PostgreSQL | Slowest commit, s | Failed |")
    print("|---|---|---|---|---|---|")
    with postgres() as new_database:
        catalogs: dict[str, Callable[[Path], str]] = {
            "PostgreSQL": lambda _: new_database(),
            "folder": lambda folder: f"slatedb:{folder}/catalog",
            "MinIO": lambda _: f"slatedb:s3://{bucket}/{uuid.uuid4().hex}",
        }
        for processes in options.processes:
            runs: dict[str, list[Run]] = {name: [] for name in catalogs}
            for _ in range(options.runs):
                for name, catalog in catalogs.items():
                    with tempfile.TemporaryDirectory() as folder:
                        runs[name].append(measure(catalog(Path(folder)), Path(folder), processes, options.commits))
            for name, results in runs.items():
                print(f"| {processes} | {name} | {summary(results, runs['PostgreSQL'])} |", flush=True)


if __name__ == "__main__":
    main()
