"""DuckLake on our catalog: beside other catalogs, and on a large lake beside a small one."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

from catalogs import attach, duckdb, lake, postgres, timed
from results import Result, compare
from shell import Shell, quoted
from worker import Samples, Side, Stores, Worker, take_turns

CREATE = "CREATE TABLE t AS SELECT range AS id, range * 2 AS n FROM range(100000)"
META = "__ducklake_metadata_lake"
NUMBERS = count(100000)


def commit(shell: Shell) -> Samples:
    return {"ms": [timed(shell, f"INSERT INTO t VALUES ({next(NUMBERS)}, 0)")]}


def query(shell: Shell) -> Samples:
    row = next(NUMBERS) * 7919 % 100000
    return {"ms": [timed(shell, f"SELECT n FROM t WHERE id = {row}", [(row * 2,)])]}


WORKS: dict[str, Callable[[Shell], Samples]] = {"commit": commit, "point query": query}


def both_works(shells: dict[str, Shell]) -> Iterator[tuple[str, dict[str, Side]]]:
    for title, work in WORKS.items():
        contenders: dict[str, Callable[[], Samples]] = {name: partial(work, shell) for name, shell in shells.items()}
        take_turns(10, contenders)  # To warm up.
        sides = take_turns(300, contenders)
        for name, shell in shells.items():
            sides[name].note_memory(shell.process.pid)
        yield title, sides
    for shell in shells.values():
        shell.quit()


def peers(on: Stores) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name, postgres() as new_database:
        catalogs = {store.name: f"slatedb:{store.place()}" for store in (on.files, on.minio)}
        others = {
            "a DuckDB file": f"{name}/lake.db",
            "SQLite": f"sqlite:{name}/lake.sqlite",
            "PostgreSQL": new_database(),
        }
        shells = {title: lake(Path(name), catalog) for title, catalog in (catalogs | others).items()}
        for shell in shells.values():
            shell(CREATE)
        for title, sides in both_works(shells):
            targets = (1 if title == "commit" else 1.1, 1, 1)
            for peer, target in zip(others, targets, strict=True):
                yield compare(f"DuckLake {title}", "files", "ms", sides["files"], sides[peer], target)
            yield compare(f"DuckLake {title}", "MinIO", "ms", sides["MinIO"], sides["PostgreSQL"])


def distant(on: Stores) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        place, raw = on.distant.place(), Worker("c", "put", on.distant)
        shell = lake(Path(name), f"slatedb:{place}", endpoint=on.distant.endpoint)
        shell(CREATE)
        commit(shell)
        before = len(on.distant.methods(place))

        def ten() -> Samples:
            return {"ms": [commit(shell)["ms"][0] for _ in range(10)]}

        ours, theirs = take_turns(20, {"ours": ten, "a raw PUT": raw.round}).values()
        methods = on.distant.methods(place)[before:]
        ours.requests = len(methods) / 200
        ours.note_memory(shell.process.pid)
        raw.finish(theirs)
        shell.quit()
        note = f"{methods.count('PUT') / 200:.2f} of them PUTs, upkeep included"
        yield compare("DuckLake commit", "20 ms", "ms", ours, theirs, note=note)


def grow(shell: Shell, snapshots: int) -> None:
    """Adds snapshots, each with a file of ten columns in another table, as DuckLake would record them. The rows go
    straight into the catalog, a thousand snapshots at a time, and the files do not exist."""
    shell(f"CREATE TABLE wide AS SELECT {', '.join(f'range AS c{n}' for n in range(10))} FROM range(100)")
    table = shell.value(f"SELECT table_id FROM {META}.ducklake_table WHERE table_name = 'wide'")
    last, file = shell(f"SELECT max(snapshot_id), max(next_file_id) FROM {META}.ducklake_snapshot")[0]
    for first in range(0, snapshots, 1000):
        new = f"range({first}, {first + 1000})"
        shell(f"""BEGIN;
            INSERT INTO {META}.ducklake_snapshot
                SELECT s.* REPLACE ({last + 1} + range AS snapshot_id, {file + 1} + range AS next_file_id)
                FROM {META}.ducklake_snapshot s, {new} WHERE snapshot_id = {last} ORDER BY range;
            INSERT INTO {META}.ducklake_snapshot_changes (snapshot_id, changes_made)
                SELECT {last + 1} + range, 'inserted_into_table:{table}' FROM {new};
            INSERT INTO {META}.ducklake_data_file
                SELECT f.* REPLACE ({file} + range AS data_file_id, {last + 1} + range AS begin_snapshot,
                    'ducklake-' || uuid() || '.parquet' AS path, 100 * (range + 1) AS row_id_start)
                FROM {META}.ducklake_data_file f, {new} WHERE data_file_id = {file - 1} ORDER BY range;
            INSERT INTO {META}.ducklake_file_column_stats
                SELECT c.* REPLACE ({file} + range AS data_file_id, (range * 100)::TEXT AS min_value,
                    (range * 100 + 99)::TEXT AS max_value)
                FROM {META}.ducklake_file_column_stats c, {new} WHERE data_file_id = {file - 1} ORDER BY range;
            COMMIT""")
    timed(shell, f"SELECT count(*) > {snapshots * 10} FROM {META}.ducklake_file_column_stats", [(True,)])


def grown(folder: Path, place: str, snapshots: int) -> str:
    shell = lake(folder, catalog := f"slatedb:{place}")
    shell(CREATE)
    if snapshots:
        grow(shell, snapshots)
    shell.quit()
    return catalog


def large(on: Stores) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        sizes = {"large": 100000, "a new lake": 0}
        catalogs = {title: grown(Path(name), on.files.place(), size) for title, size in sizes.items()}
        for title, sides in both_works({title: lake(Path(name), catalog) for title, catalog in catalogs.items()}):
            yield compare(f"Large lake's {title}", "files", "ms", sides["large"], sides["a new lake"], 1.3)


def cold_attach(on: Stores) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        folder, sizes = Path(name), {"large": 100000, "a tenth": 10000}
        places = {title: on.minio.place() for title in sizes}
        catalogs = {title: grown(folder, places[title], size) for title, size in sizes.items()}

        def first_query(side: Side, endpoint: str) -> float:
            shell = duckdb(folder, endpoint=endpoint)
            took = timed(shell, f"{attach(folder, catalogs[side.name])}; SELECT n FROM t WHERE id = 7", [(14,)])
            side.note_memory(shell.process.pid)
            shell.kill()
            return took

        for title in "Cold attach and query", "The same after kill -9":
            sides = [Side(name) for name in catalogs]
            for _ in range(7):
                for side in sides:
                    side.add({"ms": [first_query(side, on.minio.endpoint)]})
            for side in sides:
                before = len(on.counted.methods(places[side.name]))
                first_query(side, on.counted.endpoint)
                side.requests = len(on.counted.methods(places[side.name])) - before
            yield compare(title, "MinIO", "ms", sides[0], sides[1], 3)
            for catalog in catalogs.values():
                victim = lake(folder, catalog)
                for _ in range(100):
                    commit(victim)
                victim.kill()


def bulk(on: Stores) -> Iterator[Result]:
    """Each table is larger than the scan's cache."""
    sizes = {"10,000,000 rows": 10_000_000, "1,000,000 rows": 1_000_000}
    loads, scans = [Side(name) for name in sizes], [Side(name) for name in sizes]
    with tempfile.TemporaryDirectory() as name:
        for _ in range(3):
            for rows, load, scan in zip(sizes.values(), loads, scans, strict=True):
                database = f"ATTACH {quoted(f'slatedb:{on.files.place()}')} AS db"
                create = (
                    f"CREATE TABLE db.t AS SELECT range AS id, hash(range) AS h, 'row ' || id AS s FROM range({rows})"
                )
                total = "SELECT count(s), max(id), bit_or(h) > 0 FROM db.t"
                for side, sql, wanted in (load, create, None), (scan, total, [(rows, rows - 1, True)]):
                    shell = duckdb(Path(name))
                    shell(database + " (CACHE_SIZE '16MiB')" * (side is scan))
                    side.add({"ns": [timed(shell, sql, wanted) * 1e6 / rows]})
                    side.note_memory(shell.process.pid)
                    shell.quit()
    yield compare("Load of 10,000,000 rows", "files", "ns", loads[0], loads[1], note="one transaction")
    yield compare("Scan of 10,000,000 rows", "files", "ns", scans[0], scans[1], note="with a cache of 16 MiB")
