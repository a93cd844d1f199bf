"""Single-row DuckLake commits from several processes at once, on our catalog and on PostgreSQL's.

Each process is the stock CLI with DuckLake's default settings, and is attached before the clock starts."""

import argparse
import os
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from catalogs import lake, postgres
from shell import Shell, SqlError


@dataclass(frozen=True)
class Run:
    per_second: float
    slowest: float
    failed: int


def measure(catalog: str, folder: Path, processes: int, commits: int) -> Run:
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

    witness = lake(folder, catalog)
    witness("CREATE TABLE lake.t (process INTEGER, n INTEGER)")
    shells = [lake(folder, catalog) for _ in range(processes)]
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
