"""Plain tables beside a DuckDB file: what they store, what a statement reads, and what a write costs.

"Cold" is a new process, from its ATTACH to the end of one statement. For a quick trial, SLATEBRIDGE_BENCH_SCALE
multiplies every size; the targets are meant for a scale of 1."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from statistics import mean, median

from catalogs import timed
from databases import CLOSE, FILE, Cold, Database, cold, cold_local, minio_link, pair
from machine import objects, proc_status
from results import Result, compare, number
from shell import STOCK_EXTENSIONS, Shell, quoted
from worker import Samples, Side, Stores, take_turns

SCALE = float(os.environ.get("SLATEBRIDGE_BENCH_SCALE", 1))
ORDER_ROWS, KEYED_ROWS, LOADED_ROWS = (round(rows * SCALE) for rows in (400_000, 1_000_000, 10_000_000))
# Seconds added to each request where round trips are counted, so that those sent together do overlap.
DELAY = 0.1

LOAD_TPCH = f"LOAD {quoted(STOCK_EXTENSIONS / 'tpch.duckdb_extension')}"


def orders(rows: int) -> str:
    """A counter, a rising time, a random integer, a few words, a measure, and text that never repeats."""
    return f"""CREATE TABLE orders AS SELECT
        range AS id,
        TIMESTAMP '2025-01-01' + to_milliseconds(range * 60000 + (hash(range, 1) % 60000)::BIGINT) AS placed,
        (hash(range, 2) % 100000)::INTEGER AS cents,
        ['new', 'paid', 'packed', 'shipped', 'returned'][1 + (hash(range, 3) % 5)::INTEGER] AS status,
        (hash(range, 4) % 50000) / 1000 AS kilograms,
        'https://example.com/parcel/' || md5(range::TEXT)[:18] AS tracking
        FROM range({rows})"""


def keyed(rows: int) -> str:
    """A table whose keys come in no order, with about ten scattered rows for each owner."""
    return f"""CREATE TABLE t (id UUID PRIMARY KEY, owner INTEGER, note TEXT);
        INSERT INTO t SELECT md5(range::TEXT)::UUID, hash(range) % {rows // 10}, 'row ' || range FROM range({rows})"""


def insert(row: int) -> str:
    return f"INSERT INTO t VALUES (md5('new {row}')::UUID, 0, 'new')"


def cold_pair(ours: Database, file: Database, statements: list[str], delay: float = 0) -> tuple[Cold, Cold]:
    link = minio_link(delay)
    mine, theirs = cold(ours, link, statements), cold(file, link, statements)
    if mine.answers != theirs.answers:
        raise SystemExit(f"{statements} gave {mine.answers}, but on {FILE} {theirs.answers}")
    return mine, theirs


def cold_row(
    work: str, unit: str, sides: tuple[Cold, Cold], target: float | None = None, limit: float | None = None
) -> Result:
    mine, theirs = (number(median(side.attach.samples[unit])) for side in sides)
    note = f"ATTACH is {mine} of ours, {theirs} of the file's"
    return compare(work, "MinIO", unit, sides[0].whole, sides[1].whole, target, note, limit)


def stored(on: Stores) -> Iterator[Result]:
    with pair(on.minio, orders(ORDER_ROWS)) as (ours, file):
        sizes = objects(ours.path.removeprefix("slatedb:"))
        mine = Side(ours.name, {"MB": [sum(sizes.values()) / 1e6]})
        theirs = Side(file.name, {"MB": [Path(file.path).stat().st_size / 1e6]})
    work = f"{ORDER_ROWS:,} rows of six columns, stored after close"
    yield compare(work, "MinIO", "MB", mine, theirs, 1.25, f"{len(sizes)} objects")


def narrow_reads(on: Stores) -> Iterator[Result]:
    works = {
        "sum of one integer column": "SELECT sum(cents) FROM orders",
        "filter that statistics rule out": "FROM orders WHERE cents < 0",
        # The CLI draws a plan whatever its mode, so that goes to a file.
        "`EXPLAIN`": ".once plan.txt\nEXPLAIN FROM orders WHERE cents = 7",
    }
    with pair(on.minio, orders(ORDER_ROWS)) as (ours, local):
        file = local.uploaded(on.minio)
        for title, sql in works.items():
            yield cold_row(f"Cold {title}, read", "MB", cold_pair(ours, file, [sql] * 3), limit=2)


def full_scan(on: Stores) -> Iterator[Result]:
    sql = "SELECT count(*), sum(hash(id, placed, cents, status, kilograms, tracking)) FROM orders"
    with pair(on.minio, orders(ORDER_ROWS)) as (ours, file):
        sides = cold_pair(ours, file.uploaded(on.minio), [sql] * 3, DELAY)
    yield cold_row(f"Cold scan of all {ORDER_ROWS:,} rows, on two threads", "trips", sides, limit=12)


def fill_tpch(ours: Database, file: Database, scale: float) -> dict[int, str]:
    """Returns the queries, by their numbers."""
    with file.opened() as shell:
        shell(f"{LOAD_TPCH}; CALL dbgen(sf = {scale})")
        queries = dict(shell("SELECT query_nr, query FROM tpch_queries()"))
    with ours.opened() as shell:
        shell(f"ATTACH {quoted(file.path)} AS tpch (READ_ONLY); COPY FROM DATABASE tpch TO db")
    return queries


def tpch_cold(on: Stores) -> Iterator[Result]:
    with pair(on.minio) as (ours, file):
        queries = fill_tpch(ours, file, scale := 0.1 * SCALE)
        sides = cold_pair(ours, file.uploaded(on.minio), [queries[6]] * 3, DELAY)
    yield cold_row(f"TPC-H at scale {scale:g}, Q6 cold, read", "MB", sides, 1)
    yield cold_row(f"TPC-H at scale {scale:g}, Q6 cold", "trips", sides, 1)


def tpch_warm(on: Stores) -> Iterator[Result]:
    answers: dict[int, list[str]] = {}

    def all_queries(shell: Shell) -> Samples:
        samples = {}
        for query, sql in queries.items():
            began = time.perf_counter()
            rows = shell(sql)
            samples[f"Q{query}"] = [(time.perf_counter() - began) * 1000]
            # Rows that tie under ORDER BY may come in either order.
            answer = sorted(map(repr, rows))
            if answer != answers.setdefault(query, answer):
                raise SystemExit(f"Q{query} gave {answer[:5]}, but on {FILE} {answers[query][:5]}")
        return samples | {"ms": [sum(took for (took,) in samples.values())]}

    with pair(on.files) as (ours, file):
        queries = fill_tpch(ours, file, SCALE)
        with ours.opened("READ_ONLY") as our_shell, file.opened("READ_ONLY") as file_shell:
            # To warm up. The file's answers come first, and are the ones that all later must equal.
            all_queries(file_shell)
            all_queries(our_shell)
            contenders = {"ours": partial(all_queries, our_shell), FILE: partial(all_queries, file_shell)}
            mine, theirs = take_turns(5, contenders).values()
            mine.note_memory(our_shell.process.pid)
            theirs.note_memory(file_shell.process.pid)
    ratios = {query: median(mine.samples[f"Q{query}"]) / median(theirs.samples[f"Q{query}"]) for query in queries}
    worst = ", ".join(f"Q{query} {ratios[query]:.1f}×" for query in sorted(ratios, key=lambda q: -ratios[q])[:3])
    work = f"TPC-H at scale {SCALE:g}, all {len(queries)} queries, warm"
    yield compare(work, "files", "ms", mine, theirs, 1.5, f"the same answers; furthest behind: {worst}")


def random_insert(on: Stores) -> Iterator[Result]:
    numbers, tenth = count(), f"ours at {KEYED_ROWS // 10:,} rows"

    def one(shell: Shell) -> Samples:
        return {"ms": [timed(shell, insert(next(numbers)))]}

    with ExitStack() as stack:
        large, small = (stack.enter_context(pair(on.files, keyed(rows))) for rows in (KEYED_ROWS, KEYED_ROWS // 10))
        databases = dict(zip(("ours", FILE, tenth, "small file"), (*large, *small), strict=True))
        shells = {name: stack.enter_context(database.opened()) for name, database in databases.items()}
        take_turns(50, {name: partial(one, shell) for name, shell in shells.items()})  # To warm up.
        sides = take_turns(300, {name: partial(one, shell) for name, shell in shells.items()})
        for name, shell in shells.items():
            sides[name].note_memory(shell.process.pid)
    # A median hides the inserts that pay for upkeep.
    means = f"{mean(sides['ours'].samples['ms']) / mean(sides[tenth].samples['ms']):.2f} by the means"
    growth = median(sides[FILE].samples["ms"]) / median(sides["small file"].samples["ms"])
    work = f"Warm insert of a random key at {KEYED_ROWS:,} rows"
    yield compare(work, "files", "ms", sides["ours"], sides[tenth], 2, means)
    yield compare(work, "files", "ms", sides["ours"], sides[FILE], note=f"the file's is {growth:.2f}× that at a tenth")


def cold_insert(on: Stores) -> Iterator[Result]:
    link, inserts, mine, theirs = minio_link(), [insert(row) for row in range(5)], [], []
    for rows in KEYED_ROWS, KEYED_ROWS // 10:
        with pair(on.minio, keyed(rows)) as (ours, file):
            mine.append(cold(replace(ours, name=f"ours at {rows:,} rows"), link, inserts, "READ_WRITE").whole)
            theirs.append(cold_local(file, inserts))
    growth = median(theirs[0].samples["MB"]) / median(theirs[1].samples["MB"])
    work = f"Cold insert of a random key at {KEYED_ROWS:,} rows, read"
    yield compare(work, "MinIO", "MB", mine[0], mine[1], 2)
    yield compare(work, "MinIO", "MB", mine[0], theirs[0], note=f"the file's is {growth:.2f}× that at a tenth")


def load_memory(on: Stores) -> Iterator[Result]:
    sides, seconds = [], []
    with pair(on.files) as databases:
        for database in databases:
            with database.process() as shell:
                seconds.append(timed(shell, f"{database.attach('READ_WRITE')}; {orders(LOADED_ROWS)}; {CLOSE}") / 1000)
                sides.append(Side(database.name, {"MiB": [proc_status("VmHWM", shell.process.pid) / 1024]}))
            with database.opened("READ_ONLY") as shell:
                timed(shell, "SELECT count(cents), max(id) FROM orders", [(LOADED_ROWS, LOADED_ROWS - 1)])
    work = f"Loading {LOADED_ROWS:,} rows of six columns in one statement and closing, peak memory"
    note = f"in {number(seconds[0])} s, the file in {number(seconds[1])} s"
    yield compare(work, "files", "MiB", sides[0], sides[1], note=note, limit=512)


def lookups(on: Stores) -> Iterator[Result]:
    rows = [KEYED_ROWS * sixth // 6 for sixth in range(1, 6)]
    works = {
        "a random key": [f"FROM t WHERE id = md5('{row}')::UUID" for row in rows],
        "a non-unique index": [f"FROM t WHERE owner = {row // 10} ORDER BY note" for row in rows],
    }
    with pair(on.minio, f"{keyed(KEYED_ROWS)}; CREATE INDEX by_owner ON t (owner)") as (ours, local):
        file = local.uploaded(on.minio)
        for title, statements in works.items():
            sides = cold_pair(ours, file, statements)
            if not all(sides[0].answers):
                raise SystemExit(f"a lookup by {title} found no row")
            yield cold_row(f"Cold lookup by {title} at {KEYED_ROWS:,} rows, read", "MB", sides)


BENCHMARKS = (stored, narrow_reads, full_scan, tpch_cold, tpch_warm, random_insert, cold_insert, load_memory, lookups)
