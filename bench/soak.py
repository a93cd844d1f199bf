"""soak.py [MINUTES] commits steadily to a lake on a folder and one on MinIO, with expiry and compaction, and prints
what each holds as time passes."""

import sys
import tempfile
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from os import environ
from pathlib import Path
from statistics import median, quantiles

from catalogs import attach, duckdb, timed
from machine import objects, proc_status

PERIOD, LIVE_ROWS, COMMITS_A_SECOND = 120, 2000, 10
MAINTAIN = """
    DELETE FROM t WHERE id < {};
    CALL ducklake_flush_inlined_data('lake');
    CALL ducklake_merge_adjacent_files('lake');
    CALL ducklake_rewrite_data_files('lake');
    CALL ducklake_expire_snapshots('lake', older_than => now() - INTERVAL 30 SECONDS);
    CALL ducklake_cleanup_old_files('lake', cleanup_all => true)"""


def soak(title: str, folder: Path, place: str, minutes: float) -> list[str]:
    shell = duckdb(folder)
    # DuckDB's own cache keeps an entry for every Parquet file that it has read, deleted ones too.
    shell("SET enable_external_file_cache = false")
    # Small enough that the window passes, and the cache fills, early in the run. This attach creates the store, so
    # its retention becomes the store's, in place of a day.
    shell(attach(folder, f"slatedb:{place}", ", META_RETENTION '1m', META_CACHE_SIZE '16MiB'"))
    shell("CREATE TABLE t (id INTEGER, note TEXT)")
    began, commits, oldest, lines = time.monotonic(), 0, 0, []
    for period in range(1, int(minutes * 60 // PERIOD) + 1):
        waits = []
        while time.monotonic() < began + period * PERIOD:
            waits.append(timed(shell, f"INSERT INTO t VALUES ({commits}, 'row {commits}')"))
            commits += 1
            time.sleep(max(0, began + commits / COMMITS_A_SECOND - time.monotonic()))
            if commits % 200 == 0:
                oldest = max(0, commits - LIVE_ROWS)
                shell(MAINTAIN.format(oldest))
        timed(shell, "SELECT count(*), min(id) FROM t", [(commits - oldest, oldest)])
        stored = objects(place)
        kinds = Counter(name.partition("/")[0] for name in stored)
        cells = [title, period * PERIOD // 60, commits, f"{median(waits):.1f}", f"{quantiles(waits, n=100)[-1]:.0f}"]
        cells += [proc_status("VmRSS", shell.process.pid) >> 10, sum(stored.values()) >> 20]
        cells += [kinds["log"], kinds["wal"], kinds["compacted"], kinds["manifest"], kinds["compactions"]]
        lines.append(f"| {' | '.join(map(str, cells))} |")
        print(lines[-1], flush=True)
    shell.quit()
    return lines


def main(minutes: float) -> None:
    head = "| Store | Minute | Commits | Median ms | p99 ms | RSS MiB | Stored MiB "
    head += "| Cells | WAL | SSTs | Manifests | Job files |"
    head += "\n" + "|---" * 12 + "|"
    print(head)
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
        places = {"files": f"{name}/catalog", "MinIO": f"s3://{environ['SLATEBRIDGE_S3_BUCKET']}/{uuid.uuid4().hex}"}
        runs = [pool.submit(soak, title, Path(name), place, minutes) for title, place in places.items()]
        lines = [line for run in runs for line in run.result()]
    Path("out").mkdir(exist_ok=True)
    Path("out/soak.md").write_text("\n".join([head, *lines, ""]))


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 20)
