"""Runs the benchmarks, or those that are named, and leaves bench.md, bench.json and bench.svg in out/."""

import sys
from pathlib import Path

import ducklake
import key_value
import local_engine
import tables
from results import HEAD, save
from worker import stores

BENCHMARKS = {
    work.__name__: work
    for work in (
        *(key_value.commit, key_value.writers, key_value.cached, key_value.cold_scan, key_value.thread_pool),
        local_engine.rocksdb,
        *(ducklake.peers, ducklake.distant, ducklake.large, ducklake.cold_attach, ducklake.bulk),
        *tables.BENCHMARKS,
    )
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"there is no benchmark {', '.join(unknown)}; choose from {', '.join(BENCHMARKS)}")
    results = []
    print(HEAD)
    with stores() as on:
        for name in names or BENCHMARKS:
            for result in BENCHMARKS[name](on):
                print(result.row(), flush=True)
                results.append(result)
    save(results, Path("out"))


if __name__ == "__main__":
    main(sys.argv[1:])
