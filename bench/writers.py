"""Short jobs and many writers: round trips to the bucket, and single-row DuckLake commits beside PostgreSQL.

Each process is the stock CLI with DuckLake's default settings, and is attached before the clock starts."""

import argparse
import functools
import os
import re
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import duckdb
import round_trips
from catalogs import attach, lake, postgres
from link import Link
from shell import Shell, SqlError, s3_secret, setup

PARTS = ["round-trips", "processes", "connections"]
CATALOGS = ["PostgreSQL", "MinIO", "folder"]
CREATE = "CREATE TABLE lake.t (writer INTEGER, n INTEGER)"
COUNT = "SELECT count(*), count(DISTINCT (writer, n)) FROM lake.t"


@dataclass(frozen=True)
class Run:
    per_second: float
    slowest: float
    failed: int


def race(writers: Sequence[Callable[[str], object]], commits: int, witness: Callable[[str], object]) -> Run:
    def write(writer: int) -> list[float]:
        waits = []
        for row in range(commits):
            sent = time.monotonic()
            try:
                writers[writer](f"INSERT INTO lake.t VALUES ({writer}, {row})")
            except (SqlError, duckdb.Error):
                continue
            waits.append(time.monotonic() - sent)
        return waits

    began = time.monotonic()
    with ThreadPoolExecutor(len(writers)) as pool:
        waits = [wait for part in pool.map(write, range(len(writers))) for wait in part]
    took = time.monotonic() - began
    if (stored := witness(COUNT)) != [(len(waits), len(waits))]:
        raise SystemExit(f"{len(waits)} commits were acknowledged, but the table has {stored}")
    return Run(len(waits) / took, max(waits, default=0), len(writers) * commits - len(waits))


@functools.cache
def endpoint(server: str, milliseconds: int) -> str:
    return Link(server, milliseconds / 1000).endpoint if milliseconds else server


def minio(milliseconds: int) -> str:
    return endpoint(os.environ["AWS_ENDPOINT_URL"].removeprefix("http://"), milliseconds)


def new_prefix() -> str:
    return f"slatedb:s3://{os.environ['SLATEBRIDGE_S3_BUCKET']}/{uuid.uuid4().hex}"


def distant(database: str, milliseconds: int) -> str:
    def port(found: re.Match[str]) -> str:
        return endpoint(f"127.0.0.1:{found[0]}", milliseconds).partition(":")[2]

    return re.sub(r"(?<=port=)\d+", port, database)


def in_processes(folder: Path, catalog: str, milliseconds: int, processes: int, commits: int) -> Run:
    def start(_: object = None) -> Shell:
        return lake(folder, catalog, endpoint=minio(milliseconds))

    creator = start()
    creator(CREATE)
    creator.quit()
    with ThreadPoolExecutor(4) as pool:
        shells = list(pool.map(start, range(processes)))
    run = race(shells, commits, shells[0])
    for shell in shells:
        shell.quit()
    return run


def in_connections(folder: Path, milliseconds: int, connections: int, commits: int) -> Run:
    with duckdb.connect(config={"allow_unsigned_extensions": True}) as database:
        database.execute(f"{setup(folder)} {s3_secret(endpoint=minio(milliseconds))}")
        database.execute(f"{attach(folder, new_prefix())}; {CREATE}")
        writers = [database.cursor().execute for _ in range(connections)]
        return race(writers, commits, lambda sql: database.execute(sql).fetchall())


def summary(runs: list[Run]) -> str:
    rate = statistics.median(run.per_second for run in runs)
    return f"{rate:.1f} | {max(run.slowest for run in runs):.1f} | {sum(run.failed for run in runs)}"


def ratio(runs: list[Run], others: list[Run] | None) -> str:
    if not others:
        return ""
    return f"{statistics.median(a.per_second / b.per_second for a, b in zip(runs, others, strict=True)):.2f}"


def report_processes(options: argparse.Namespace) -> None:
    print("| Added, ms | Processes | Catalog | Commits/s | Slowest, s | Failed | Over one process | Over PostgreSQL |")
    print("|---|---|---|---|---|---|---|---|")
    with postgres() as new_database:
        catalogs: dict[str, Callable[[Path, int], str]] = {
            "PostgreSQL": lambda _, delay: distant(new_database(), delay),
            "MinIO": lambda *_: new_prefix(),
            "folder": lambda folder, _: f"slatedb:{folder}/catalog",
        }
        for delay in options.delays:
            names = [name for name in options.catalogs if not (delay and name == "folder")]
            runs: dict[tuple[int, str], list[Run]] = {(n, name): [] for n in options.processes for name in names}
            for _ in range(options.runs):
                for (processes, name), results in runs.items():
                    commits = options.commits or (10 if delay else 25 if processes > 16 else 50)
                    with tempfile.TemporaryDirectory() as folder:
                        catalog = catalogs[name](Path(folder), delay)
                        results.append(in_processes(Path(folder), catalog, delay, processes, commits))
            for (processes, name), results in runs.items():
                ratios = [ratio(results, runs.get(other)) for other in ((1, name), (processes, "PostgreSQL"))]
                print(f"| {delay} | {processes} | {name} | {summary(results)} | {' | '.join(ratios)} |", flush=True)


def report_connections(options: argparse.Namespace) -> None:
    print("| Connections of one process, with 30 ms added | Commits/s | Slowest, s | Failed |")
    print("|---|---|---|---|")
    for connections in (1, 16):
        runs = []
        for _ in range(options.runs):
            with tempfile.TemporaryDirectory() as folder:
                runs.append(in_connections(Path(folder), 30, connections, options.commits or 25))
        print(f"| {connections} | {summary(runs)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--processes", type=int, nargs="+", default=[1, 2, 8, 16, 64])
    parser.add_argument("--delays", type=int, nargs="+", default=[0, 20], help="milliseconds added to each request")
    parser.add_argument("--catalogs", nargs="+", choices=CATALOGS, default=CATALOGS)
    parser.add_argument("--commits", type=int, help="for each writer, instead of 10 to 50")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--show-requests", action="store_true", help="under each count of round trips")
    options = parser.parse_args()
    for part in options.parts:
        if part == "round-trips":
            with tempfile.TemporaryDirectory() as folder:
                round_trips.report(Path(folder), options.show_requests)
        else:
            (report_processes if part == "processes" else report_connections)(options)
        print()


if __name__ == "__main__":
    main()
