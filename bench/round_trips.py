"""What short jobs cost a distant bucket: the longest chain of requests that do not overlap."""

import os
import uuid
from collections.abc import Iterator
from pathlib import Path

from catalogs import attach, duckdb, lake
from link import Exchange, Link, longest_chain

ROWS = 100_000
INSERT = "INSERT INTO lake.t VALUES (-1)"
DETACH = "USE memory; DETACH lake"


class Lake:
    """A new lake on MinIO, with one table. Only what is measured goes through the slow link."""

    def __init__(self, folder: Path, link: Link) -> None:
        self.folder, self.link, self.rows = folder, link, ROWS
        self.catalog = f"slatedb:s3://{os.environ['SLATEBRIDGE_S3_BUCKET']}/{uuid.uuid4().hex}"
        creator = lake(folder, self.catalog)
        creator(f"CREATE TABLE lake.t AS FROM range({ROWS}); {DETACH}")
        creator.quit()

    def job(self, commits: int, killed: bool = False, measured: bool = False) -> list[Exchange]:
        shell = duckdb(self.folder, **({"endpoint": self.link.endpoint} if measured else {}))
        self.link.take()
        shell("; ".join([attach(self.folder, self.catalog), *[INSERT] * commits, *([] if killed else [DETACH])]))
        exchanges = self.link.take()
        shell.kill()
        self.rows += commits
        return exchanges

    def count(self) -> list[Exchange]:
        shell = duckdb(self.folder, endpoint=self.link.endpoint)
        self.link.take()
        shell(attach(self.folder, self.catalog).replace("READ_WRITE", "READ_ONLY"))
        rows = shell.value("SELECT count(*) FROM lake.t")
        exchanges = self.link.take()
        shell.quit()
        if rows != self.rows:
            raise SystemExit(f"the table has {rows} rows, not {self.rows}")
        return exchanges

    def alternate(self) -> list[Exchange]:
        """The commit with the median chain, once both processes have committed."""
        shells = [lake(self.folder, self.catalog, endpoint=self.link.endpoint) for _ in range(2)]
        commits = []
        for shell in shells * 6:
            self.link.take()
            shell(INSERT)
            commits.append(self.link.take())
        for shell in shells:
            shell.quit()
        return sorted(commits[2:], key=longest_chain)[5]


def measure(folder: Path, link: Link) -> Iterator[tuple[str, list[Exchange]]]:
    series = Lake(folder, link)
    yield "Read-only attach and `count(*)`", series.count()
    for _ in range(29):
        series.job(1)
    yield "The 30th job of a series: attach, insert a row, detach", series.job(1, measured=True)
    yield "Two live processes in alternation, each commit", series.alternate()

    crashed = Lake(folder, link)
    crashed.job(100, killed=True)
    yield "Read-only attach and `count(*)`, after a writer was killed at its 100th commit", crashed.count()
    yield "Attach, insert a row and detach, after the same", crashed.job(1, measured=True)

    abandoned = Lake(folder, link)
    for _ in range(129):
        abandoned.job(10, killed=True)
    yield "The 130th job that commits ten times and never detaches", abandoned.job(10, killed=True, measured=True)
    abandoned.count()


def report(folder: Path, show_requests: bool) -> None:
    print("| Work, with 100 ms added to each request | Round trips | Requests |")
    print("|---|---|---|")
    for work, exchanges in measure(folder, Link(os.environ["AWS_ENDPOINT_URL"], 0.1)):
        print(f"| {work} | {longest_chain(exchanges)} | {len(exchanges)} |", flush=True)
        for exchange in exchanges if show_requests else []:
            print(f"    {exchange.began - exchanges[0].began:6.3f} {exchange.line}")
