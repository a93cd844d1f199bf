"""Runs workloads under recorder.c, and reads what it wrote."""

import fcntl
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from disk import Disk, Operation, read_tree

HERE = Path(__file__).parent


def build_recorder(folder: Path) -> Path:
    library = folder / "recorder.so"
    flags = "-shared -fPIC -Wall -Wextra -Werror -U_FORTIFY_SOURCE".split()
    subprocess.run(["gcc", *flags, "-o", library, HERE / "recorder.c", "-ldl"], check=True)
    return library


def acknowledge(writer: str, commits: int) -> None:
    """For a workload to call as soon as it is told that a commit is stored. It does nothing outside a recording."""
    if path := os.environ.get("POWER_CUT_RECORD"):
        with open(path, "ab", buffering=0) as record:
            fcntl.flock(record, fcntl.LOCK_EX)
            record.write(f"acknowledge\t{writer}\t\t0\t{commits}\t0\n".encode())
            fcntl.flock(record, fcntl.LOCK_UN)


class Recording:
    """Of the folder `root`. What that holds at the start counts as synced."""

    def __init__(self, recorder: Path, root: Path) -> None:
        self.recorder, self.root, self.file = recorder, root, root.with_suffix(".record")
        self.start_over()

    def start_over(self) -> None:
        self.start = read_tree(self.root)
        self.inodes = {path: (self.root / path).stat().st_ino for path in ["", *self.start]}
        self.file.write_bytes(b"")

    def run(self, workload: Callable[..., None], *arguments: str | int, kill_at: int = 0, slow: str = "") -> bool:
        """Calls `workload` in a new process. False if that was killed, just before its `kill_at`th sync of a folder.

        Each sync of the folder `slow` is held up."""
        environment = os.environ | {
            "LD_PRELOAD": str(self.recorder),
            "POWER_CUT_DISK": str(self.root),
            "POWER_CUT_RECORD": str(self.file),
            "POWER_CUT_KILL_AT": str(kill_at),
            "PYTHONPATH": f"{HERE}:{HERE.parent / 'harness'}",
        }
        if slow:
            environment["POWER_CUT_SLOW"] = slow
        call = f"from {workload.__module__} import {workload.__name__} as work; work(*{arguments!r})"
        status = subprocess.run([sys.executable, "-c", call], env=environment, timeout=1800).returncode
        assert status == 0 or kill_at and status == -signal.SIGKILL, f"{call} ended with {status}"
        return status == 0

    def disk(self) -> Disk:
        """As it was at the start."""
        return Disk(self.start, self.inodes)

    def operations(self) -> list[Operation]:
        """Fails unless they account for every name and byte that the real folder has now."""
        operations, disk = list(self._entries()), self.disk()
        for operation in operations:
            if operation.kind != "acknowledge":
                disk.apply(operation)
        differing = {path for path, _ in disk.tree({}).items() ^ read_tree(self.root).items()}
        assert not differing, f"the record misses what happened to {sorted(differing)}"
        return operations

    def _entries(self) -> Iterator[Operation]:
        with self.file.open("rb") as record:
            while line := record.readline():
                kind, path, target, inode, offset, length = line.decode().split("\t")
                yield Operation(kind, path.rstrip("/"), target, int(inode), int(offset), record.read(int(length)))
